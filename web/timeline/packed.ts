// The timeline of a page in one file, as src/page/packed_timeline.cpp packs it.

import {
  addLabels,
  type EventInfo,
  type Found,
  isCurve,
  type Label,
  type LabelData,
  type Layout,
  matcher,
  partition,
  rowOf,
  type Run,
  runsOf,
  type Slice,
  type Source,
  type Stretch,
  TILE_COLUMNS,
  type Track,
} from "./data";
import { Excerpt, type ExcerptData } from "./excerpt";

interface PackedData {
  layout: Layout;
  rows: Record<string, number[]>;
  labels: LabelData[];
  is_whole: boolean;
  exact: [number, number][];
  // Fours: the row, begin, duration and label of a slice whose label no run has.
  rare: number[];
  excerpts: ExcerptData[];
}

const ONLY_SUMMARY = "This file has only a summary here. `gputap view` shows every event of a trace of any size.";
// Where several are under way, the device's time is the first's.
const PARTS = { kernel: "compute", communication: "exposed_communication", copy: "exposed_copies" };

const sliceOf = (row: number, { begin, end, label }: Run): Slice => ({ row, begin, end, label });

function unionNs(runs: { begin: number; end: number }[]): number {
  let [ns, reach] = [0, 0];
  for (const { begin, end } of runs.sort((a, b) => a.begin - b.begin)) {
    ns += Math.max(0, end - Math.max(begin, reach));
    reach = Math.max(reach, end);
  }
  return ns;
}

export class PackedSource implements Source {
  readonly layout: Layout;
  readonly labels = new Map<number, Label>();
  readonly exact: [number, number][] | null;
  private readonly decoded = new Map<number, Run[]>();
  private readonly tracks = new Map<number, Track>();
  private readonly excerpts: Excerpt[];
  private readonly rare: Slice[] = [];

  static async unpack(base64: string): Promise<PackedSource> {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new PackedSource((await new Response(stream).json()) as PackedData);
  }

  private constructor(private readonly data: PackedData) {
    this.layout = data.layout;
    this.exact = data.is_whole ? null : data.exact;
    this.excerpts = data.excerpts.map((each) => new Excerpt(each));
    addLabels(this.labels, data.labels);
    for (const track of data.layout.tracks)
      for (let depth = 0; depth < track.rows; depth++) this.tracks.set(rowOf(track, depth), track);
    for (let at = 0; at < data.rare.length; at += 4) {
      const [row, begin, ns, label] = data.rare.slice(at, at + 4);
      this.rare.push({ row, begin, end: begin + ns, label });
    }
  }

  async tiles(rows: number[], level: number, tiles: number[]): Promise<Run[][]> {
    return rows.flatMap((row) => tiles.map((tile) => this.tile(row, 2 ** level, tile)));
  }

  async around(row: number, time: number): Promise<(Slice | null)[]> {
    const runs = this.runs(row);
    const at = partition(runs, ({ begin }) => begin < time);
    const rare = this.rare.find((slice) => slice.row === row && slice.begin === time);
    const [before, from] = [runs[at - 1], runs[at]].map((run) => (run?.count === 1 ? sliceOf(row, run) : null));
    return [before, rare ?? from];
  }

  async search(words: string, time: number, row: number, isBackward: boolean): Promise<Found> {
    const matches = matcher(words);
    const wanted = new Set<number>();
    const names = new Map<string, [number, number]>();
    for (const [id, , name, , , , , count = 0] of this.data.labels) {
      const label = this.labels.get(id);
      if (count === 0 || !label || !matches(label)) continue;
      wanted.add(id);
      names.set(name, [count + (names.get(name)?.[0] ?? 0), id]);
    }
    const isAhead = (each: Slice): boolean => each.begin >= time + Number(each.row < row) !== isBackward;
    const hits = this.rare.filter((slice) => wanted.has(slice.label) && isAhead(slice));
    for (const [each, track] of wanted.size > 0 ? this.tracks : []) {
      if (isCurve(track) || track.kind === "collectives") continue;
      const runs = this.runs(each);
      const step = isBackward ? -1 : 1;
      let at = partition(runs, ({ begin }) => begin < time + Number(each < row)) - Number(isBackward);
      while (runs[at] && !(runs[at].count === 1 && wanted.has(runs[at].label))) at += step;
      if (runs[at]) hits.push(sliceOf(each, runs[at]));
    }
    hits.sort((a, b) => a.begin - b.begin || a.row - b.row);
    const listed = [...names.values()].sort((a, b) => b[0] - a[0]);
    return {
      count: listed.reduce((sum, [count]) => sum + count, 0),
      name_count: listed.length,
      names: listed.slice(0, 50),
      hit: (isBackward ? hits.pop() : hits.shift()) ?? null,
    };
  }

