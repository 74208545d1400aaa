// What the run was, its main figures, and what is missing from it.

import type { PageData } from "./data";
import { html } from "./dom";
import * as format from "./format";

export function overview({ report, coverage }: PageData): HTMLElement {
  const [first] = report.traces;
  const breakdown = (report.findings_of === "steps" && report.steps?.breakdown) || report.breakdown;
  const devices = new Set(report.devices.filter(({ operations }) => operations > 0).map(({ name }) => name));
  const joules = report.telemetry?.energy_joules;
  const used = report.utilization?.share_of_peak;
  const figures: [string, string | false | null][] = [
    [
      "Duration",
      first.imported_from !== "ui_output" &&
        format.duration(Math.max(...report.traces.map(({ duration_ns }) => duration_ns))),
    ],
    ["Median step", report.steps && format.duration(report.steps.median_ns)],
    ["GPU computing", breakdown.total_ns > 0 && format.percent(breakdown.compute_ns / breakdown.total_ns)],
    ["Of peak FLOP/s", typeof used === "number" && format.percent(used)],
    ["Peak memory", report.peak_memory.length > 0 && format.bytes(report.peak_memory[0].bytes)],
    ["Energy", typeof joules === "number" && format.quantity(joules, "joules")],
    ["Events lost", format.count(report.lost_events)],
  ];
  const warnings = [
    ...report.opening,
    ...coverage.map((sentence) => `Part: ${sentence}`),
    ...report.problems.map((problem) => `Incomplete: ${problem}`),
    ...report.losses.map(({ cause, count }) => `Lost: ${format.count(count)} events, because ${cause}`),
    ...report.notices.filter((notice) => !report.problems.includes(notice)).map((notice) => `Note: ${notice}`),
  ];
  const files = first.path + (report.traces.length > 1 ? ` and ${report.traces.length - 1} more` : "");
  return html(
    "div",
    { class: "overview" },
    html(
      "div",
      {},
      html("h1", { title: first.command }, first.command || first.path),
      html(
        "p",
        { class: "quiet" },
        [first.command ? files : first.imported_from, ...devices].filter(Boolean).join(" · "),
      ),
    ),
    html(
      "dl",
      {},
      ...figures.map(([title, value]) => value && html("div", {}, html("dt", {}, title), html("dd", {}, value))),
    ),
    warnings.length > 0 && html("ul", { class: "warnings" }, ...warnings.map((warning) => html("li", {}, warning))),
  );
}
