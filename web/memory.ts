// What was live at the peak of device memory, and what grows.

import type { MemoryPeak, PageData } from "./data";
import { html, section } from "./dom";
import * as format from "./format";
import { memoryCharts } from "./memory_chart";
import { table } from "./table";

function shares(title: string, rows: [string, number][], peak: MemoryPeak): HTMLElement | false {
  const shown = rows.filter(([, bytes]) => bytes > 0);
  return (
    shown.length > 0 &&
    table(shown, [
      { title, value: ([name]) => name },
      { title: "Bytes", value: ([, bytes]) => bytes, show: format.bytes },
      { title: "Share", value: ([, bytes]) => bytes / peak.bytes, show: format.percent },
    ]).element
  );
}

function peakView(peak: MemoryPeak): HTMLElement {
  const reserved = peak.reserved_bytes === null ? "" : `, of up to ${format.bytes(peak.reserved_bytes)} reserved`;
  const lines = peak.holders.map((each): [string, number] => [format.site(each) || "(no stack)", each.bytes]);
  const modules = peak.modules.map(({ path, bytes }): [string, number] => [path, bytes]);
  const phases = peak.phases.map(({ name, bytes }): [string, number] => [name, bytes]);
  return html(
    "div",
    { class: "card" },
    html("h3", {}, `${format.who(peak)}: ${format.bytes(peak.bytes)} at the peak${reserved}`),
    shares("Allocated at", [...lines, ["(before the trace began)", peak.held_before_bytes]], peak),
    shares("Module", modules, peak),
    phases.length > 1 && shares("Phase", phases, peak),
    peak.growth.length > 0 &&
      table(peak.growth, [
        { title: "Grows from step to step", value: (line) => format.site(line) || "(no stack)" },
        { title: "A step", value: (line) => line.bytes_per_step, show: format.bytes },
        { title: "In all", value: (line) => line.bytes, show: format.bytes },
      ]).element,
  );
}

// Ranks are mostly alike, and the tables have the lines of them all.
export function memorySection({ report, memory_charts }: PageData): HTMLElement | null {
  const [highest] = report.peak_memory;
  if (!highest) return null;
  return section(
    "memory",
    "Memory",
    "Of the process and device with the highest peak",
    memory_charts.length > 0 && memoryCharts(memory_charts, highest),
    peakView(highest),
  );
}
