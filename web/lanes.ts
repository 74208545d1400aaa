// The timeline's events, stacked into rows in which nothing overlaps.

import type { LaneData, TimelineData } from "./data";

export interface Item {
  begin: number;
  end: number;
  name: number;
  // Of a bin: how many events begin in it, and the share of its time that they fill.
  count?: number;
  busy?: number;
}

export interface Row {
  // Only a lane's first row has one, and a process's heading has no items.
  title: string;
  isHeading: boolean;
  items: Item[];
}

const MAX_DEPTH = 12;

function stack(lane: LaneData): Item[][] {
  const rows: Item[][] = [];
  for (let at = 0, begin = 0; at < lane.events.length; at += 3) {
    begin += lane.events[at];
    const item = { begin, end: begin + lane.events[at + 1], name: lane.events[at + 2] };
    const free = rows.find((row) => row[row.length - 1].end <= item.begin);
    if (free) free.push(item);
    else if (rows.length < MAX_DEPTH) rows.push([item]);
    else rows[MAX_DEPTH - 1].push(item);
  }
  return rows;
}

function binsOf(lane: LaneData, width: number): Item[] {
  const bins: Item[] = [];
  for (let at = 0, index = 0; at < lane.bins.length; at += 4) {
    index += lane.bins[at];
    bins.push({
      begin: index * width,
      end: (index + 1) * width,
      busy: lane.bins[at + 1] / 100,
      name: lane.bins[at + 2],
      count: lane.bins[at + 3],
    });
  }
  return bins;
}

export function rowsOf(timeline: TimelineData): Row[] {
  const rows: Row[] = [];
  timeline.lanes.forEach((lane, index) => {
    if (lane.group !== timeline.lanes[index - 1]?.group) rows.push({ title: lane.group, isHeading: true, items: [] });
    const stacked = [...stack(lane), binsOf(lane, timeline.bin_ns)].filter((items) => items.length > 0);
    stacked.forEach((items, depth) => rows.push({ title: depth === 0 ? lane.title : "", isHeading: false, items }));
  });
  return rows;
}

// The place of the first item that ends at `time` or later.
export function firstUntil(items: Item[], time: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
