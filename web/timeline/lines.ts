// The tracks from top to bottom, as they are folded and pinned.

import { isCurve, partition, rowOf, type Track } from "./data";

export const AXIS_HEIGHT = 28;
export const GUTTER = 184;

const KINDS = (
  "pauses faults unfinished steps phases gpu_steps gpu_phases gpu_modules gpu_operators stream collectives idle memory counter " +
  "ranges open_ranges stack frames modules operators calls telemetry"
).split(" ");
// The rows that a track shows until it is unfolded.
const FIRST_ROWS: Record<string, number> = { frames: 0, stack: 4, open_ranges: 2, unfinished: 2, operators: 3 };
const USUAL_FIRST_ROWS = 5;
const MOST_OPEN_GROUPS = 2;
const HEIGHTS = { group: 24, strip: 8, owner: 22 };

export interface Line {
  // A strip has the collectives of a folded group.
  kind: "group" | "strip" | "owner" | "row";
  // From the top of the pinned lines, or of the others.
  y: number;
  height: number;
  isPinned: boolean;
  title: string;
  note: string;
  // A heading has that of its first row. A folded group shows its busiest stream.
  track: Track;
  depth: number;
  // -1 where it shows none.
  row: number;
  // What a click on its title folds or unfolds.
  fold: string | null;
  isFolded: boolean;
}

const groupKey = (track: Track): string => (track.kind === "telemetry" ? `host:${track.host}` : `p${track.process}`);
const ownerKey = (track: Track): string => `${groupKey(track)}:${track.owner.split(":")[0]}`;
const { compare: byWords } = new Intl.Collator("en", { numeric: true });

function groupBy(tracks: Track[], keyOf: (track: Track) => string): Track[][] {
  const groups = new Map<string, Track[]>();
  for (const track of tracks) {
    if (!groups.get(keyOf(track))?.push(track)) groups.set(keyOf(track), [track]);
  }
  return [...groups.values()];
}

// The process's own, then its devices, then its threads: the main one, and the busiest first.
function inOrder(tracks: Track[]): Track[][] {
  const section = ([{ owner, kind }]: Track[]): number =>
    !owner ? 0 : KINDS.indexOf(kind) < KINDS.indexOf("ranges") ? 1 : 2;
  const calls = (own: Track[]): number =>
    own[0].owner.split(":")[0] === `Thread ${own[0].pid}`
      ? 2 ** 53
      : (own.find(({ kind }) => kind === "calls")?.count ?? 0);
  tracks.sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || byWords(a.title, b.title));
  return groupBy(tracks, ownerKey).sort(
    (a, b) => section(a) - section(b) || calls(b) - calls(a) || byWords(a[0].owner, b[0].owner),
  );
}

export class Lines {
  pinned: Line[] = [];
  scrolled: Line[] = [];
  // Those that are not as they are at first.
  toggled = new Set<string>();
  pins = new Set<string>();
  private readonly groups: Track[][][];
  private readonly byRow = new Map<number, Track>();
  private shown = new Map<number | string, Line>();

  constructor(readonly tracks: Track[]) {
    const place = ({ kind, rank }: Track): number => (kind === "telemetry" ? 2 ** 34 : (rank ?? 2 ** 33));
    const hasWork = (own: Track[]): number => Number(own.some(({ kind }) => kind === "stream"));
    this.groups = groupBy(tracks, groupKey)
      .sort(
        (a, b) =>
          place(a[0]) - place(b[0]) || hasWork(b) - hasWork(a) || byWords(a[0].host, b[0].host) || a[0].pid - b[0].pid,
      )
      .map(inOrder);
    for (const track of tracks)
      for (let depth = 0; depth < track.rows; depth++) this.byRow.set(rowOf(track, depth), track);
    this.arrange();
  }

  get pinnedHeight(): number {
    return Lines.heightOf(this.pinned);
  }

  get height(): number {
    return Lines.heightOf(this.scrolled);
  }

  private static heightOf(lines: Line[]): number {
    const last = lines[lines.length - 1];
    return last ? last.y + last.height : 0;
  }

  trackOf(row: number): Track | undefined {
    return this.byRow.get(row);
  }

  // Where its row is folded away, the line that stands for it.
  lineOf(row: number): Line | undefined {
    const track = this.byRow.get(row);
    return (
      track &&
      (this.shown.get(row) ??
        this.shown.get(track.key) ??
        this.shown.get(ownerKey(track)) ??
        this.shown.get(groupKey(track)))
    );
  }

