// The timeline's pointer, wheel and keys, which are Perfetto's.

import * as format from "../format";
import { isCurve, partition, type Run } from "./data";
import { AXIS_HEIGHT, GUTTER, type Line } from "./lines";
import { PIN_WIDTH } from "./painter";
import type { Timeline } from "./timeline";

const LEAST_DRAG = 4;
const NEAR_PIXELS = 3;
// A press moves by one step. A key that is held moves by that many a second.
const STEPS_A_SECOND = 5;
const HELD_AFTER_MS = 160;
const MOVES: Record<string, [number, number]> = {
  w: [-1, 0],
  "+": [-1, 0],
  "=": [-1, 0],
  s: [1, 0],
  "-": [1, 0],
  a: [0, -1],
  d: [0, 1],
};

export class Input {
  // Over the slices.
  private pointerX: number | null = null;
  private drag: { x: number; time: number; line: Line | undefined; isPanning: boolean; hasMoved: boolean } | null =
    null;
  private readonly held = new Map<string, number>();

  constructor(
    private readonly timeline: Timeline,
    private readonly canvas: HTMLCanvasElement,
    private readonly tip: HTMLElement,
  ) {
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", () => (this.drag = null));
    canvas.addEventListener("pointerleave", () => this.hover(null));
    canvas.addEventListener("dblclick", (event) => event.offsetX >= GUTTER && timeline.focus());
    addEventListener("keydown", (event) => this.key(event));
    addEventListener("keyup", ({ key }) => this.held.delete(key.toLowerCase()));
    addEventListener("blur", () => this.held.clear());
  }

  private wheel(event: WheelEvent): void {
    const { view } = this.timeline;
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    const sideways = scale * (event.shiftKey ? event.deltaX + event.deltaY : event.deltaX);
    if (event.ctrlKey || event.metaKey) {
      view.zoom(
        Math.exp(Math.max(-0.6, Math.min((scale * event.deltaY) / 150, 0.6))),
        view.timeAt(Math.max(event.offsetX, GUTTER)),
      );
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      view.show(view.from + sideways * view.nsPerPixel, view.to - view.from);
    } else {
      return;
    }
    event.preventDefault();
    this.tip.hidden = true;
    this.timeline.changed();
  }

  private press(event: PointerEvent): void {
    const { view } = this.timeline;
    if (event.button > 1) return;
    this.canvas.setPointerCapture(event.pointerId);
    const isPanning = event.shiftKey || event.button === 1 || event.pointerType === "touch";
    this.drag = {
      x: event.offsetX,
      time: view.timeAt(event.offsetX),
      line: view.lineAt(event.offsetY),
      isPanning,
      hasMoved: false,
    };
  }

  private move(event: PointerEvent): void {
    const { drag } = this;
    const { view } = this.timeline;
    if (!drag || drag.x < GUTTER) return this.hover(event);
    drag.hasMoved ||= Math.abs(event.offsetX - drag.x) >= LEAST_DRAG;
    if (!drag.hasMoved) return;
    this.tip.hidden = true;
    const time = view.timeAt(event.offsetX);
    if (drag.isPanning) view.show(view.from + drag.time - time, view.to - view.from);
    else {
      const [from, to] = [Math.min, Math.max].map((pick) => Math.max(0, Math.round(pick(drag.time, time))));
      [view.slice, view.stretch] = [null, { from, to, process: drag.line?.track.process || null }];
    }
    this.timeline.changed();
  }

  private release(event: PointerEvent): void {
    const { drag, timeline } = this;
    const { view } = timeline;
    this.drag = null;
    if (!drag) return;
    const { line } = drag;
    if (drag.hasMoved) {
      if (!drag.isPanning) timeline.selectStretch(view.stretch);
    } else if (line?.kind === "row" && drag.x < GUTTER && drag.x >= GUTTER - PIN_WIDTH) {
      timeline.pin(line.track);
    } else if (line && (drag.x < GUTTER || line.row < 0)) {
      if (line.fold) view.lines.toggle(line.fold);
      timeline.changed();
    } else if (line && !isCurve(line.track)) {
      void timeline.selectAt(line, view.timeAt(event.offsetX), NEAR_PIXELS * view.nsPerPixel);
    } else {
      timeline.selectStretch(null);
    }
  }

