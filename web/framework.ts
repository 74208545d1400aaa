// Phases, modules, operators and shapes.

import type { Operator, PageData, Report, Shape } from "./data";
import { html, searchBox, section } from "./dom";
import * as format from "./format";
import { moduleTree } from "./module_tree";
import { type Table, table } from "./table";

const flops = (count: number): string => format.quantity(count, "FLOP");
const rate = (perSecond: number): string => format.quantity(perSecond, "FLOP/s");
const ownTime = (work: Operator | Shape): number => work.self_ns ?? work.gpu_ns;

function sentences({ steps, utilization, generation }: Report): string[] {
  const said: string[] = [];
  if (steps && (steps.micro_batches ?? 0) > 1) said.push(`A step has ${steps.micro_batches} micro-batches.`);
  if (steps?.evaluations) said.push(`Evaluations between the steps: ${format.count(steps.evaluations)}.`);
  if (utilization) {
    const { flops_per_second, share_of_peak, dtype } = utilization;
    const share = share_of_peak === null ? "" : `, ${format.percent(share_of_peak)} of the peak for ${dtype}`;
    said.push(`A step does ${flops(utilization.flops)}, at ${rate(flops_per_second)}${share}.`);
  }
  if (generation) {
    const { requests, first_token, further_token } = generation;
    const further = further_token ? `, and each further one ${format.duration(further_token.median_ns)}` : "";
    said.push(
      `Requests: ${format.count(requests)}. The median first token takes ${format.duration(first_token.median_ns)}${further}.`,
    );
  }
  return said;
}

function attributionNote({ attribution }: Report): string {
  if (!attribution) return "";
  if (attribution.time_of === "host") return "No device had work, so these are times on the host";
  const { operator, learned, phase, module } = attribution;
  return [
    operator && `${format.percent(operator)} of GPU time has an operator`,
    learned && `${format.percent(learned)} is inferred from observed steps`,
    phase && `${format.percent(phase)} has a phase`,
    module && `${format.percent(module)} of the model's passes has a module`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function phaseTable({ phases }: Report): Table {
  return table(phases, [
    { title: "Phase", value: (phase) => phase.name },
    { title: "GPU time", value: (phase) => phase.gpu_ns || null, show: format.duration },
    { title: "GPU, a step", value: (phase) => phase.step_gpu_ns || null, show: format.duration },
    { title: "Host time", value: (phase) => phase.host_ns, show: format.duration },
    { title: "Host, a step", value: (phase) => phase.step_host_ns || null, show: format.duration },
    { title: "Count", value: (phase) => phase.count || null, show: format.count },
  ]);
}

function operatorTable(operators: Operator[]): Table {
  return table(
    [...operators].sort((a, b) => ownTime(b) - ownTime(a)),
    [
      { title: "Operator", value: (each) => each.name, find: (each) => each.name },
      { title: "Own work", value: (each) => ownTime(each) || null, show: format.duration },
      { title: "Count", value: (each) => each.count, show: format.count },
      { title: "Forward", value: (each) => each.forward_ns || null, show: format.duration },
      { title: "Its backward", value: (each) => each.backward_ns || null, show: format.duration },
      { title: "On the host", value: (each) => each.total_ns, show: format.duration },
      { title: "Host median", value: (each) => each.median_ns, show: format.duration },
      { title: "FLOPs", value: (each) => each.flops, show: flops },
      { title: "Of peak", value: (each) => each.share_of_peak, show: format.percent },
      { title: "Fuses (inferred)", value: (each) => each.fused_operators?.join(", ") ?? null },
    ],
  );
}

function shapeTable(shapes: { name: string; shape: Shape }[]): Table {
  const inputs = (shape: Shape): string =>
    shape.inputs
      .map((sizes) => sizes.join("x"))
      .filter(Boolean)
      .join(", ");
  return table(
    shapes.sort((a, b) => ownTime(b.shape) - ownTime(a.shape)),
    [
      { title: "Operator", value: ({ name }) => name, find: ({ name }) => name },
      { title: "Inputs", value: ({ shape }) => inputs(shape) },
      { title: "Type", value: ({ shape }) => (shape.tf32 ? "tf32" : shape.dtype) },
      { title: "Own work", value: ({ shape }) => ownTime(shape), show: format.duration },
      { title: "Count", value: ({ shape }) => shape.count, show: format.count },
      { title: "Rate", value: ({ shape }) => shape.flops_per_second, show: rate },
      { title: "Of peak", value: ({ shape }) => shape.share_of_peak, show: format.percent },
    ],
  );
}

export function frameworkSection({ report, omitted }: PageData): HTMLElement | null {
  const shapes = report.operators.flatMap(({ name, shapes }) => shapes.map((shape) => ({ name, shape })));
  const tables = [
    { title: "Phases", key: "phases", rows: report.phases.length, view: phaseTable(report) },
    { title: "Modules", key: "modules", rows: report.modules.length, view: moduleTree(report.modules) },
    { title: "Operators", key: "operators", rows: report.operators.length, view: operatorTable(report.operators) },
    { title: "Shapes", key: "shapes", rows: shapes.length, view: shapeTable(shapes) },
  ].filter(({ rows }) => rows > 0);
  if (tables.length === 0) return null;
  const cards = tables.map(({ title, key, view }) => {
    const left = omitted[key];
    return html(
      "div",
      { class: "card" },
      html("h3", {}, title),
      view.element,
      left ? html("p", { class: "quiet" }, `${format.count(left)} more rows are only in report --json.`) : "",
    );
  });
  const search = searchBox("Search the model", (words) => tables.forEach(({ view }) => view.search(words)));
  const opening = html(
    "div",
    { class: "card" },
    html("div", { class: "tools" }, html("p", {}, sentences(report).join(" ")), search),
  );
  return section("model", "The model", attributionNote(report), opening, ...cards);
}