  headingOf(track: Track): Line | undefined {
    return this.shown.get(groupKey(track));
  }

  between(top: number, bottom: number): Line[] {
    const { scrolled } = this;
    return scrolled.slice(
      partition(scrolled, ({ y, height }) => y + height <= top),
      partition(scrolled, ({ y }) => y < bottom),
    );
  }

  toggle(fold: string): void {
    if (!this.toggled.delete(fold)) this.toggled.add(fold);
    this.arrange();
  }

  foldGroups(isFolded: boolean): void {
    for (const line of this.scrolled) {
      if (line.kind === "group" && line.fold && line.isFolded !== isFolded && !this.toggled.delete(line.fold))
        this.toggled.add(line.fold);
    }
    this.arrange();
  }

  // Unfolds what hides it.
  reveal(row: number): void {
    const track = this.byRow.get(row);
    if (!track || this.shown.get(row)?.kind === "row") return;
    for (const fold of [groupKey(track), ownerKey(track)]) if (this.shown.get(fold)?.isFolded) this.toggle(fold);
    if (!this.shown.has(row)) this.toggle(track.key);
  }

  arrange(): void {
    [this.pinned, this.scrolled, this.shown] = [[], [], new Map()];
    const processes = this.groups.filter(([[track]]) => track.kind !== "telemetry").length;
    this.groups.forEach((owners) => {
      const [[first]] = owners;
      const isCrowded = first.kind === "telemetry" ? this.groups.length - processes > 1 : processes > MOST_OPEN_GROUPS;
      const isFolded = isCrowded !== this.toggled.has(groupKey(first));
      const [busiest] = owners
        .flat()
        .filter(({ kind }) => kind === "stream")
        .sort((a, b) => b.count - a.count);
      const heading = this.add("group", busiest ?? first, first.group, first.host, groupKey(first), isFolded);
      if (isFolded && busiest) heading.row = busiest.first_row;
      const collectives = isFolded && owners.flat().find(({ kind }) => kind === "collectives");
      if (collectives) this.add("strip", collectives, "", "", null, true).row = collectives.first_row;
      for (const tracks of owners) {
        const isHidden = this.toggled.has(ownerKey(tracks[0]));
        if (tracks[0].owner && !isFolded)
          this.add("owner", tracks[0], tracks[0].owner, "", ownerKey(tracks[0]), isHidden);
        for (const track of tracks)
          if (this.pins.has(track.key) || !(isFolded || isHidden)) this.addTrack(track, processes > 1);
      }
    });
  }

  private addTrack(track: Track, isOneOfMany: boolean): void {
    const first = FIRST_ROWS[track.kind] ?? USUAL_FIRST_ROWS;
    const isFolded = track.rows > first && !this.toggled.has(track.key);
    const isPinned = this.pins.has(track.key);
    for (let depth = 0; depth < (isFolded ? Math.max(first, 1) : track.rows); depth++) {
      const title =
        depth > 0 ? "" : (isPinned && isOneOfMany ? `${track.group}: ` : "") + track.title.replace(/_/g, " ");
      const note = depth === 0 && isFolded ? `+${track.rows - first}` : "";
      const line = this.add("row", track, title, note, depth === 0 && track.rows > first ? track.key : null, isFolded);
      this.shown.set(track.key, line);
      if (isFolded && first === 0) return;
      [line.depth, line.row] = [depth, rowOf(track, depth)];
      this.shown.set(line.row, line);
    }
  }

  private add(
    kind: Line["kind"],
    track: Track,
    title: string,
    note: string,
    fold: string | null,
    isFolded: boolean,
  ): Line {
    const isPinned = kind === "row" && this.pins.has(track.key);
    const lines = isPinned ? this.pinned : this.scrolled;
    const isTall = ["stream", "collectives"].includes(track.kind);
    const height = kind !== "row" ? HEIGHTS[kind] : isCurve(track) ? 38 : isTall ? 24 : 19;
    const line = {
      kind,
      y: Lines.heightOf(lines),
      height,
      isPinned,
      title,
      note,
      track,
      depth: 0,
      row: -1,
      fold,
      isFolded,
    };
    lines.push(line);
    if (fold && kind !== "row") this.shown.set(fold, line);
    return line;
  }
}
