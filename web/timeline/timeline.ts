// One timeline with its tools and its panel, and what can be done with it.

import type { PageData, Span } from "../data";
import { button, type Child, html } from "../dom";
import * as format from "../format";
import { onThemeChange } from "../theme";
import { isCurve, type Role, type Run, type Slice, type Source, type Track } from "./data";
import { Input } from "./input";
import type { Line } from "./lines";
import { Painter } from "./painter";
import { type Actions, findingList, keyList, matchesView, sliceView, stretchView } from "./panel";
import { Search } from "./search";
import { levelFor, Tiles } from "./tiles";
import { type Selection, View } from "./view";

// Rows this near to the screen are fetched too, so that scrolling finds them there.
const MARGIN_PIXELS = 700;
const WITH_EVENTS = ["stream", "collectives", "calls", "ranges", "open_ranges", "operators", "unfinished"];

export class Timeline {
  readonly element: HTMLElement;
  readonly view: View;
  readonly canvas = html("canvas", { tabindex: 0, role: "application", "aria-label": "Timeline" });
  readonly search = new Search(this);
  source: Source | null = null;
  data: PageData | null = null;
  onMove = (): void => {};
  private tiles: Tiles | null = null;
  private readonly painter: Painter | null;
  private readonly spacer = html("div", {}, this.canvas);
  private readonly scroller = html("div", { class: "scroller", tabindex: -1 }, this.spacer);
  private readonly panel = html("aside", { class: "panel", "aria-label": "Selection" });
  private readonly range = html("output", { "aria-label": "In view" });
  private readonly spoken = html("output", { class: "unseen", "aria-label": "Chosen event" });
  private readonly stepButton = button(
    "A usual step",
    () => this.data?.usual_step && this.show(this.data.usual_step, false),
  );
  private readonly pathButton = button("Critical path", () => this.lightPath(!this.view.isPathLit));
  private readonly foldButton = button("Fold all", () => this.foldAll());
  private readonly actions: Actions = {
    trackOf: (row) => this.view.lines.trackOf(row),
    goTo: (slice) => this.goTo(slice),
    find: (name) => this.find(name),
    focus: () => this.focus(),
    select: (range) => this.selectStretch({ ...range, process: this.selectedTrack?.process || null }),
  };
  private isDue = false;
  // Counts the selections, so that a late answer to an earlier one is dropped.
  private turn = 0;

