import { findingsSection, ranksSection, timeSection } from "./answers";
import { curvesSection } from "./curves";
import type { PageData } from "./data";
import { html } from "./dom";
import { flameSection } from "./flame";
import * as format from "./format";
import { frameworkSection } from "./framework";
import { memorySection } from "./memory";
import { rooflineSection } from "./roofline";
import { tablesSection } from "./tables";
import { themeButton } from "./theme";
import { timelineSection } from "./timeline";
import { wavesSection } from "./waves";

const SECTIONS: [string, (data: PageData) => HTMLElement | null][] = [
  ["Findings", findingsSection],
  ["Ranks", ranksSection],
  ["Time", timeSection],
  ["Model", frameworkSection],
  ["Memory", memorySection],
  ["Timeline", timelineSection],
  ["Call sites", flameSection],
  ["Tables", tablesSection],
  ["Roofline", rooflineSection],
  ["Waves", wavesSection],
  ["Telemetry", curvesSection],
];

function overview({ report, coverage }: PageData): HTMLElement {
  const [first] = report.traces;
  const breakdown = (report.findings_of === "steps" && report.steps?.breakdown) || report.breakdown;
  const devices = new Set(report.devices.filter(({ operations }) => operations > 0).map(({ name }) => name));
  const joules = report.telemetry?.energy_joules;
  const used = report.utilization?.share_of_peak;
  const figures: [string, string | false | null][] = [
    ["Duration", format.duration(Math.max(...report.traces.map(({ duration_ns }) => duration_ns)))],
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

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as PageData;
const navigation = html("nav", { "aria-label": "Sections" });
const main = html("main", {}, overview(data));
document.title = `${data.report.traces[0].path} · gputap`;
document.body.append(html("header", {}, html("strong", {}, "gputap"), navigation, themeButton()), main);
for (const [title, make] of SECTIONS) {
  const part = make(data);
  if (!part) continue;
  main.append(part);
  navigation.append(html("a", { href: `#${part.id}` }, title));
}
