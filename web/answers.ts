// What to fix, where the time goes, and the steps.

import type { Breakdown, Finding, PageData, Report, Site, Steps } from "./data";
import { html, section, svg } from "./dom";
import * as format from "./format";
import { showButton } from "./links";

const FAILURES: Record<string, string> = { hang: "Hang", device_fault: "Fault", out_of_memory: "Full" };

// What the steady time is divided by. Processes and devices need not pair off, so it is not their count.
function stepsIn(steps: Steps | null): number | undefined {
  return steps ? steps.breakdown.total_ns / steps.mean_ns : undefined;
}

function siteView(at: Site, cost: string): HTMLElement | null {
  const label = [html("code", {}, format.site(at)), html("span", { class: "quiet" }, cost)];
  if (!format.site(at)) return null;
  if (!at.stack || at.stack.length < 2) return html("p", { class: "site" }, ...label);
  const frames = at.stack.map((frame) =>
    html("li", { class: format.place(frame) === format.place(at) ? "own" : "" }, format.place(frame)),
  );
  return html(
    "details",
    { class: "site" },
    html("summary", {}, ...label),
    html("ol", { class: "stack" }, ...frames.reverse()),
  );
}

function costText(ns: number, finding: Finding, report: Report): string {
  const isEachSteps = report.findings_of === "steps" && finding.kind !== "straggler" && !finding.cause;
  const steps = isEachSteps ? stepsIn(report.steps) : undefined;
  return steps ? `${format.duration(ns / steps)} a step` : format.duration(ns);
}

export function findingCost(finding: Finding, report: Report): HTMLElement {
  return html(
    "div",
    { class: "cost" },
    html("strong", {}, finding.share === null ? FAILURES[finding.kind] : `${Math.round(100 * finding.share)}%`),
    finding.cost_ns !== null && html("span", {}, costText(finding.cost_ns, finding, report)),
  );
}

export const findingTitle = ({ title, evidence }: Finding): string =>
  title + (evidence === "inferred" ? " (inferred)" : "");

function findingView(finding: Finding, report: Report): HTMLElement {
  const cost = (ns: number): string => costText(ns, finding, report);
  const sites = finding.share === null ? finding.sites.slice(0, 1) : finding.sites;
  const views = sites.map((at) => siteView(at, sites.length > 1 ? cost(at.cost_ns) : ""));
  return html(
    "li",
    { class: "card finding" },
    findingCost(finding, report),
    html(
      "div",
      {},
      html("h3", {}, findingTitle(finding)),
      ...views.slice(0, 1),
      ...finding.library_lines.map((at) =>
        html(
          "p",
          { class: "site quiet" },
          "in ",
          html("code", {}, format.place(at)),
          html("span", {}, cost(at.cost_ns)),
        ),
      ),
      ...views.slice(1),
      ...finding.details.map((detail) => html("p", {}, detail)),
      html("p", { class: "remedy" }, finding.remedy),
      finding.gain_text && html("p", { class: "gain" }, finding.gain_text),
      finding.alternative_text && html("p", { class: "quiet" }, finding.alternative_text),
      showButton(finding.example),
    ),
  );
}

export function findingsSection({ report, no_finding }: PageData): HTMLElement | null {
  if (report.findings.length === 0 && no_finding === "") return null;
  return section(
    "findings",
    "What to fix",
    report.findings_of === "steps" ? "Going by the steady steps" : "",
    report.findings.length === 0
      ? html("p", { class: "card" }, no_finding)
      : html("ol", { class: "findings" }, ...report.findings.map((finding) => findingView(finding, report))),
  );
}

// Each with its key, and divided by `steps`.
export function partsView(
  all: [string, number][],
  titles: Record<string, string>,
  steps = 1,
  colourOf = (key: string): string => key,
): HTMLElement {
  const parts = all.filter(([, ns]) => ns > 0);
  const total = parts.reduce((sum, [, ns]) => sum + ns, 0);
  const colour = (key: string): string => `background: var(--${colourOf(key)}, var(--unknown))`;
  const title = (key: string): string => titles[key] ?? key.replace(/_/g, " ");
  const bar = parts.map(([key, ns]) =>
    html("span", { style: `flex: ${ns / total}; ${colour(key)}`, title: title(key) }),
  );
  const rows = parts.map(([key, ns]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, html("span", { class: "swatch", style: colour(key) }), title(key)),
      html("td", { class: "number" }, format.duration(ns / steps)),
      html("td", { class: "number" }, format.percent(ns / total)),
    ),
  );
  return html("div", {}, html("div", { class: "bar" }, ...bar), html("table", { class: "legend" }, ...rows));
}