  // One that `isAlone` on its page takes keys wherever the focus is, and lists the findings.
  constructor(
    prefix: string,
    private readonly isAlone: boolean,
    title?: HTMLElement,
  ) {
    this.view = new View(prefix);
    const pen = this.canvas.getContext("2d");
    this.painter = pen && new Painter(pen, this.view);
    const tip = html("div", { class: "tip", hidden: "" });
    const zoom = (factor: number): void => {
      this.view.zoom(factor, (this.view.from + this.view.to) / 2);
      this.changed();
    };
    const tools = html(
      "div",
      {},
      title,
      button("+", () => zoom(0.5), { "aria-label": "Zoom in" }),
      button("−", () => zoom(2), { "aria-label": "Zoom out" }),
      button("All", () => this.showAll()),
      this.stepButton,
      this.pathButton,
      this.foldButton,
      this.range,
    );
    this.element = html(
      "div",
      { class: "timeline" },
      html("div", { class: "tools" }, tools, this.search.box),
      html("div", { class: "picture" }, this.scroller, tip, this.spoken),
      this.panel,
    );
    new Input(this, this.canvas, tip);
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => {
      if (!this.scroller.offsetParent || Math.abs(this.view.scroll - this.scroller.scrollTop) < 1) return;
      this.view.scroll = this.scroller.scrollTop;
      tip.hidden = true;
      this.changed();
    });
    onThemeChange(() => {
      this.painter?.changeTheme();
      this.redraw();
    });
  }

  // The view stays what the URL says, whichever source it is.
  async open(source = this.source, data = this.data): Promise<void> {
    if (!source) return;
    if (source !== this.source) this.tiles = new Tiles(source, () => this.redraw());
    [this.source, this.data] = [source, data];
    const { view } = this;
    const wanted = view.load(source);
    view.path = data?.report.critical_path ?? [];
    view.part = data?.part ? { from: data.part.begin_ns, to: data.part.end_ns } : null;
    this.stepButton.hidden = !data?.usual_step;
    this.pathButton.hidden = view.path.length === 0;
    this.foldButton.hidden = view.lines.scrolled.filter(({ kind }) => kind === "group").length < 2;
    this.redraw();
    const turn = ++this.turn;
    const slice = wanted && (await source.around(...wanted))[1];
    if (turn !== this.turn) return;
    this.search.take(view.words);
    if (slice) await this.select(slice);
    else this.selectStretch(view.stretch);
    if (view.words) await this.search.list(!view.selected);
  }

  takesKeys(target: EventTarget | null): boolean {
    const own = target instanceof Element ? target.closest(".timeline") : null;
    return (
      this.element.offsetParent !== null &&
      (own ? own === this.element : this.isAlone || this.element.matches(":hover"))
    );
  }

  changed(): void {
    if (this.source) this.view.save();
    this.onMove();
    this.redraw();
  }

  runsOf({ row }: Line): Run[] {
    const { from, to, nsPerPixel } = this.view;
    return this.tiles?.runs(row, levelFor(nsPerPixel), from, to) ?? [];
  }

  hover(line: Line | undefined): void {
    if (!this.painter || this.painter.hovered?.track === line?.track) return;
    this.painter.hovered = line;
    this.redraw();
  }

  showAll(): void {
    this.view.showAll();
    this.changed();
  }

  focus(): void {
    const { selected, slice } = this.view;
    if (selected) this.view.frame(selected, slice ? 0.5 : 0.8);
    if (slice) this.scrollTo(slice.row);
    this.changed();
  }

  mark(keepsOthers: boolean): void {
    const { view } = this;
    const { selected } = view;
    const others = view.marks.filter(({ from, to }) => from !== selected?.from || to !== selected.to);
    const added = selected && others.length === view.marks.length ? [{ from: selected.from, to: selected.to }] : [];
    view.marks = [...(keepsOthers ? others : []), ...added];
    this.changed();
  }

  pin({ key }: Track): void {
    const { lines } = this.view;
    if (!lines.pins.delete(key)) lines.pins.add(key);
    lines.arrange();
    this.changed();
  }

  // The process of the selection, or the one at the top.
  fold(): void {
    const track = this.selectedTrack ?? this.view.visibleLines()[0]?.track;
    const heading = track && this.view.lines.headingOf(track);
    if (heading?.fold) this.view.lines.toggle(heading.fold);
    this.changed();
  }

  lightPath(isLit: boolean): void {
    const { view } = this;
    view.isPathLit = isLit && view.path.length > 0;
    if (view.isPathLit) {
      const whole = { from: view.path[0].begin_ns, to: view.path[view.path.length - 1].end_ns };
      if (whole.to < view.from || whole.from > view.to || view.to - view.from > 2 * (whole.to - whole.from))
        view.frame(whole, 0.94);
      this.openProcess(view.path[view.path.length - 1]);
    }
    this.changed();
  }

  show(span: Span, selects = true): void {
    const range = { from: span.begin_ns, to: span.end_ns };
    this.view.frame(range, selects ? 0.6 : 0.94);
    const process = this.openProcess(span);
    this.search.take("");
    if (selects) this.selectStretch({ ...range, process });
  }

  find(name: string): void {
    this.search.take(name);
    void this.search.next(false);
  }

  clear(): void {
    if (!this.view.selected) this.search.take("");
    this.selectStretch(null);
  }

  // It is brought into view, at a size at which it can be seen.
  goTo(slice: Slice): void {
    const { view } = this;
    const ns = view.to - view.from;
    if (slice.end - slice.begin < 3 * view.nsPerPixel) view.frame({ from: slice.begin, to: slice.end }, 0.05);
    else if (slice.end <= view.from || slice.begin >= view.to)
      view.show(slice.begin - Math.max(0.1 * ns, (ns - slice.end + slice.begin) / 2), ns);
    this.scrollTo(slice.row);
    void this.select(slice);
  }

  follow(roles: Role[]): void {
    const [link] = roles.flatMap((role) => this.view.info?.links.filter((each) => each.role === role) ?? []);
    if (link) this.goTo(link.slice);
  }

  // Between two slices, it is the gap.
  async selectAt(line: Line, time: number, near: number): Promise<void> {
    const [before, after] = (await this.source?.around(line.row, Math.max(0, Math.round(time)))) ?? [];
    const distance = (slice: Slice | null | undefined): number =>
      slice ? Math.max(slice.begin - time, time - slice.end, 0) : Infinity;
    const nearest = distance(before) <= distance(after) ? before : after;
    if (nearest && distance(nearest) <= near) return this.select(nearest);
    const isGap = before && after && line.track.kind === "stream";
    this.selectStretch(isGap ? { from: before.end, to: after.begin, process: line.track.process } : null);
  }

  async selectBeside(direction: 1 | -1): Promise<void> {
    const { slice } = this.view;
    const found =
      slice && (await this.source?.around(slice.row, slice.begin + Number(direction > 0)))?.[Number(direction > 0)];
    if (found) this.goTo(found);
  }

  // In the next row that has anything in view, the slice nearest to the selection.
  async selectBelow(direction: 1 | -1): Promise<void> {
    const { view } = this;
    const lines = [...view.lines.pinned, ...view.lines.scrolled];
    const own = view.slice ? view.lines.lineOf(view.slice.row) : view.visibleLines()[0];
    const time = view.slice
      ? (Math.max(view.slice.begin, view.from) + Math.min(view.slice.end, view.to)) / 2
      : (view.from + view.to) / 2;
    const first = own ? lines.indexOf(own) + (view.slice ? direction : 0) : 0;
    for (let at = first; lines[at] && Math.abs(at - first) < 100; at += direction) {
      if (lines[at].row < 0 || isCurve(lines[at].track)) continue;
      const both = (await this.source?.around(lines[at].row, Math.max(0, Math.round(time)))) ?? [];
      const [nearest] = both
        .filter((slice): slice is Slice => !!slice && slice.end >= view.from && slice.begin <= view.to)
        .sort((a, b) => Math.max(a.begin - time, time - a.end) - Math.max(b.begin - time, time - b.end));
      if (!nearest) continue;
      this.scrollToLine(lines[at]);
      return this.select(nearest);
    }
  }

  selectStretch(stretch: Selection | null): void {
    const { view, source } = this;
    [view.slice, view.info, view.stretch] = [null, null, stretch];
    const turn = ++this.turn;
    this.spoken.textContent = "";
    this.changed();
    if (!source) return;
    if (!stretch) {
      const { found } = this.search;
      return this.fill(
        found && view.words
          ? matchesView(source, found, this.actions)
          : [this.isAlone && findingList(this.data), keyList()],
      );
    }
    const who = source.layout.tracks.find(({ process }) => process === stretch.process)?.group ?? "all processes";
    this.fill(stretchView(this.data, who, stretch, "Reading…", this.actions));
    void source.stretch(stretch.from, stretch.to, stretch.process).then((answer) => {
      if (turn === this.turn) this.fill(stretchView(this.data, who, stretch, answer, this.actions));
    });
  }

  private get selectedTrack(): Track | undefined {
    return this.view.slice ? this.view.lines.trackOf(this.view.slice.row) : undefined;
  }

  private async select(slice: Slice): Promise<void> {
    const { view, source } = this;
    [view.slice, view.info, view.stretch] = [slice, null, null];
    const turn = ++this.turn;
    const track = this.selectedTrack;
    if (!source || !track) return;
    this.spoken.textContent = `${format.duration(slice.end - slice.begin)}: ${source.labels.get(slice.label)?.brief ?? ""}`;
    this.fill(sliceView(source, this.data, track, slice, "", this.actions));
    this.changed();
    if (!WITH_EVENTS.includes(track.kind)) return;
    const info = await source.event(slice);
    if (turn !== this.turn) return;
    view.info = typeof info === "string" ? null : info;
    this.fill(sliceView(source, this.data, track, slice, info, this.actions));
    this.redraw();
  }

  private fill(children: Child[]): void {
    if (this.panel.contains(document.activeElement)) this.canvas.focus({ preventScroll: true });
    const close = button("×", () => this.clear(), { class: "close", "aria-label": "Clear the selection" });
    const isClearable = this.view.selected !== null || this.view.words !== "";
    this.panel.replaceChildren(html("div", {}, isClearable && close, ...children));
    this.panel.classList.toggle("blank", !isClearable);
    this.panel.scrollTop = 0;
  }

  private foldAll(): void {
    const { lines } = this.view;
    lines.foldGroups(lines.scrolled.some(({ kind, isFolded }) => kind === "group" && !isFolded));
    this.changed();
  }

  // Gives its number, or null for all.
  private openProcess({ pid, rank }: Span): number | null {
    const { lines } = this.view;
    const own = lines.tracks.filter((track) => track.pid === pid && track.rank === rank && track.process !== 0);
    const track = own.find(({ kind }) => kind === "stream") ?? own[0];
    if (!track) return null;
    lines.reveal(track.first_row);
    this.view.scroll = lines.headingOf(track)?.y ?? 0;
    return track.process;
  }

  private scrollTo(row: number): void {
    this.view.lines.reveal(row);
    this.scrollToLine(this.view.lines.lineOf(row));
  }

  private scrollToLine(line: Line | undefined): void {
    const { view } = this;
    if (!line || line.isPinned) return;
    const room = view.height - view.top;
    if (line.y < view.scroll || line.y + line.height > view.scroll + room) view.scroll = Math.max(0, line.y - room / 2);
  }

  private redraw(): void {
    this.canvas.setAttribute("aria-busy", "true");
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      if (this.scroller.offsetParent) this.paint();
    });
  }

  private paint(): void {
    const { view, source, tiles, scroller } = this;
    if (!source || !tiles) return;
    [view.width, view.height] = [scroller.clientWidth, scroller.clientHeight];
    this.canvas.style.height = `${view.height}px`;
    this.spacer.style.height = `${Math.max(view.top + view.lines.height + 8, view.height)}px`;
    if (Math.abs(scroller.scrollTop - view.scroll) >= 1) scroller.scrollTop = view.scroll;
    view.scroll = scroller.scrollTop;
    const rowsNear = (margin: number): number[] =>
      view.visibleLines(margin).flatMap(({ row }) => (row < 0 ? [] : [row]));
    const level = levelFor(view.nsPerPixel);
    const missing = tiles.want(rowsNear(0), level, view.from, view.to);
    if (missing === 0) tiles.want(rowsNear(MARGIN_PIXELS), level, view.from, view.to);
    this.canvas.dataset.missing = String(missing);
    this.painter?.paint(source, tiles);
    this.canvas.setAttribute("aria-busy", String(missing > 0));
    this.pathButton.setAttribute("aria-pressed", String(view.pathHeight > 0));
    this.foldButton.textContent = view.lines.scrolled.some(({ kind, isFolded }) => kind === "group" && !isFolded)
      ? "Fold all"
      : "Unfold all";
    const ns = view.to - view.from;
    this.range.textContent = view.showsAll
      ? `all ${format.duration(view.whole.to - view.whole.from)}`
      : `${format.duration(ns)} from ${format.instant(Math.max(0, view.from), ns / 100)}`;
  }
}
