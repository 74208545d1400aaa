// Paints the lines that are in view, and what lies over them.

import type { PathStretch } from "../data";
import * as format from "../format";
import { Colours } from "./colours";
import { isCurve, type Label, partition, type Run, type Slice, type Source, type Track } from "./data";
import { AXIS_HEIGHT, GUTTER, type Line } from "./lines";
import { levelFor, type Tiles } from "./tiles";
import type { Range, View } from "./view";

export const PIN_WIDTH = 22;
const NARROWEST_LETTER = 3;
const ON_DEVICE = ["kernel", "collective", "copy"];

export class Painter {
  hovered: Line | undefined;
  private colours: Colours;
  private stripes: CanvasPattern | null = null;

  constructor(
    private readonly pen: CanvasRenderingContext2D,
    private readonly view: View,
  ) {
    this.colours = new Colours(pen.canvas);
  }

  changeTheme(): void {
    [this.colours, this.stripes] = [new Colours(this.pen.canvas), null];
  }

  paint(source: Source, tiles: Tiles): void {
    const { pen, view } = this;
    const [width, height] = [view.width, view.height].map((size) => Math.round(size * devicePixelRatio));
    if (pen.canvas.width !== width || pen.canvas.height !== height)
      [pen.canvas.width, pen.canvas.height] = [width, height];
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.textBaseline = "middle";
    this.font();
    const ticks = format
      .ticks(view.from, view.to, Math.max(2, (view.width - GUTTER) / 120))
      .filter((tick) => tick >= 0 && Number.isInteger(tick));
    const level = levelFor(view.nsPerPixel);
    const lines = view.visibleLines();
    for (const isPinned of [false, true]) {
      this.box("card", 0, 0, view.width, isPinned ? view.top : view.height);
      for (const tick of ticks) this.box("grid", Math.round(view.xOf(tick)), 0, 1, isPinned ? view.top : view.height);
      this.box("line", GUTTER - 1, 0, 1, isPinned ? view.top : view.height);
      for (const line of lines.filter((each) => each.isPinned === isPinned))
        this.paintLine(line, line.row < 0 ? [] : tiles.runs(line.row, level, view.from, view.to), source);
    }
    if (view.pathHeight > 0) this.paintPath();
    this.box("line", 0, view.top - 1, view.width, 1);
    this.paintAxis(ticks);
    pen.save();
    pen.beginPath();
    pen.rect(GUTTER, 0, view.width, view.height);
    pen.clip();
    this.paintOverlays(source);
    pen.restore();
  }

  private font(weight = "normal"): void {
    this.pen.font = `${weight} 11.5px ${this.colours.font}`;
  }

  private box(colour: string, x: number, y: number, width: number, height: number): void {
    this.pen.fillStyle = this.colours.named(colour);
    this.pen.fillRect(x, y, width, height);
  }

  private text(colour: string, text: string, x: number, y: number, room: number): void {
    const { pen } = this;
    let shown = text.slice(0, Math.ceil(room / NARROWEST_LETTER));
    for (let width = pen.measureText(shown).width; width > room; width = pen.measureText(shown).width) {
      const letters = Math.min(Math.floor((shown.length * room) / width) - 1, shown.length - 2);
      if (letters < 2) return;
      shown = `${text.slice(0, letters).trimEnd()}…`;
    }
    pen.fillStyle = colour;
    pen.fillText(shown, x, y);
  }