export const withoutUnits = (times: Record<string, number>): [string, number][] =>
  Object.entries(times).map(([key, ns]) => [key.replace(/_ns$/, ""), ns]);

function breakdownView(breakdown: Breakdown, titles: Record<string, string>, steps: number): HTMLElement {
  const { compute_ns, exposed_communication_ns, exposed_copies_ns, idle } = breakdown;
  return partsView(withoutUnits({ compute_ns, exposed_communication_ns, exposed_copies_ns, ...idle }), titles, steps);
}

function stepsView(steps: Steps, titles: Record<string, string>): HTMLElement {
  const [width, height] = [600, 110];
  const { steps_in_bar } = steps;
  const slow = new Set(steps.slow.map((step) => Math.floor((step.number - 1) / steps_in_bar)));
  // A warm-up of seconds would flatten the rest.
  const top = Math.min(Math.max(...steps.durations_ns), 3 * steps.median_ns) || 1;
  const each = width / Math.max(steps.durations_ns.length, 12);
  const bars = steps.durations_ns.map((ns, index) => {
    const size = height * Math.min(ns / top, 1);
    const kind = index * steps_in_bar < steps.warm_up ? "warm" : slow.has(index) ? "slow" : "steady";
    const which = steps_in_bar > 1 ? `The longest of ${steps_in_bar} steps from` : "Step";
    const title = svg("title", {}, `${which} ${index * steps_in_bar + 1}: ${format.duration(ns)}`);
    return svg(
      "rect",
      { x: index * each, y: height - size, width: each * (each > 3 ? 0.8 : 1), height: size, class: kind },
      title,
    );
  });
  const notes = steps.slow.slice(0, 3).map(({ number, duration_ns, differences }) => {
    const causes = differences.map((cause) =>
      [`+${format.duration(cause.extra_ns)} ${cause.name ?? titles[cause.part]}`, format.place(cause)]
        .filter(Boolean)
        .join(" at "),
    );
    return html(
      "p",
      { class: "note" },
      html("span", { class: "swatch slow" }),
      `Step ${number} took ${format.duration(duration_ns)}: ${causes.join("; ")}`,
    );
  });
  const sources = {
    ranges: `from the range “${steps.name}”`,
    optimizer: `from the calls of ${steps.name}`,
    launches: "from repeating launches",
    decode: "each decoding one token",
  };
  const warmUp = steps.warm_up_ns.map(format.duration).join(", ");
  return html(
    "div",
    { class: "card" },
    html("h3", {}, `${format.count(steps.count)} steps, ${sources[steps.source]}`),
    svg(
      "svg",
      {
        class: "steps",
        viewBox: `0 0 ${width} ${height}`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": "Each step's duration",
      },
      ...bars,
    ),
    html(
      "p",
      { class: "note" },
      html("span", { class: "swatch steady" }),
      `Median ${format.duration(steps.median_ns)}, 80% from ${format.duration(steps.p10_ns)} to ${format.duration(steps.p90_ns)}`,
    ),
    warmUp && html("p", { class: "note" }, html("span", { class: "swatch warm" }), `Warm-up: ${warmUp}`),
    ...notes,
  );
}

export function timeSection({ report, parts, overhead, usual_step }: PageData): HTMLElement | null {
  if (report.breakdown.total_ns === 0) return null;
  const steady = report.findings_of === "steps" ? report.steps : null;
  const breakdown = html(
    "div",
    { class: "card" },
    html("h3", {}, steady ? "A steady step" : "From the first operation to the last"),
    breakdownView(steady?.breakdown ?? report.breakdown, parts, stepsIn(steady) ?? 1),
    overhead !== "" && html("p", { class: "note" }, overhead),
    showButton(usual_step, "Show a usual step"),
  );
  return section(
    "time",
    "Where the time goes",
    "",
    html("div", { class: "columns" }, breakdown, report.steps && stepsView(report.steps, parts)),
  );
}
