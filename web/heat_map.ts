// Ranks against steps. Ranks wait for each other, so it is the parts of a step that tell them apart.

import type { StepGrid } from "./data";
import { html, tabList } from "./dom";
import * as format from "./format";
import { links } from "./links";

// Each with its place in a cell, and its hue.
const MEASURES: [string, number, number][] = [
  ["Waiting and communicating", 4, 265],
  ["Computing", 3, 212],
  ["Idle", 5, 20],
  ["Whole step", 2, 165],
];
const CELL = 6;

export function heatMap({ rows: unsorted, steps_in_cell }: StepGrid): HTMLElement {
  const rows = [...unsorted].sort((a, b) => (a.rank ?? 2 ** 32 + a.pid) - (b.rank ?? 2 ** 32 + b.pid));
  const columns = Math.max(...rows.map(({ cells }) => cells.length / CELL));
  const canvas = html("canvas", {
    width: columns,
    height: rows.length,
    tabindex: 0,
    role: "application",
    "aria-label": "Ranks against steps",
  });
  // No rank may fall between two pixels.
  canvas.style.height = `${rows.length * Math.max(1, Math.min(28, Math.floor(420 / rows.length)))}px`;
  const cursor = html("div", { class: "cell", style: `width: ${100 / columns}%; height: ${100 / rows.length}%` });
  const rule = (count: number): string => (count <= 64 ? "1px" : "0px");
  const rules = html("div", {
    class: "rules",
    style: `--columns: ${rule(columns)}; --rows: ${rule(rows.length)}; background-size: ${100 / columns}% ${100 / rows.length}%`,
  });
  const detail = html("output", { class: "detail", "aria-label": "Chosen step" });
  const scale = html("span", { class: "scale" });
  const chosen = { row: 0, column: 0 };
  const cellAt = (row: number, column: number): number[] => rows[row].cells.slice(CELL * column, CELL * (column + 1));
  const stepsOf = (column: number): string =>
    steps_in_cell > 1 ? `steps ${column * steps_in_cell + 1} to ${(column + 1) * steps_in_cell}` : `step ${column + 1}`;

  function paint([, place, hue]: (typeof MEASURES)[number]): void {
    const pen = canvas.getContext("2d");
    const values = Float64Array.from(
      rows.flatMap(({ cells }) => cells.filter((_, at) => at % CELL === place && cells[at - place + 2] > 0)),
    ).sort();
    // A warm-up of seconds would leave all the rest pale.
    const steady = rows.flatMap(({ cells }) =>
      cells.filter((_, at) => at % CELL === place && at >= CELL * Math.min(2, columns - 1)),
    );
    const [low, high] = [values[0] ?? 0, steady.reduce((most, value) => Math.max(most, value), 0)];
    const colour = (share: number): string => `hsl(${hue} 60% 58% / ${0.12 + 0.88 * Math.min(share, 1)})`;
    pen?.clearRect(0, 0, columns, rows.length);
    rows.forEach(({ cells }, row) => {
      for (let column = 0; pen && CELL * column < cells.length; column++) {
        pen.fillStyle = colour((cells[CELL * column + place] - low) / (high - low || 1));
        if (cells[CELL * column + 2] > 0) pen.fillRect(column, row, 1, 1);
      }
    });
    scale.replaceChildren(
      format.duration(low),
      html("i", { style: `background: linear-gradient(to right, ${colour(0)}, ${colour(1)})` }),
      `${format.duration(high)} or more`,
    );
  }

  function choose(row: number, column: number): void {
    [chosen.row, chosen.column] = [
      Math.max(0, Math.min(row, rows.length - 1)),
      Math.max(0, Math.min(column, columns - 1)),
    ];
    [cursor.style.left, cursor.style.top] = [
      `${(100 * chosen.column) / columns}%`,
      `${(100 * chosen.row) / rows.length}%`,
    ];
    const [whole, compute, communication, idle] = cellAt(chosen.row, chosen.column).slice(2).map(format.duration);
    detail.textContent =
      `${format.who(rows[chosen.row])}, ${stepsOf(chosen.column)}: ` +
      (whole
        ? `${whole}, with ${compute} computing, ${communication} waiting and communicating, ${idle} idle`
        : "not in the trace");
  }

  function open(): void {
    const [begin_ns, ns] = cellAt(chosen.row, chosen.column);
    if (ns > 0)
      links.show?.({ begin_ns, end_ns: begin_ns + ns, pid: rows[chosen.row].pid, rank: rows[chosen.row].rank });
  }

  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) =>
    choose(
      Math.floor((offsetY / canvas.clientHeight) * rows.length),
      Math.floor((offsetX / canvas.clientWidth) * columns),
    ),
  );
  canvas.addEventListener("click", open);
  canvas.addEventListener("keydown", (event) => {
    const step = (back: string, on: string): number => Number(event.key === on) - Number(event.key === back);
    if (event.key === "Enter") open();
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    choose(chosen.row + step("ArrowUp", "ArrowDown"), chosen.column + step("ArrowLeft", "ArrowRight"));
  });
  choose(0, 0);
  const measures = MEASURES.filter(([, place]) =>
    rows.some(({ cells }) => cells.some((ns, at) => at % CELL === place && ns > 0)),
  );
  const every = Math.ceil(rows.length / 16);
  const names = rows.flatMap((row, at) =>
    at % every === 0 ? [html("span", { style: `top: ${(100 * (at + 0.5)) / rows.length}%` }, format.who(row))] : [],
  );
  return html(
    "div",
    { class: "card" },
    html(
      "div",
      { class: "tools" },
      tabList(
        measures.map(([title]) => title),
        (index) => paint(measures[index]),
      ),
      scale,
    ),
    html(
      "div",
      { class: "heat grid" },
      html("div", { class: "names" }, ...names),
      html("div", {}, canvas, rules, cursor),
      html(
        "div",
        { class: "times" },
        html("span", {}, stepsOf(0)),
        html("span", {}, "A click or Enter shows the step on the timeline"),
        html("span", {}, stepsOf(columns - 1)),
      ),
    ),
    detail,
  );
}