  private describe(line: Line, x: number): string {
    const { view, source } = this.timeline;
    if (x < GUTTER)
      return line.kind === "row" && x >= GUTTER - PIN_WIDTH
        ? "Pin to the top, or unpin"
        : [line.title, line.kind === "group" && line.note].filter(Boolean).join(", ");
    const runs = this.timeline.runsOf(line);
    const time = view.timeAt(x);
    const at = partition(runs, ({ begin }) => begin <= time);
    const near = NEAR_PIXELS * view.nsPerPixel;
    const run = [runs[at - 1], runs[at]].find(
      (each: Run | undefined) => each && each.begin - near <= time && time <= each.end + near,
    );
    if (!run) return "";
    if (isCurve(line.track)) return (run.count > 1 ? "up to " : "") + format.quantity(run.label, line.track.unit);
    const label = source?.labels.get(run.label);
    if (run.count > 1)
      return `${format.count(run.count)} events, ${format.duration(run.busy)} in all. Among them: ${label?.brief ?? ""}`;
    return `${label?.kind === "unended" ? "never ended" : format.duration(run.end - run.begin)}  ${label?.brief ?? ""}`;
  }

  private hover(event: PointerEvent | null): void {
    const { timeline, tip } = this;
    const line = event && event.offsetY > AXIS_HEIGHT ? timeline.view.lineAt(event.offsetY) : undefined;
    this.pointerX = event && event.offsetX >= GUTTER ? event.offsetX : null;
    timeline.hover(line);
    tip.textContent = event && line ? this.describe(line, event.offsetX) : "";
    tip.hidden = tip.textContent === "";
    if (!event) return;
    this.canvas.style.cursor = line && (event.offsetX < GUTTER ? line.fold : !tip.hidden) ? "pointer" : "default";
    tip.style.left = `${Math.max(0, Math.min(event.offsetX + 12, timeline.view.width - tip.offsetWidth))}px`;
    tip.style.top = `${event.offsetY + (event.offsetY + 70 > timeline.view.height ? -tip.offsetHeight - 8 : 18)}px`;
  }

  private step([zoom, pan]: [number, number], steps: number): void {
    const { view } = this.timeline;
    const { selected } = view;
    const middle = selected && (selected.from + selected.to) / 2;
    const isInView = middle !== null && middle > view.from && middle < view.to;
    view.zoom(
      2 ** (zoom * steps),
      this.pointerX !== null ? view.timeAt(this.pointerX) : isInView ? middle : (view.from + view.to) / 2,
    );
    view.show(view.from + 0.2 * pan * steps * (view.to - view.from), view.to - view.from);
    this.tip.hidden = true;
    this.timeline.changed();
  }

  private hold(key: string): void {
    if (this.held.has(key)) return;
    const since = performance.now();
    this.held.set(key, since);
    this.step(MOVES[key], 1);
    let before = since + HELD_AFTER_MS;
    const glide = (): void => {
      const now = performance.now();
      if (this.held.get(key) !== since) return;
      if (now > before) this.step(MOVES[key], (Math.min(now - before, 100) / 1000) * STEPS_A_SECOND);
      before = Math.max(before, now);
      requestAnimationFrame(glide);
    };
    setTimeout(glide, HELD_AFTER_MS);
  }

  private key(event: KeyboardEvent): void {
    const { timeline } = this;
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !timeline.takesKeys(event.target)) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const isOnCanvas = event.target === this.canvas || event.target === document.body;
    const { slice, lines } = timeline.view;
    const track = slice && lines.trackOf(slice.row);
    const actions: Record<string, (() => unknown) | false | null | undefined> = {
      f: () => timeline.focus(),
      m: () => timeline.mark(event.shiftKey),
      0: () => timeline.showAll(),
      c: () => timeline.lightPath(!timeline.view.isPathLit),
      p: track && ((): void => timeline.pin(track)),
      x: () => timeline.fold(),
      "/": () => timeline.search.focus(),
      "[": () => timeline.follow(["launch", "awaited", "ahead"]),
      "]": () => timeline.follow(["launched", "awaiting"]),
      ",": () => timeline.selectBeside(-1),
      ".": () => timeline.selectBeside(1),
      Escape: () => timeline.clear(),
      Enter:
        isOnCanvas &&
        ((): unknown => (timeline.view.words ? timeline.search.next(event.shiftKey) : timeline.selectBelow(1))),
      ArrowLeft: isOnCanvas && ((): unknown => (slice ? timeline.selectBeside(-1) : this.step(MOVES.a, 1))),
      ArrowRight: isOnCanvas && ((): unknown => (slice ? timeline.selectBeside(1) : this.step(MOVES.d, 1))),
      ArrowUp: isOnCanvas && ((): unknown => timeline.selectBelow(-1)),
      ArrowDown: isOnCanvas && ((): unknown => timeline.selectBelow(1)),
    };
    const action = key in MOVES ? (): void => this.hold(key) : actions[key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
