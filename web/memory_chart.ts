// Memory over time, stacked by who holds it.

import type { MemoryChart, MemoryPeak, MemorySeries } from "./data";
import { html, svg, tabList } from "./dom";
import * as format from "./format";
import { links } from "./links";

const HEIGHT = 200;
const HUES = [212, 28, 160, 340, 48, 268, 100, 188, 4];
const GROUPINGS = { lines: "By line", modules: "By module", phases: "By phase" } as const;
type Grouping = keyof typeof GROUPINGS;

// A column without a change holds what the one before was left with, in the same shares.
function stacked({ totals, after }: MemoryChart, series: MemorySeries[]): MemorySeries[] {
  let known = -1;
  const sources = totals.map((total, at) => (known = total === null ? known : at));
  const scale = (at: number): number => (sources[at] === at ? 1 : after[sources[at]] / (totals[sources[at]] || 1));
  const rest = totals.map((total, at) => series.reduce((left, { bytes }) => left - bytes[at], total ?? 0));
  return [...series, ...(rest.some((bytes) => bytes > 0) ? [{ holder: "(others)", bytes: rest }] : [])].map(
    ({ holder, bytes }) => ({
      holder,
      bytes: sources.map((source, at) => (source < 0 ? 0 : bytes[source] * scale(at))),
    }),
  );
}

function chartView(chart: MemoryChart, grouping: Grouping, peak: MemoryPeak): HTMLElement {
  const series = stacked(chart, chart[grouping]);
  const columns = chart.totals.length;
  const top = Math.max(1, ...chart.totals.map((total) => total ?? 0));
  const colour = (index: number): string =>
    series[index].holder === "(others)" ? "var(--queue)" : `hsl(${HUES[index % HUES.length]} 60% 58%)`;
  const sums = chart.totals.map(() => 0);
  const areas = series.map(({ bytes }, index) => {
    const steps = bytes.map((own, at) => `V${(HEIGHT * (1 - (sums[at] += own) / top)).toFixed(1)}h1`);
    return svg("path", { d: `M0 ${HEIGHT}${steps.join("")}V${HEIGHT}z`, fill: colour(index) });
  });
  const cursor = svg("rect", { class: "cursor", width: 1, height: HEIGHT });
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${columns} ${HEIGHT}`,
      preserveAspectRatio: "none",
      tabindex: 0,
      role: "img",
      "aria-label": "Memory over time",
    },
    ...areas.reverse(),
    cursor,
  );
  const legend = html("div", { "aria-live": "polite" });
  const timeOf = (column: number): number =>
    chart.begin_ns + Math.round(((chart.end_ns - chart.begin_ns) * column) / columns);
  const instant = (column: number): string => format.instant(timeOf(column), (chart.end_ns - chart.begin_ns) / 100);
  const highest = Math.max(0, chart.totals.indexOf(top));
  let chosen = highest;
  function choose(column: number): void {
    chosen = Math.max(0, Math.min(column, columns - 1));
    cursor.setAttribute("x", String(chosen));
    const rows = series.map(({ holder, bytes }, index) =>
      html(
        "tr",
        {},
        html(
          "th",
          { scope: "row", title: holder },
          html("span", { class: "swatch", style: `background: ${colour(index)}` }),
          holder.replace(/^\S*\//, ""),
        ),
        html("td", { class: "number" }, format.bytes(Math.round(bytes[chosen]))),
      ),
    );
    legend.replaceChildren(
      html("h4", {}, `${format.bytes(Math.round(sums[chosen]))} at ${instant(chosen)}`),
      html("table", { class: "legend" }, ...rows.reverse()),
    );
  }
  const open = (): void =>
    links.show?.({ begin_ns: timeOf(chosen), end_ns: timeOf(chosen + 1), pid: peak.pid, rank: peak.rank });
  picture.addEventListener("pointermove", ({ clientX }) => {
    const { left, width } = picture.getBoundingClientRect();
    choose(Math.floor(((clientX - left) / width) * columns));
  });
  picture.addEventListener("pointerleave", () => choose(highest));
  picture.addEventListener("click", open);
  picture.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") open();
    if (key === "ArrowLeft" || key === "ArrowRight") choose(chosen + (key === "ArrowLeft" ? -2 : 2));
  });
  choose(highest);
  const scale = (kind: string, ...texts: string[]): HTMLElement =>
    html("div", { class: kind }, ...texts.map((text) => html("span", {}, text)));
  return html(
    "div",
    { class: "stacked" },
    html(
      "div",
      { class: "heat" },
      scale("units", format.bytes(top), format.bytes(top / 2), "0"),
      picture,
      scale("times", ...[0, columns / 2, columns].map(instant)),
    ),
    legend,
  );
}

export function memoryCharts(charts: MemoryChart[], peak: MemoryPeak): HTMLElement {
  const groupings = (Object.keys(GROUPINGS) as Grouping[]).filter(
    (each) => each === "lines" || charts[0][each].length > 0,
  );
  // A library's trainer puts nearly all on one line of the user's.
  if (charts[0].lines.length <= 3 && groupings.includes("modules")) groupings.push(...groupings.splice(0, 1));
  const panel = html("div", { role: "tabpanel" });
  const chosen = { chart: 0, grouping: 0 };
  const choose = (what: keyof typeof chosen) => (index: number) => {
    chosen[what] = index;
    panel.replaceChildren(chartView(charts[chosen.chart], groupings[chosen.grouping], peak));
  };
  const spans = tabList(
    charts.map(({ step }) => (step ? `Step ${step}, with the peak` : "The whole trace")),
    choose("chart"),
  );
  return html(
    "div",
    { class: "card" },
    html(
      "div",
      { class: "tools" },
      spans,
      tabList(
        groupings.map((each) => GROUPINGS[each]),
        choose("grouping"),
      ),
    ),
    panel,
  );
}
