// The timeline's controls: zooming, moving, searching and choosing, by pointer or by keyboard.

import type { PageData, TimelineData } from "./data";
import { button, html, searchBox, section } from "./dom";
import * as format from "./format";
import { firstUntil, type Item, type Row, rowsOf } from "./lanes";
import { onThemeChange } from "./theme";
import { AXIS_HEIGHT, GUTTER, ROW_HEIGHT, TimelineCanvas, type View } from "./timeline_canvas";

const MAX_HEIGHT = 480;

class Timeline {
  readonly element: HTMLElement;
  private readonly rows: Row[];
  private readonly view: View;
  private readonly canvas = html("canvas", { tabindex: 0, role: "application", "aria-label": "Timeline" });
  private readonly scroller = html("div", { class: "scroller" });
  private readonly range = html("output", { "aria-label": "In view" });
  private readonly detail = html("output", { class: "detail", "aria-label": "Chosen event" });
  private readonly painter: TimelineCanvas | null;
  private isDue = false;

  constructor(private readonly data: TimelineData) {
    this.rows = rowsOf(data);
    this.view = { from: 0, to: data.span_ns, scroll: 0, matches: null, chosen: null };
    const pen = this.canvas.getContext("2d");
    this.painter = pen && new TimelineCanvas(this.canvas, pen, data, this.rows);
    const height = AXIS_HEIGHT + this.rows.length * ROW_HEIGHT + 2;
    this.canvas.style.height = this.scroller.style.height = `${Math.min(height, MAX_HEIGHT)}px`;
    this.scroller.append(html("div", { style: `height: ${height}px` }, this.canvas));
    const search = searchBox("Search the timeline", (words) => {
      this.view.matches = words ? data.names.map((name) => name.toLowerCase().includes(words)) : null;
      this.redraw();
    });
    search.addEventListener("keydown", ({ key }) => key === "Enter" && this.chooseNext());
    const zoom = [
      button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
      button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
      button("All", () => this.show(0, data.span_ns)),
    ];
    this.element = html(
      "div",
      { class: "card timeline" },
      html("div", { class: "tools" }, html("div", {}, ...zoom, this.range), search),
      this.scroller,
      this.detail,
    );
    this.listen();
    this.show(0, data.span_ns);
  }

  private listen(): void {
    const { canvas, view } = this;
    new ResizeObserver(() => this.redraw()).observe(canvas);
    onThemeChange(() => this.redraw());
    this.scroller.addEventListener("scroll", () => {
      view.scroll = this.scroller.scrollTop;
      this.redraw();
    });
    canvas.addEventListener("wheel", (event) => {
      // A plain wheel is left to scroll the page.
      if (!event.ctrlKey && !event.metaKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (event.ctrlKey || event.metaKey)
        this.zoom(Math.exp(Math.max(-1, Math.min(event.deltaY / 150, 1))), this.timeAt(event.offsetX));
      else this.move(event.deltaX / (canvas.clientWidth - GUTTER));
    });
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => {
      if (event.buttons === 1) this.move(-event.movementX / (canvas.clientWidth - GUTTER));
      else this.choose(this.itemAt(event.offsetX, event.offsetY));
    });
    canvas.addEventListener("dblclick", (event) => this.zoom(0.2, this.timeAt(event.offsetX)));
    canvas.addEventListener("keydown", (event) => {
      const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : this.actionOf(event.key);
      if (!action) return;
      event.preventDefault();
      action();
    });
  }

  private actionOf(key: string): (() => void) | undefined {
    if (["+", "=", "w"].includes(key)) return () => this.zoom(0.5);
    if (["-", "s"].includes(key)) return () => this.zoom(2);
    if (["ArrowLeft", "a"].includes(key)) return () => this.move(-0.2);
    if (["ArrowRight", "d"].includes(key)) return () => this.move(0.2);
    if (key === "0") return () => this.show(0, this.data.span_ns);
    return key === "Enter" ? () => this.chooseNext() : undefined;
  }

  private timeAt(x: number): number {
    return this.view.from + ((x - GUTTER) / (this.canvas.clientWidth - GUTTER)) * (this.view.to - this.view.from);
  }

  private itemAt(x: number, y: number): Item | null {
    const index = Math.floor((y + this.view.scroll - AXIS_HEIGHT) / ROW_HEIGHT);
    const items = x >= GUTTER && index >= 0 && index < this.rows.length ? this.rows[index].items : [];
    const at = firstUntil(items, this.timeAt(x - 1));
    return at < items.length && items[at].begin <= this.timeAt(x + 1) ? items[at] : null;
  }

  private show(from: number, width: number): void {
    const { span_ns, bin_ns, origin_ns } = this.data;
    width = Math.min(Math.max(width, 100, 20 * bin_ns), span_ns);
    this.view.from = Math.max(0, Math.min(from, span_ns - width));
    this.view.to = this.view.from + width;
    this.range.textContent = `${format.duration(width)} from ${format.duration(origin_ns + this.view.from)}`;
    this.redraw();
  }

  private zoom(factor: number, around = (this.view.from + this.view.to) / 2): void {
    this.show(around - (around - this.view.from) * factor, (this.view.to - this.view.from) * factor);
  }

  private move(share: number): void {
    const width = this.view.to - this.view.from;
    this.show(this.view.from + share * width, width);
  }

  private choose(item: Item | null): void {
    if (item === this.view.chosen) return;
    this.view.chosen = item;
    this.detail.textContent = item ? this.describe(item) : "";
    this.redraw();
  }

  private describe({ begin, end, name, count = 0, busy }: Item): string {
    const when = `${format.duration(end - begin)} at ${format.duration(this.data.origin_ns + begin)}`;
    return busy === undefined
      ? `${when}: ${this.data.names[name]}`
      : `${when}: ${format.count(count)} events, ${Math.round(100 * busy)}% busy, mostly ${this.data.names[name]}`;
  }

  // Goes to the next event that matches the search, and round to the first.
  private chooseNext(): void {
    const { chosen, matches, from } = this.view;
    const after = (time: number): { item: Item; row: number } | undefined =>
      this.rows
        .flatMap(({ items }, row) => {
          const item = items.find((each) => each.begin > time && (matches?.[each.name] ?? true));
          return item ? [{ item, row }] : [];
        })
        .sort((a, b) => a.item.begin - b.item.begin)
        .shift();
    const next = after(chosen?.begin ?? from - 1) ?? after(-1);
    this.choose(next?.item ?? null);
    if (!next) return void (this.detail.textContent = "Nothing matches.");
    const width = Math.max(8 * (next.item.end - next.item.begin), 20 * this.data.bin_ns, 1000);
    this.show((next.item.begin + next.item.end - width) / 2, width);
    this.scroller.scrollTop = next.row * ROW_HEIGHT - MAX_HEIGHT / 2;
  }

  private redraw(): void {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.painter?.draw(this.view);
    });
  }
}

export function timelineSection({ timeline }: PageData): HTMLElement | null {
  if (timeline.lanes.length === 0) return null;
  const { bin_ns, omitted_events } = timeline;
  return section(
    "timeline",
    "Timeline",
    "Zoom with Ctrl and the wheel, or + and −. Drag, or use the arrow keys. Enter goes to the next match.",
    new Timeline(timeline).element,
    bin_ns > 0 &&
      html(
        "p",
        { class: "quiet" },
        `Short events are summarised in bins of ${format.duration(bin_ns)}. A report with --from and --to shows each one.`,
      ),
    omitted_events > 0 &&
      html("p", { class: "quiet" }, `${format.count(omitted_events)} events are on further lanes, which are left out.`),
  );
}
