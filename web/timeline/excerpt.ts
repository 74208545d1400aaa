// Events with all that is known of them, as src/page/timeline_json.cpp packs them in columns.

import * as format from "../format";
import { type EventInfo, type Frame, partition, type Role, type Slice } from "./data";

export interface ExcerptData {
  about_table: { facts: [string, string][]; frame: number; site: number }[];
  // The caller, file, line and function, and whether it is the user's.
  frames: [number, string | null, number | null, string | null, boolean][];
  rows: number[];
  // Each after the one before.
  begins: number[];
  abouts: number[];
  steps: number[];
  // In these three, how far away the other event is in the columns. 0 is none.
  launches: number[];
  awaited: number[];
  ahead: number[];
  gigaflops: number[];
  permille_of_peak: number[];
  // Only from a server.
  durations?: number[];
  labels?: number[];
}

const MOST_LINKS = 200;

export class Excerpt {
  private readonly begins: number[];

  constructor(private readonly data: ExcerptData) {
    let time = 0;
    this.begins = data.begins.map((step) => (time += step));
  }

  // Its events must be in order of time. -1 where it has none.
  indexOf({ row, begin }: Slice): number {
    for (let at = partition(this.begins, (each) => each < begin); this.begins[at] === begin; at++)
      if (this.data.rows[at] === row) return at;
    return -1;
  }

  // `complete` adds what the columns lack of a slice.
  info(at: number, complete: (slice: Slice) => Slice | null = (slice) => slice): EventInfo {
    const { data } = this;
    const others: [Role, number][] = [
      ["launch", at + data.launches[at]],
      ["awaited", at + data.awaited[at]],
      ["ahead", at + data.ahead[at]],
    ];
    for (let other = 0; other < data.rows.length && others.length < MOST_LINKS; other++) {
      if (other + data.launches[other] === at) others.push(["launched", other]);
      if (other + data.awaited[other] === at) others.push(["awaiting", other]);
    }
    const links = others.flatMap(([role, other]) => {
      const begin = this.begins[other];
      const end = begin + (data.durations?.[other] ?? 0);
      const slice = other !== at && complete({ row: data.rows[other], begin, end, label: data.labels?.[other] ?? 0 });
      return slice ? [{ role, slice }] : [];
    });
    const about = data.about_table[data.abouts[at]];
    const stack: Frame[] = [];
    let site: Frame | undefined;
    for (let id = about.frame; id !== 0; id = data.frames[id][0]) {
      const [, file, line, name, isUsers] = data.frames[id];
      stack.push({ file, line, text: format.place({ file, line, function: name }), isUsers });
      if (id === about.site) site = stack[stack.length - 1];
    }
    return {
      facts: about.facts,
      stack,
      site,
      step: data.steps[at],
      flopsPerSecond: 1e9 * data.gigaflops[at],
      shareOfPeak: data.permille_of_peak[at] / 1000,
      links,
    };
  }
}
