import type { Curve, PageData } from "./data";
import { html, section, svg } from "./dom";
import * as format from "./format";

const HEIGHT = 60;

function curveView({ device, name, unit, values }: Curve): HTMLElement | null {
  const known = values.filter((value) => value !== null);
  if (known.length === 0) return null;
  const peak = Math.max(...known);
  const yOf = (value: number): string => (HEIGHT - ((HEIGHT - 2) * value) / (peak || 1)).toFixed(1);
  // A stretch without readings stays empty.
  const path = values.map((value, at) => {
    if (value === null) return "";
    return `${typeof values[at - 1] === "number" ? "" : `M${at} ${HEIGHT}`}V${yOf(value)}h1${typeof values[at + 1] === "number" ? "" : `V${HEIGHT}`}`;
  });
  const mean = known.reduce((sum, value) => sum + value) / known.length;
  return html(
    "div",
    { class: "card curve" },
    html("h3", {}, name.replace(/_/g, " "), html("span", { class: "quiet" }, device)),
    svg(
      "svg",
      {
        viewBox: `0 0 ${values.length} ${HEIGHT}`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": `${name} over time`,
      },
      svg("path", { d: path.join("") }),
    ),
    html("p", { class: "quiet" }, `mean ${format.quantity(mean, unit)}, peak ${format.quantity(peak, unit)}`),
  );
}

export function curvesSection({ curves, curves_span_ns }: PageData): HTMLElement | null {
  if (curves.length === 0) return null;
  return section(
    "telemetry",
    "Telemetry",
    `Over ${format.duration(curves_span_ns)}`,
    html("div", { class: "curves" }, ...curves.map(curveView)),
  );
}
