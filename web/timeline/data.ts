// What src/page/timeline_json.cpp writes, and what the timeline asks of a server or of a file.
// Times are nanoseconds since the start of the trace.

export const TILE_COLUMNS = 256;

export interface Track {
  key: string;
  kind: string;
  process: number;
  pid: number;
  rank: number | null;
  group: string;
  host: string;
  // Its device or thread.
  owner: string;
  title: string;
  unit: string;
  first_row: number;
  rows: number;
  count: number;
}

// Two indexes share the numbers, so a track has every second one.
export const rowOf = (track: Track, depth: number): number => track.first_row + 2 * depth;
export const isCurve = ({ kind }: Track): boolean => ["memory", "counter", "telemetry"].includes(kind);

export interface Layout {
  begin_ns: number;
  end_ns: number;
  tracks: Track[];
}

export interface Label {
  kind: string;
  name: string;
  brief: string;
  // A frame's file, a module's class, an operator's inputs, or the key of a cause of idling.
  note: string;
  line: number | null;
  parent: number;
}

export type LabelData = [number, string, string, string, string, number | null, number, number?];

export function addLabels(labels: Map<number, Label>, list: LabelData[]): void {
  for (const [id, kind, name, brief, note, line, parent] of list)
    labels.set(id, { kind, name, brief: brief || name, note, line, parent });
}

export interface Slice {
  row: number;
  begin: number;
  end: number;
  label: number;
}

// One slice, or several that begin in one column. The label is then the longest's. A curve has a value there.
export interface Run {
  begin: number;
  end: number;
  label: number;
  count: number;
  busy: number;
}

export function runsOf(numbers: number[]): Run[] {
  const runs: Run[] = [];
  for (let at = 0, begin = 0; at < numbers.length; at += 5) {
    begin += numbers[at];
    const [ns, count] = [numbers[at + 1], numbers[at + 3]];
    runs.push({ begin, end: begin + ns, label: numbers[at + 2], count, busy: count > 1 ? numbers[at + 4] : ns });
  }
  return runs;
}

// The place of the first that is not before, where all that are come first.
export function partition<Item>(items: Item[], isBefore: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

export interface Found {
  count: number;
  name_count: number;
  // The count and a label of each name, the commonest first.
  names: [number, number][];
  hit: Slice | null;
}

export interface Frame {
  file: string | null;
  line: number | null;
  text: string;
  isUsers: boolean;
}

export type Role = "launch" | "launched" | "awaited" | "awaiting" | "ahead";

export interface EventInfo {
  facts: [string, string][];
  // The innermost first.
  stack: Frame[];
  site: Frame | undefined;
  step: number;
  flopsPerSecond: number;
  shareOfPeak: number;
  links: { role: Role; slice: Slice }[];
}

export interface Stretch {
  parts: Record<string, number>;
  work: { name: string; brief: string; count: number; ns: number }[];
  omitted: number;
  idle: { part: string; place: string; ns: number }[];
}

export interface SourceText {
  path: string;
  first: number;
  lines: string[];
}

// A string says why there is no answer.
export interface Source {
  readonly layout: Layout;
  // It has all that its answers have named.
  readonly labels: Map<number, Label>;
  // Where it has every slice. Null for everywhere.
  readonly exact: [number, number][] | null;
  // Each row's tiles, which have columns of 2 ** level. Null where the source is out of date.
  tiles(rows: number[], level: number, tiles: number[]): Promise<Run[][] | null>;
  // The last that begins before that time, and the first that does not.
  around(row: number, time: number): Promise<(Slice | null)[]>;
  // Its hit is the first at that time from that row on, or later. Backward, it is the last before that.
  search(words: string, time: number, row: number, isBackward: boolean): Promise<Found | null>;
  event(slice: Slice): Promise<EventInfo | string>;
  stretch(from: number, to: number, process: number | null): Promise<Stretch | string>;
  sourceText(file: string, line: number): Promise<SourceText | string>;
}

// Case does not matter, and `*` and `#` stand for anything. src/timeline/search.cpp has the same rule.
export function matcher(words: string): (label: Label) => boolean {
  const fragments = words.toLowerCase().split(/[*#]/);
  const hasInOrder = (name: string): boolean => {
    const text = name.toLowerCase();
    let at = 0;
    return fragments.every((fragment) => {
      const found = text.indexOf(fragment, at);
      at = found + fragment.length;
      return found >= 0;
    });
  };
  const known = new Map<Label, boolean>();
  return (label) => {
    if (!known.has(label)) known.set(label, hasInOrder(label.name) || hasInOrder(label.brief));
    return known.get(label) === true;
  };
}
