import type { PageData } from "./data";
import { html, section, svg } from "./dom";
import * as format from "./format";
import { table } from "./table";

const [WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN] = [640, 340, 92, 42, 22];
const MAX_KERNELS = 30;

// From the power of ten below the least to that above the greatest.
function logAxis(values: number[], from: number, to: number): { at: (value: number) => number; ticks: number[] } {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.2);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.2);
  return {
    at: (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
    ticks: Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index)),
  };
}

export function rooflineSection({ report }: PageData): HTMLElement | null {
  const kernels = report.kernels
    .map(({ name, counters = {} }) => ({
      name,
      intensity: counters.flops_per_byte ?? 0,
      rate: counters.flops_per_second ?? 0,
      peak: counters.flops_peak_per_second ?? 0,
      bandwidth: counters.dram_peak_bytes_per_second ?? 0,
    }))
    .filter(({ intensity, rate, peak, bandwidth }) => Math.min(intensity, rate, peak, bandwidth) > 0)
    .slice(0, MAX_KERNELS)
    .map((kernel, index) => ({ ...kernel, number: index + 1 }));
  if (kernels.length === 0) return null;
  const peak = Math.max(...kernels.map((kernel) => kernel.peak));
  const bandwidth = Math.max(...kernels.map((kernel) => kernel.bandwidth));
  const x = logAxis([peak / bandwidth, ...kernels.map(({ intensity }) => intensity)], LEFT, WIDTH - MARGIN);
  const y = logAxis([peak, bandwidth * x.ticks[0], ...kernels.map(({ rate }) => rate)], HEIGHT - BOTTOM, MARGIN);
  const roof = [x.ticks[0], peak / bandwidth, x.ticks[x.ticks.length - 1]].map(
    (each) => `${x.at(each)},${y.at(Math.min(peak, each * bandwidth))}`,
  );
  const rate = (value: number): string => format.quantity(value, "FLOP/s");
  const chart = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Roofline" },
    ...x.ticks.flatMap((tick) => [
      svg("line", { x1: x.at(tick), x2: x.at(tick), y1: MARGIN, y2: HEIGHT - BOTTOM }),
      svg(
        "text",
        { x: x.at(tick), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" },
        String(Number(tick.toPrecision(1))),
      ),
    ]),
    ...y.ticks.flatMap((tick) => [
      svg("line", { x1: LEFT, x2: WIDTH - MARGIN, y1: y.at(tick), y2: y.at(tick) }),
      svg("text", { x: LEFT - 6, y: y.at(tick) + 4, "text-anchor": "end" }, rate(tick).replace(/\.0+ /, " ")),
    ]),
    svg(
      "text",
      { x: (LEFT + WIDTH) / 2, y: HEIGHT - 4, "text-anchor": "middle" },
      "FLOP for each byte of memory traffic",
    ),
    svg("polyline", { class: "roof", points: roof.join(" ") }),
    svg(
      "text",
      { x: WIDTH - MARGIN - 4, y: y.at(peak) - 14, "text-anchor": "end" },
      `${rate(peak)}, ${format.quantity(bandwidth, "bytes/s")}`,
    ),
    ...kernels.map((kernel) =>
      svg(
        "g",
        { class: "point", transform: `translate(${x.at(kernel.intensity)} ${y.at(kernel.rate)})` },
        svg("title", {}, kernel.name),
        svg("circle", { r: 9 }),
        svg("text", { y: 4, "text-anchor": "middle" }, String(kernel.number)),
      ),
    ),
  );
  const list = table(kernels, [
    { title: "No.", value: ({ number }) => number, show: String },
    { title: "Kernel", value: ({ name }) => name, find: ({ name }) => name },
    { title: "FLOP/byte", value: ({ intensity }) => intensity, show: (value) => format.quantity(value, "") },
    { title: "Rate", value: (kernel) => kernel.rate, show: rate },
  ]);
  return section(
    "roofline",
    "Roofline",
    "Under the slope memory bounds a kernel, and under the flat part compute does",
    html("div", { class: "card columns" }, chart, list.element),
  );
}
