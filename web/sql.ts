// SQL on the trace, which the server runs.

import * as address from "./address";
import { button, html, section } from "./dom";
import * as format from "./format";
import { ask } from "./remote";
import { table } from "./table";

interface Rows {
  columns: string[];
  rows: (string | number | null)[][];
  is_cut: boolean;
}

const EXAMPLES = {
  "Kernels by name":
    "select name, count(*) as count, sum(duration_ns) as total_ns\nfrom kernels\ngroup by name\norder by total_ns desc",
  "By line":
    "select file, line, count(*) as count, sum(duration_ns) as total_ns\nfrom kernels\ngroup by file, line\norder by total_ns desc",
  "By step and phase":
    "select step, phase, count(*) as count, sum(duration_ns) as total_ns\nfrom kernels\ngroup by step, phase",
  "Tables and columns": "select name, sql from sqlite_schema",
};

function rowsView({ columns, rows }: Rows): HTMLElement {
  const isNumeric = (at: number): boolean => rows.every((row) => typeof row[at] !== "string");
  const number = (value: number): string => (Number.isInteger(value) ? format.count(value) : String(value));
  return table(
    rows,
    columns.map((title, at) => ({
      title,
      value: (row) => row[at] ?? (isNumeric(at) ? NaN : "–"),
      show: isNumeric(at) ? (value): string => (Number.isNaN(value) ? "–" : number(value)) : undefined,
      find: title === "name" && !columns.includes("sql") ? (row): string => String(row[at] ?? "") : undefined,
    })),
    100,
  ).element;
}

export function sqlSection(): HTMLElement {
  const editor = html("textarea", { rows: 6, spellcheck: "false", maxlength: 12_000, "aria-label": "SQL" });
  const status = html("output", { "aria-label": "Outcome" });
  const answer = html("div", {});
  let turn = 0;
  async function run(): Promise<void> {
    const [own, began] = [++turn, performance.now()];
    address.set({ sql: editor.value });
    status.textContent = "Running…";
    const rows = await ask<Rows>("sql", {}, editor.value);
    if (own !== turn) return;
    status.classList.toggle("failure", typeof rows === "string");
    answer.replaceChildren(
      typeof rows === "string" || rows.rows.length === 0 ? "" : html("div", { class: "card" }, rowsView(rows)),
    );
    status.textContent =
      typeof rows === "string"
        ? rows
        : `${rows.is_cut ? "Only the first " : ""}${format.count(rows.rows.length)} ${rows.rows.length === 1 ? "row" : "rows"}, ` +
          `in ${format.duration(1e6 * (performance.now() - began))}${rows.is_cut ? ". gputap query gives them all." : ""}`;
  }
  editor.value = address.get("sql") ?? EXAMPLES["Kernels by name"];
  editor.addEventListener(
    "keydown",
    ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && void run(),
  );
  const examples = Object.entries(EXAMPLES).map(([title, sql]) =>
    button(
      title,
      () => {
        editor.value = sql;
        void run();
      },
      { class: "link" },
    ),
  );
  const tools = html(
    "div",
    { class: "tools" },
    html(
      "div",
      {},
      button("Run", () => void run(), { class: "main" }),
      status,
    ),
    html("div", { class: "examples" }, ...examples),
  );
  return section(
    "sql",
    "SQL",
    "On the tables of gputap query. Ctrl and Enter runs it.",
    html("div", { class: "card" }, editor, tools),
    answer,
  );
}