  async event(slice: Slice): Promise<EventInfo | string> {
    const track = this.tracks.get(slice.row);
    // A collective is its kernel.
    const rows = [...this.tracks].filter(([row, { kind, process }]) =>
      track?.kind === "collectives" ? kind === "stream" && process === track.process : row === slice.row,
    );
    const complete = ({ row, begin }: Slice): Slice | null => {
      const runs = this.runs(row);
      const run = runs[partition(runs, (each) => each.begin < begin)];
      return run?.begin === begin && run.count === 1 ? sliceOf(row, run) : null;
    };
    for (const excerpt of this.excerpts) {
      const at = rows.map(([row]) => excerpt.indexOf({ ...slice, row })).find((each) => each >= 0);
      if (at !== undefined) return excerpt.info(at, complete);
    }
    return this.exact ? ONLY_SUMMARY : "";
  }

  async stretch(from: number, to: number, process: number | null): Promise<Stretch | string> {
    const parts: Record<string, number> = {};
    const work = new Map<number, Stretch["work"][number]>();
    const idle = new Map<string, Stretch["idle"][number]>();
    const devices = new Map<string, { runs: (Run & { kind: string })[]; first: number; last: number }>();
    for (const [row, track] of this.tracks) {
      if (!["stream", "idle"].includes(track.kind) || (process ?? track.process) !== track.process) continue;
      const all = this.runs(row);
      const device = devices.get(track.process + track.owner) ?? { runs: [], first: Infinity, last: 0 };
      devices.set(track.process + track.owner, device);
      device.first = Math.min(device.first, all[0]?.begin ?? Infinity);
      device.last = Math.max(device.last, all[all.length - 1]?.end ?? 0);
      for (const run of all.slice(partition(all, ({ begin, end }) => end <= from && begin < from))) {
        const label = this.labels.get(run.label);
        if (run.begin >= to || !label) break;
        if (run.count > 1) return ONLY_SUMMARY;
        const [begin, end] = [Math.max(run.begin, from), Math.min(run.end, to)];
        if (track.kind === "idle") {
          const place = label.brief.split("  ")[1] ?? "";
          const ns = (idle.get(label.brief)?.ns ?? 0) + end - begin;
          idle.set(label.brief, { part: label.note, place, ns });
          parts[label.note] = (parts[label.note] ?? 0) + end - begin;
        } else if (label.kind in PARTS) {
          const { count = 0, ns = 0 } = work.get(run.label) ?? {};
          work.set(run.label, { name: label.name, brief: label.brief, count: count + 1, ns: ns + end - begin });
          device.runs.push({ ...run, begin, end, kind: label.kind });
        }
      }
    }
    let rest = -Object.values(parts).reduce((sum, ns) => sum + ns, 0);
    for (const { runs, first, last } of devices.values()) {
      let covered = 0;
      Object.values(PARTS).forEach((part, level) => {
        const ns = unionNs(runs.filter(({ kind }) => Object.keys(PARTS).indexOf(kind) <= level));
        parts[part] = (parts[part] ?? 0) + ns - covered;
        covered = ns;
      });
      rest += Math.max(0, Math.min(last, to) - Math.max(first, from)) - covered;
    }
    const greatest = <Row extends { ns: number }>(rows: Iterable<Row>): Row[] => [...rows].sort((a, b) => b.ns - a.ns);
    return {
      parts: { ...parts, short_gaps: rest },
      work: greatest(work.values()),
      omitted: 0,
      idle: greatest(idle.values()),
    };
  }

  async sourceText(): Promise<string> {
    return "";
  }

  private runs(row: number): Run[] {
    const runs = this.decoded.get(row) ?? runsOf(this.data.rows[row] ?? []);
    this.decoded.set(row, runs);
    return runs;
  }

  // As the server's RowReader::draw.
  private tile(row: number, columnNs: number, tile: number): Run[] {
    const runs = this.runs(row);
    const track = this.tracks.get(row);
    const weightOf = (run: Run): number => (track && isCurve(track) ? run.label : run.busy / run.count);
    const [from, to] = [tile, tile + 1].map((each) => each * TILE_COLUMNS * columnNs);
    const first = partition(runs, ({ begin }) => begin < from);
    const earlier = runs[first - 1];
    const drawn = earlier && earlier.end > from && earlier.end - earlier.begin >= columnNs ? [earlier] : [];
    let [column, weight] = [-1, 0];
    for (let at = first; at < runs.length && runs[at].begin < to; at++) {
      const run = runs[at];
      const [own, isLong] = [Math.floor(run.begin / columnNs), run.end - run.begin >= columnNs];
      if (isLong || own !== column) {
        drawn.push({ ...run });
        [column, weight] = [isLong ? -1 : own, weightOf(run)];
        continue;
      }
      const last = drawn[drawn.length - 1];
      [last.end, last.count, last.busy] = [run.end, last.count + run.count, last.busy + run.busy];
      if (weightOf(run) > weight) [last.label, weight] = [run.label, weightOf(run)];
    }
    return drawn;
  }
}
