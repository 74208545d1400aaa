// The page of `gputap view`: a tab for each view, filled as the server reads the trace.

import * as address from "./address";
import { Compare } from "./compare";
import type { PageData } from "./data";
import { html } from "./dom";
import { knowWholeNames, links } from "./links";
import { overview } from "./overview";
import { ask, RemoteSource, type RunState } from "./remote";
import { SECTIONS } from "./sections";
import { sqlSection } from "./sql";
import { themeButton } from "./theme";
import { Timeline } from "./timeline/timeline";

const TABS = ["Timeline", ...new Set(SECTIONS.map(([, tab]) => tab)), "Compare", "SQL"];

const idOf = (tab: string): string => tab.toLowerCase().replace(" ", "-");
const stageOf = ({ reading, has_events, has_model, has_report }: RunState): string =>
  [reading, has_events, has_model, has_report].join();

class Viewer {
  private readonly navigation = html("nav", { "aria-label": "Views" });
  private readonly status = html("output", { class: "status", "aria-label": "Status" });
  private readonly notes = html("ul", { class: "warnings", hidden: "" });
  private readonly timeline = new Timeline("", true);
  private readonly panes = new Map<string, HTMLElement>();
  private readonly runs: [RemoteSource, PageData | null][] = [];
  private readonly stages: string[] = [];
  private compare: Compare | null = null;
  private isCompared = false;

  constructor() {
    document.body.classList.add("viewer");
    document.body.append(html("header", {}, html("strong", {}, "gputap"), this.navigation, this.status, themeButton()));
    const lead = (act: () => void): void => {
      this.go("Timeline");
      this.timeline.canvas.focus();
      act();
    };
    links.show = (span) => lead(() => this.timeline.show(span));
    links.find = (name) => lead(() => this.timeline.find(name));
    links.lightPath = () => lead(() => this.timeline.lightPath(true));
    address.onChange(() => {
      this.isCompared = false;
      this.showTab();
      void this.timeline.open();
    });
    this.setPane("Timeline", [this.notes, this.timeline.element]);
    this.setPane("SQL", [sqlSection()]);
    this.showTab();
  }

  // It asks often at first, since a small trace is read in a moment.
  async follow(): Promise<void> {
    for (let pause = 10; ; pause = Math.min(1.1 * pause, 1000)) {
      const states = await ask<RunState[]>("state");
      if (typeof states === "string") return void this.say(states, true);
      const busy = states.find(({ doing }) => doing);
      const error = states.find((state) => state.error)?.error;
      document.title = `${states[0].name} · gputap`;
      for (const [run, state] of states.entries())
        if (state.has_events && stageOf(state) !== this.stages[run]) await this.take(run, state);
      if (states.length > 1 && !this.compare) {
        this.compare = new Compare([states[1].name, states[0].name]);
        this.setPane("Compare", [this.compare.element]);
        this.showTab();
      }
      const isReading = busy && busy.reading <= 1 && !(busy.has_report && busy.has_model);
      this.say(
        error ??
          (isReading ? `${busy.doing ?? ""}, ${Math.floor(100 * busy.done)}%` : states[0].name.replace(/^\S*\//, "")),
        !!error,
      );
      this.status.setAttribute("aria-busy", String(!!isReading));
      await new Promise((done) => setTimeout(done, pause));
    }
  }

  private say(text: string, isFailure: boolean): void {
    if (this.status.textContent !== text) this.status.textContent = this.status.title = text;
    this.status.classList.toggle("failure", isFailure);
  }

  private async take(run: number, state: RunState): Promise<void> {
    const opened = await RemoteSource.open(run, state);
    if (!opened) return;
    [this.runs[run], this.stages[run], this.isCompared] = [opened, stageOf(state), false];
    const [source, data] = opened;
    if (run === 0 && data) {
      knowWholeNames(data.whole_names);
      for (const tab of new Set(SECTIONS.map(([, each]) => each))) {
        const parts = SECTIONS.filter(([, own]) => own === tab).map(([, , make]) => make(data));
        this.setPane(tab, [tab === "Findings" ? overview(data) : null, ...parts]);
      }
      const notes = [
        ...data.coverage.map((sentence) => `Part: ${sentence}`),
        ...data.report.problems.map((problem) => `Incomplete: ${problem}`),
      ];
      this.notes.replaceChildren(...notes.map((note) => html("li", {}, note)));
      this.notes.hidden = notes.length === 0;
      if (source.layout.tracks.length === 0) this.setPane("Timeline", []);
      else if (!this.panes.has("Timeline")) this.setPane("Timeline", [this.notes, this.timeline.element]);
    }
    this.showTab();
    if (run === 0) await this.timeline.open(source, data);
  }

  private setPane(tab: string, children: (HTMLElement | null)[]): void {
    const pane = this.panes.get(tab) ?? html("div", { class: `pane ${idOf(tab)}-pane`, hidden: "" });
    pane.replaceChildren(html("main", {}, ...children));
    if (!children.some(Boolean)) {
      pane.remove();
      this.panes.delete(tab);
    } else if (!this.panes.has(tab)) {
      document.body.append(pane);
      this.panes.set(tab, pane);
    }
  }

  private go(tab: string): void {
    address.remember();
    address.set({ view: tab === "Timeline" ? null : idOf(tab) });
    this.showTab();
  }

  private showTab(): void {
    const tabs = TABS.filter((tab) => this.panes.has(tab));
    const shown = tabs.find((tab) => idOf(tab) === address.get("view")) ?? tabs[0];
    for (const [tab, pane] of this.panes) pane.hidden = tab !== shown;
    if (this.navigation.textContent !== tabs.join(""))
      this.navigation.replaceChildren(...tabs.map((tab) => this.linkTo(tab)));
    for (const link of this.navigation.children)
      link.setAttribute("aria-current", link.textContent === shown ? "page" : "false");
    if (shown !== "Compare" || this.isCompared || !this.runs[0] || !this.runs[1]) return;
    this.isCompared = true;
    void this.compare?.open([this.runs[1], this.runs[0]]);
  }

  private linkTo(tab: string): HTMLElement {
    const link = html("a", { href: `#view=${idOf(tab)}` }, tab);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      this.go(tab);
    });
    return link;
  }
}

void new Viewer().follow();
