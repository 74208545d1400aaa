// Numbers and places, spelled as the terminal's page spells them.

import type { Place, Site, Who } from "./data";

function scaled(value: number, step: number, units: string[]): string {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const size = Math.abs(value);
  const digits = size >= 99.95 || (unit === 0 && Number.isInteger(value)) ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(digits)} ${units[unit]}`.trim();
}

export const duration = (ns: number): string => scaled(Math.round(ns), 1000, ["ns", "µs", "ms", "s"]);
// With as many digits as tell it from a time that is `step` away.
export function instant(ns: number, step: number): string {
  const [scale, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : ns >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  const digits = Math.max(0, Math.ceil(Math.log10(scale / Math.max(step, 1)) - 1e-6));
  const [whole, part = ""] = (ns / scale).toFixed(digits).split(".");
  return `${whole}${part && "."}${part.replace(/(\d{3})(?=\d)/g, "$1\u202f")} ${unit}`;
}

export const exact = (ns: number): string => instant(ns, 1);
export const bytes = (value: number): string => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const count = (value: number): string => value.toLocaleString("en-US");
export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
export const who = (each: Who): string => (each.rank === null ? `process ${each.pid}` : `rank ${each.rank}`);

const SYMBOLS = new Map([
  ["watts", "W"],
  ["joules", "J"],
  ["joules_per_second", "W"],
  ["hertz", "Hz"],
  ["celsius", "°C"],
  ["bytes_per_second", "B/s"],
  ["bytes/s", "B/s"],
]);

export function quantity(value: number, unit: string): string {
  if (unit === "bytes") return bytes(value);
  if (unit === "ratio" || unit === "seconds_per_second") return percent(value);
  if (unit === "%" || unit === "percent") return percent(value / 100);
  return scaled(
    value,
    1000,
    ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + (SYMBOLS.get(unit) ?? unit)),
  );
}

export function place(at: Place): string {
  const file = (at.file ?? "").replace(/.*-packages\//, "") + (at.line === null ? "" : `:${at.line}`);
  return [file, at.function].filter(Boolean).join(" in ");
}

export function site(at: Site): string {
  return place(at) || [at.operator, at.ranges && `range ${at.ranges}`].filter(Boolean).join(" in ");
}

// Round values, about `wanted` of them.
export function ticks(from: number, to: number, wanted: number): number[] {
  const rough = (to - from) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= rough) ?? 10);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 || 0 }, (_, index) => (first + index) * step);
}

const PARTS_OF_PATH: Record<string, string | undefined> = {
  kernel: "compute",
  collective: "exposed_communication",
  copy: "exposed_copies",
  host: "host_busy",
  launch: "late_launch",
};

// The part of a breakdown whose colour a stretch of the critical path has.
export const partOfPath = (kind: string): string => PARTS_OF_PATH[kind] ?? kind;
