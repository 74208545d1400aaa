// Inside a dispatch: its waves on each compute unit over time, and its hottest lines.

import type { Inspection, PageData, WaveMap } from "./data";
import { html, section } from "./dom";
import * as format from "./format";
import { table } from "./table";

function heatMap({ units }: WaveMap, span: string): HTMLElement {
  const most = Math.max(1, ...units.map(({ tenths }) => Math.max(...tenths)));
  const canvas = html("canvas", {
    width: units[0].tenths.length,
    height: units.length,
    role: "img",
    "aria-label": "Waves on each compute unit over time",
  });
  const pen = canvas.getContext("2d");
  units.forEach(({ tenths }, row) =>
    tenths.forEach((value, column) => {
      if (!pen || value === 0) return;
      pen.fillStyle = `hsl(212 80% 55% / ${0.2 + (0.8 * value) / most})`;
      pen.fillRect(column, row, 1, 1);
    }),
  );
  canvas.style.height = `${Math.max(64, Math.min(16 * units.length, 264))}px`;
  const label = (text: string): HTMLElement => html("span", {}, text);
  return html(
    "div",
    { class: "heat" },
    html("div", { class: "units" }, label(units[0].name), units.length > 1 && label(units[units.length - 1].name)),
    canvas,
    html(
      "div",
      { class: "times" },
      label("0"),
      label(`full colour is ${format.quantity(most / 10, "")} waves at once`),
      label(span),
    ),
  );
}

function inspectionView(inspection: Inspection, map: WaveMap | undefined): HTMLElement {
  const { waves, lines } = inspection;
  const isInCycles = inspection.method === "hardware" && inspection.clock_mhz === null;
  const duration = (time: number): string => (isInCycles ? `${format.count(time)} cycles` : format.duration(time));
  const facts = [
    `Dispatch ${inspection.dispatch}, ${inspection.method}`,
    waves && `${format.count(waves.count)} waves`,
    waves && waves.tail_ns > 0 && `most of the device idles for the last ${duration(waves.tail_ns)}`,
    inspection.distorted && "the patches distort this picture",
  ];
  const hottest =
    lines &&
    lines.length > 0 &&
    table(lines, [
      { title: "Line", value: (line) => (line.file ? format.place({ ...line, function: null }) : "") },
      { title: "Instruction", value: (line) => line.assembly },
      { title: inspection.weight_unit, value: (line) => line.weight, show: format.count },
      { title: "Main stall", value: (line) => Object.keys(line.stalls)[0] },
    ]);
  return html(
    "div",
    { class: "card" },
    html("h3", {}, inspection.kernel),
    html("p", { class: "quiet" }, facts.filter(Boolean).join("; ")),
    waves && map && map.units.length > 0 && heatMap(map, duration(waves.span_ns)),
    hottest && hottest.element,
  );
}

export function wavesSection({ report, wave_maps, omitted }: PageData): HTMLElement | null {
  if (report.inspections.length === 0) return null;
  const views = report.inspections.map((each, index) =>
    inspectionView(
      each,
      wave_maps.find(({ inspection }) => inspection === index),
    ),
  );
  return section(
    "waves",
    "Inside kernels",
    omitted.inspections ? `The longest, of ${views.length + omitted.inspections}` : "",
    ...views,
  );
}