  private hatch(x: number, y: number, width: number, height: number): void {
    if (!this.stripes) {
      const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 }).getContext("2d");
      if (!tile) return;
      tile.fillStyle = this.colours.named("stripe");
      for (let at = 0; at < 8; at++) tile.fillRect(at, 7 - at, 1, 1);
      this.stripes = this.pen.createPattern(tile.canvas, "repeat");
    }
    this.pen.fillStyle = this.stripes ?? "";
    this.pen.fillRect(x, y, width, height);
  }

  // Its left edge and width on screen.
  private extent(begin: number, end: number): [number, number] {
    const left = Math.max(this.view.xOf(begin), GUTTER);
    return [left, Math.min(this.view.xOf(end), this.view.width) - left];
  }

  private paintLine(line: Line, runs: Run[], source: Source): void {
    const { view, colours } = this;
    const y = view.yOf(line);
    const middle = y + line.height / 2 + 0.5;
    if (line.kind === "strip") return this.paintRuns(line, runs, source.labels);
    if (line.kind !== "row" && line.row < 0)
      this.box(line.kind === "group" ? "page" : "card", 0, y, view.width, line.height);
    if (line.kind !== "row" || line.depth === 0) this.box(line.kind === "row" ? "grid" : "line", 0, y, view.width, 1);
    if (isCurve(line.track)) this.paintCurve(line, runs);
    else this.paintRuns(line, runs, source.labels);
    const indent = { group: 20, owner: 26, row: 32 }[line.kind];
    if (line.fold) this.paintChevron(indent - 9, middle - 0.5, line.isFolded);
    const room =
      (line.row < 0 && line.kind !== "row" ? view.width : GUTTER - (line.kind === "row" ? PIN_WIDTH : 4)) - indent;
    this.font(line.kind === "row" ? "normal" : "600");
    this.text(colours.named(line.kind === "row" ? "quiet" : "text"), line.title, indent, middle, room);
    const used = this.pen.measureText(line.title).width + 8;
    this.font();
    if (line.kind === "row" || line.row < 0)
      this.text(colours.named("faint"), line.note, indent + used, middle, room - used + 8);
    if (line.kind === "row" && line.depth === 0 && (line.isPinned || this.hovered?.track === line.track)) {
      const x = GUTTER - PIN_WIDTH / 2 - 2;
      const colour = line.isPinned ? "accent" : "faint";
      this.box(colour, x - 2.5, middle - 6, 5, 6);
      this.box(colour, x - 4.5, middle - 1, 9, 2);
      this.box(colour, x - 0.5, middle, 1, 6);
    }
  }

  private paintChevron(x: number, y: number, isFolded: boolean): void {
    const { pen } = this;
    pen.fillStyle = this.colours.named("quiet");
    pen.beginPath();
    for (const [along, across] of [
      [-2, -4],
      [3, 0],
      [-2, 4],
    ])
      pen.lineTo(x + (isFolded ? along : across), y + (isFolded ? across : along));
    pen.fill();
  }

  private isOnPath(track: Track, run: Run, label: Label): boolean {
    const { path } = this.view;
    const isWork = ["stream", "collectives"].includes(track.kind);
    const isOfDevice = isWork || track.kind.startsWith("gpu_");
    for (let at = partition(path, ({ end_ns }) => end_ns <= run.begin); path[at]?.begin_ns < run.end; at++) {
      const { kind, name, pid, rank, pieces } = path[at];
      if (pid !== track.pid || rank !== track.rank) continue;
      if (["steps", "gpu_steps", "idle"].includes(track.kind)) return true;
      if (ON_DEVICE.includes(kind) !== isOfDevice && pieces <= 1) continue;
      if (!isWork || pieces > 1 || name === label.brief || name === label.name) return true;
    }
    return false;
  }

  private paintRuns(line: Line, runs: Run[], labels: Map<number, Label>): void {
    const { pen, view, colours } = this;
    const [above, below] = { group: [4, 1], strip: [0, 3], owner: [0, 0], row: [line.depth === 0 ? 2 : 1.5, 0.5] }[
      line.kind
    ];
    const [y, height] = [view.yOf(line) + above, line.height - above - below];
    const column = 2 ** levelFor(view.nsPerPixel);
    for (const run of runs) {
      const label = labels.get(run.label);
      if (!label) continue;
      // Several fill their column, and are as tall as they are busy.
      const isSummary = run.count > 1;
      const begin = isSummary ? Math.floor(run.begin / column) * column : run.begin;
      const end = isSummary ? Math.max(begin + column, run.end - run.begin > 2 * column ? run.end : 0) : run.end;
      const [left, width] = this.extent(begin, end);
      if (width < 0) continue;
      const isLit = (view.matches?.(label) ?? true) && (view.pathHeight === 0 || this.isOnPath(line.track, run, label));
      const busy = isSummary ? Math.min(1, 0.25 + (0.75 * run.busy) / (end - begin)) : 1;
      pen.globalAlpha = isLit ? 1 : 0.3;
      pen.fillStyle = colours.of(label);
      const x = Math.round(left);
      const drawn = Math.max(
        Math.round(left + width) - x - (width > 4 && !isSummary ? 1 : 0),
        label.kind === "fault" ? 3 : 1,
      );
      pen.fillRect(x, y + height * (1 - busy), drawn, height * busy);
      const isOpen = label.kind === "unended";
      if (isOpen || label.kind === "pause") this.hatch(x, y, drawn, height);
      if (width < (label.kind === "step" ? 12 : 30) || isSummary || line.kind === "strip") continue;
      pen.globalAlpha = isLit ? 1 : 0.6;
      const text =
        (isOpen ? "never ended: " : "") + label.brief.replace(width < 70 ? /^(void |step |the |aten::)/ : /^void /, "");
      this.text(isLit ? colours.textOn(label) : colours.named("text"), text, x + 4, y + height / 2 + 0.5, drawn - 6);
    }
    pen.globalAlpha = 1;
  }

  private paintCurve(line: Line, runs: Run[]): void {
    if (runs.length === 0) return;
    const { pen, view } = this;
    const [high, low] = [Math.max, Math.min].map((pick) => runs.reduce((known, run) => pick(known, run.label), 0));
    const bottom = view.yOf(line) + line.height - 1;
    const yOf = (value: number): number => bottom - ((line.height - 6) * (value - low)) / (high - low || 1);
    pen.beginPath();
    let reach = -1;
    for (const run of runs) {
      const [left, width] = this.extent(run.begin, run.end);
      if (left > reach + 2) {
        if (reach >= 0) pen.lineTo(reach, yOf(0));
        pen.moveTo(left, yOf(0));
      }
      reach = left + Math.max(width, 0);
      pen.lineTo(left, yOf(run.label));
      pen.lineTo(reach, yOf(run.label));
    }
    pen.lineTo(reach, yOf(0));
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [this.colours.named("area"), this.colours.named("accent"), 1];
    pen.fill();
    pen.stroke();
    this.tag(format.quantity(high, line.track.unit), GUTTER + 4, view.yOf(line) + 3, "card", "quiet");
  }

  private tag(text: string, x: number, y: number, ground: string, colour: string): void {
    const width = this.pen.measureText(text).width + 8;
    const left = Math.max(GUTTER, Math.min(x, this.view.width - width));
    this.box(ground, left, y, width, 15);
    this.text(this.colours.named(colour), text, left + 4, y + 8, 1e4);
  }

  private paintPath(): void {
    const { view } = this;
    this.font("600");
    this.text(this.colours.named("text"), "Critical path", 20, AXIS_HEIGHT + 12, GUTTER);
    this.font();
    const hasRanks = view.path.some(({ rank }) => rank !== view.path[0].rank);
    const title = ({ kind, name, rank }: PathStretch): string =>
      (hasRanks ? `rank ${rank}: ` : "") + (name ?? kind).replace(/^void /, "");
    for (const stretch of view.path) {
      const [left, width] = this.extent(stretch.begin_ns, stretch.end_ns);
      if (width <= 0) continue;
      this.box(format.partOfPath(stretch.kind), left, AXIS_HEIGHT + 2, Math.max(width - (width > 4 ? 1 : 0), 0.5), 19);
      this.text("#12161c", title(stretch), left + 4, AXIS_HEIGHT + 12, width - 6);
    }
  }

  // Deep in a trace the ticks count from the first, which stands in the corner with all its digits.
  private paintAxis(ticks: number[]): void {
    const { view } = this;
    const step = ticks.length > 1 ? ticks[1] - ticks[0] : 1;
    const origin = view.to / step > 1e4 ? (ticks[0] ?? 0) : 0;
    const quiet = this.colours.named("quiet");
    this.box("line", 0, AXIS_HEIGHT - 1, view.width, 1);
    if (origin > 0) this.text(quiet, `${format.instant(origin, step)} +`, 10, AXIS_HEIGHT / 2, GUTTER - 14);
    for (const tick of ticks.filter((each) => view.xOf(each) < view.width - 40))
      this.text(
        quiet,
        tick === origin ? "0" : format.instant(tick - origin, step),
        view.xOf(tick) + 4,
        AXIS_HEIGHT / 2,
        116,
      );
  }

  private paintBand({ from, to }: Range, colour: string, alpha: number): void {
    const [left, width] = this.extent(from, to);
    if (width < 0) return;
    this.pen.globalAlpha = alpha;
    this.box(colour, left, AXIS_HEIGHT, width, this.view.height);
    this.pen.globalAlpha = 1;
    for (const time of [from, to])
      this.box(colour, Math.round(this.view.xOf(time)) - 0.5, AXIS_HEIGHT - 5, 1, this.view.height);
    this.box(colour, left, AXIS_HEIGHT - 5, width, 2);
    const text = `  ${format.duration(to - from)}  `;
    this.tag(text, left + width / 2 - this.pen.measureText(text).width / 2 - 4, AXIS_HEIGHT - 20, colour, "card");
  }

  private paintOverlays({ exact }: Source): void {
    const { view } = this;
    const outside: [number, number][] = view.part
      ? [
          [-Infinity, view.part.from],
          [view.part.to, Infinity],
        ]
      : [];
    for (const [begin, end] of outside) {
      const [left, width] = this.extent(begin, end);
      if (width <= 0) continue;
      this.hatch(left, AXIS_HEIGHT, width, view.height);
      if (width > 110) this.tag("outside the slice", left + width / 2 - 50, view.top + 5, "card", "quiet");
    }
    for (const [begin, end] of exact ?? []) {
      const [left, width] = this.extent(begin, end);
      if (width >= 0) this.box("gain", left, 0, Math.max(width, 3), 4);
    }
    for (const mark of view.marks) this.paintBand(mark, "alarm", 0.05);
    if (view.stretch) this.paintBand(view.stretch, "accent", 0.1);
    const { slice } = view;
    if (!slice) return;
    for (const { role, slice: other } of view.info?.links ?? []) {
      const isWait = role === "awaited" || role === "awaiting";
      if (role === "ahead") continue;
      const [cause, effect] = role === "launch" || role === "awaited" ? [other, slice] : [slice, other];
      const isCall = view.lines.trackOf(effect.row)?.kind === "calls";
      this.paintOutline(other, isWait ? "alarm" : "text", 1);
      // A collective waits for its last member to begin.
      const isJoint =
        isWait && !isCall && view.lines.trackOf(cause.row)?.process !== view.lines.trackOf(effect.row)?.process;
      const [begin, end] = isJoint
        ? [cause.begin, cause.begin]
        : [isWait ? cause.end : cause.begin, isWait && isCall ? effect.end : effect.begin];
      this.paintArrow(cause, begin, effect, end, isWait ? "alarm" : "text");
    }
    this.paintOutline(slice, "text", 2);
  }

  private middleOf({ row }: Slice): number | null {
    const line = this.view.lines.lineOf(row);
    return line ? Math.max(this.view.yOf(line) + line.height / 2, line.isPinned ? 0 : this.view.top) : null;
  }

  private paintOutline(slice: Slice, colour: string, thickness: number): void {
    const line = this.view.lines.lineOf(slice.row);
    const [left, width] = this.extent(slice.begin, slice.end);
    if (line?.row !== slice.row || width < 0 || (!line.isPinned && this.view.yOf(line) < this.view.top - 2)) return;
    [this.pen.strokeStyle, this.pen.lineWidth] = [this.colours.named(colour), thickness];
    this.pen.strokeRect(left - 0.5, this.view.yOf(line) + 1.5, Math.max(width, 1) + 0.5, line.height - 1.5);
  }

  private paintArrow(cause: Slice, begin: number, effect: Slice, end: number, colour: string): void {
    const { pen, view } = this;
    const [y1, y2] = [this.middleOf(cause), this.middleOf(effect)];
    if (y1 === null || y2 === null) return;
    const [x1, x2] = [begin, end].map((time) => Math.max(-view.width, Math.min(view.xOf(time), 2 * view.width)));
    const bend = Math.max(24, Math.min(Math.abs(x2 - x1) / 2, 120));
    pen.strokeStyle = pen.fillStyle = this.colours.named(colour);
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.bezierCurveTo(x1 + bend, y1, x2 - bend, y2, x2 - 6, y2);
    pen.stroke();
    pen.beginPath();
    pen.arc(x1, y1, 2.5, 0, 2 * Math.PI);
    pen.moveTo(x2, y2);
    pen.lineTo(x2 - 8, y2 - 4);
    pen.lineTo(x2 - 8, y2 + 4);
    pen.fill();
  }
}
