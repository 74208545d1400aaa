// What one timeline shows, and its form in the URL.

import * as address from "../address";
import type { PathStretch } from "../data";
import { type EventInfo, type Label, rowOf, type Slice, type Source } from "./data";
import { AXIS_HEIGHT, GUTTER, type Line, Lines } from "./lines";

const LEAST_NS = 10;

export interface Range {
  from: number;
  to: number;
}

export interface Selection extends Range {
  // Null for all.
  process: number | null;
}

export class View {
  from = 0;
  to = 1;
  scroll = 0;
  // Of the canvas.
  width = 1000;
  height = 400;
  lines = new Lines([]);
  whole: Range = { from: 0, to: 1 };
  slice: Slice | null = null;
  info: EventInfo | null = null;
  stretch: Selection | null = null;
  marks: Range[] = [];
  words = "";
  matches: ((label: Label) => boolean) | null = null;
  path: PathStretch[] = [];
  isPathLit = false;
  // What --from and --to chose.
  part: Range | null = null;

  // `prefix` keeps its keys apart from another timeline's.
  constructor(private readonly prefix: string) {}

  get nsPerPixel(): number {
    return (this.to - this.from) / Math.max(this.width - GUTTER, 1);
  }

  get pathHeight(): number {
    return this.isPathLit && this.path.length > 0 ? 24 : 0;
  }

  // Where the lines that scroll begin.
  get top(): number {
    return AXIS_HEIGHT + this.pathHeight + this.lines.pinnedHeight;
  }

  get selected(): Range | null {
    return this.slice ? { from: this.slice.begin, to: this.slice.end } : this.stretch;
  }

  xOf(time: number): number {
    return GUTTER + (time - this.from) / this.nsPerPixel;
  }

  timeAt(x: number): number {
    return this.from + (x - GUTTER) * this.nsPerPixel;
  }

  yOf(line: Line): number {
    return line.y + (line.isPinned ? AXIS_HEIGHT + this.pathHeight : this.top - this.scroll);
  }

  visibleLines(margin = 0): Line[] {
    const bottom = this.scroll + this.height - this.top;
    return [...this.lines.between(this.scroll - margin, bottom + margin), ...this.lines.pinned];
  }

  lineAt(y: number): Line | undefined {
    const isAt = (line: Line): boolean =>
      line.isPinned === y < this.top && y >= this.yOf(line) && y < this.yOf(line) + line.height;
    return this.visibleLines().find(isAt);
  }

  show(from: number, ns: number): void {
    const margin = (this.whole.to - this.whole.from) / 100;
    const [least, most] = [this.whole.from - margin, this.whole.to + margin];
    ns = Math.max(Math.min(ns, most - least), LEAST_NS);
    this.from = Math.max(least, Math.min(from, most - ns));
    this.to = this.from + ns;
    // As the URL has them.
    if (ns > 10_000) [this.from, this.to] = [Math.round(this.from), Math.round(this.to)];
  }

  showAll(): void {
    this.show(-Infinity, Infinity);
  }

  get showsAll(): boolean {
    return this.from <= this.whole.from && this.to >= this.whole.to;
  }

  // It gets that share of the width.
  frame({ from, to }: Range, share: number): void {
    const ns = Math.max((to - from) / share, to > from ? LEAST_NS : 10_000);
    this.show((from + to - ns) / 2, ns);
  }

  zoom(factor: number, around: number): void {
    factor = Math.max(factor, LEAST_NS / (this.to - this.from));
    this.show(around - (around - this.from) * factor, (this.to - this.from) * factor);
  }

  // Rows have other numbers in each reading, so a slice goes by its track.
  save(): void {
    const track = this.slice && this.lines.trackOf(this.slice.row);
    const values = {
      time: this.showsAll ? null : `${Math.round(this.from)},${Math.round(this.to)}`,
      y: this.scroll >= 1 ? String(Math.round(this.scroll)) : null,
      slice:
        this.slice && track ? [track.key, (this.slice.row - track.first_row) / 2, this.slice.begin].join("~") : null,
      stretch: this.stretch && [this.stretch.from, this.stretch.to, this.stretch.process ?? ""].join(),
      marks: this.marks.flatMap(({ from, to }) => [from, to]).join(),
      folds: [...this.lines.toggled].join("~"),
      pins: [...this.lines.pins].join("~"),
      find: this.words,
      path: this.isPathLit ? "lit" : null,
    };
    address.set(Object.fromEntries(Object.entries(values).map(([key, value]) => [this.prefix + key, value])));
  }

  // Gives the row and begin of the slice that was selected.
  load(source: Source): [number, number] | null {
    const text = (key: string): string => address.get(this.prefix + key) ?? "";
    const words = (key: string): string[] => text(key).split("~").filter(Boolean);
    const times = (key: string): number[] => text(key).split(",").filter(Boolean).map(Number).filter(Number.isFinite);
    const { begin_ns, end_ns, tracks } = source.layout;
    this.whole = { from: begin_ns, to: Math.max(end_ns, begin_ns + LEAST_NS) };
    if (this.lines.tracks !== tracks) this.lines = new Lines(tracks);
    [this.lines.toggled, this.lines.pins] = [new Set(words("folds")), new Set(words("pins"))];
    this.lines.arrange();
    const [from, to] = times("time");
    if (to > from) this.show(from, to - from);
    else this.showAll();
    this.scroll = times("y")[0] ?? 0;
    const stretch = times("stretch").map(Math.round);
    this.stretch =
      stretch[1] > stretch[0] && stretch[0] >= 0
        ? { from: stretch[0], to: stretch[1], process: stretch[2] ?? null }
        : null;
    this.marks = times("marks").flatMap((time, at, all) => (at % 2 === 1 ? [{ from: all[at - 1], to: time }] : []));
    [this.words, this.isPathLit, this.slice, this.info] = [text("find"), text("path") !== "", null, null];
    const [key, depth, begin] = words("slice");
    const track = tracks.find((each) => each.key === key);
    return track && /^\d+ \d{1,16}$/.test(`${depth} ${begin}`) && Number(depth) < track.rows
      ? [rowOf(track, Number(depth)), Number(begin)]
      : null;
  }
}
