// Two runs side by side: what changed, and their timelines, which move together.

import type { PageData } from "./data";
import { html, section, tabList } from "./dom";
import * as format from "./format";
import { ask } from "./remote";
import { table } from "./table";
import type { Source } from "./timeline/data";
import { Timeline } from "./timeline/timeline";

// These are as `gputap diff --json` has them.
interface Change {
  name: string;
  before_ns: number;
  after_ns: number;
  delta_ns: number;
  percent: number | null;
  significant: boolean;
}

const DIMENSIONS = ["operators", "kernels", "lines", "modules", "phases", "ranges", "idle"] as const;

interface Comparison extends Record<(typeof DIMENSIONS)[number], Change[]> {
  verdict: string;
  reason: string;
  basis: "step" | "trace";
  overall: Change;
  warnings: string[];
  findings: {
    title: string;
    state: string;
    share_before: number;
    share_after: number;
    gain_ns: number | null;
    gained_ns: number | null;
  }[];
}

const signed = (show: (value: number) => string) => (value: number) => (value < 0 ? "−" : "+") + show(Math.abs(value));
const signedPercent = signed((percent) => format.percent(percent / 100));

function changesView(comparison: Comparison): HTMLElement {
  const shown = DIMENSIONS.filter((key) => comparison[key].length > 0);
  const panel = html("div", { role: "tabpanel" });
  const choose = (index: number): void =>
    panel.replaceChildren(
      table(comparison[shown[index]], [
        { title: "Name", value: ({ name }) => name },
        { title: "Before", value: ({ before_ns }) => before_ns, show: format.duration },
        { title: "After", value: ({ after_ns }) => after_ns, show: format.duration },
        { title: "Change", value: ({ delta_ns }) => delta_ns, show: signed(format.duration) },
        { title: "Percent", value: ({ percent }) => percent, show: signedPercent },
        { title: "Beyond noise", value: ({ significant }) => (significant ? "yes" : "no") },
      ]).element,
    );
  const titles = shown.map((key) => key[0].toUpperCase() + key.slice(1));
  return html(
    "div",
    { class: "card" },
    shown.length > 0 && html("div", { class: "tools" }, tabList(titles, choose)),
    panel,
  );
}

function outcomesView({ findings }: Comparison): HTMLElement | "" {
  const outcomes = table(findings, [
    { title: "Finding", value: ({ title }) => title },
    { title: "Now", value: ({ state }) => state },
    { title: "Cost before", value: ({ share_before }) => share_before || null, show: format.percent },
    { title: "Cost after", value: ({ share_after }) => share_after || null, show: format.percent },
    { title: "Predicted gain", value: ({ gain_ns }) => gain_ns, show: format.duration },
    { title: "The whole change gained", value: ({ gained_ns }) => gained_ns, show: signed(format.duration) },
  ]);
  return findings.length > 0 ? html("div", { class: "card" }, outcomes.element) : "";
}

function verdictView({ verdict, reason, basis, overall, warnings }: Comparison): HTMLElement {
  return html(
    "div",
    { class: `card finding verdict ${verdict}` },
    html(
      "div",
      { class: "cost" },
      html("strong", {}, overall.percent === null ? "–" : signedPercent(overall.percent)),
      html("span", {}, verdict),
    ),
    html(
      "div",
      {},
      html(
        "h3",
        {},
        `${basis === "step" ? "A step" : "The trace"} went from ${format.duration(overall.before_ns)} to ${format.duration(overall.after_ns)}`,
      ),
      html("p", {}, `${reason[0].toUpperCase()}${reason.slice(1)}.`),
      ...warnings.map((warning) => html("p", { class: "quiet" }, warning)),
    ),
  );
}

export class Compare {
  readonly element: HTMLElement;
  private readonly verdict = html("div", {}, html("p", { class: "card quiet" }, "Comparing…"));
  private readonly changes = html("div", { class: "findings" });
  private readonly timelines: Timeline[];
  private isMoving = false;

  // The earlier run first.
  constructor(names: string[]) {
    this.timelines = ["Before", "After"].map(
      (title, at) =>
        new Timeline(
          `${title.toLowerCase()}.`,
          false,
          html("strong", { title: names[at] }, `${title}: ${names[at].replace(/^\S*\//, "")}`),
        ),
    );
    this.timelines.forEach((timeline, at) => (timeline.onMove = () => this.follow(timeline, this.timelines[1 - at])));
    const frames = this.timelines.map(({ element }) => html("div", { class: "framed half" }, element));
    this.element = section(
      "compare",
      "Two runs",
      "The timelines have one scale, and are lined up at a usual step of each",
      this.verdict,
      ...frames,
      this.changes,
    );
  }

  async open(runs: [Source, PageData | null][]): Promise<void> {
    this.isMoving = true;
    await Promise.all(runs.map(([source, data], at) => this.timelines[at].open(source, data)));
    this.isMoving = false;
    const length = ({ data }: Timeline): number =>
      data?.usual_step ? data.usual_step.end_ns - data.usual_step.begin_ns : 0;
    const [longer] = [...this.timelines].sort((a, b) => length(b) - length(a));
    if (longer.data?.usual_step && this.timelines.every(({ view }) => view.showsAll))
      longer.show(longer.data.usual_step, false);
    const comparison = await ask<Comparison>("comparison");
    this.verdict.replaceChildren(
      typeof comparison === "string" ? html("p", { class: "card" }, comparison) : verdictView(comparison),
    );
    this.changes.replaceChildren(
      ...(typeof comparison === "string" ? [] : [outcomesView(comparison), changesView(comparison)]),
    );
  }

  private follow(leader: Timeline, other: Timeline): void {
    if (this.isMoving) return;
    const haveSteps = leader.data?.usual_step && other.data?.usual_step;
    const anchor = ({ data, view }: Timeline): number =>
      (haveSteps ? data?.usual_step?.begin_ns : undefined) ?? view.whole.from;
    const shift = anchor(other) - anchor(leader);
    [other.view.from, other.view.to] = [leader.view.from + shift, leader.view.to + shift];
    this.isMoving = true;
    other.changed();
    this.isMoving = false;
  }
}
