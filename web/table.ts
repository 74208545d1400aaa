// A table that sorts by any column and filters by its text.

import { button, html } from "./dom";
import * as format from "./format";
import { links, wholeName } from "./links";

export interface Column<Row> {
  title: string;
  value: (row: Row) => string | number | null | undefined;
  // A column of numbers has this.
  show?: (value: number) => string;
  // What to look for on the timeline when a cell is pressed, or else what to do then.
  find?: (row: Row) => string;
  press?: (row: Row) => void;
}

export interface Table {
  element: HTMLElement;
  search: (words: string) => void;
}

function cell<Row>(row: Row, column: Column<Row>): HTMLElement {
  const value = column.value(row);
  if (!column.show) {
    const [text, name] = [String(value ?? ""), links.find && column.find?.(row)];
    const press = name ? (): void => links.find?.(name) : column.press && ((): void => column.press?.(row));
    const content = press ? button("", press, { class: "link" }) : html("span", {});
    content.append(html("span", { class: "clamped" }, text));
    return html("td", { class: "name", title: wholeName(text) }, content);
  }
  return html("td", { class: "number" }, typeof value === "number" ? column.show(value) : "–");
}

export function table<Row>(rows: Row[], allColumns: Column<Row>[], firstRows = 15): Table {
  const columns = allColumns.filter((column) => rows.some((row) => (column.value(row) ?? "") !== ""));
  const sorted = [...rows];
  const body = html("tbody");
  let words = "";
  let limit = firstRows;
  const more = button("", () => {
    limit = Infinity;
    draw();
  });
  const nothing = html("p", { class: "quiet", role: "status" });

  function draw(): void {
    const matches = (row: Row): boolean =>
      columns.some(
        (column) =>
          !column.show &&
          [String, wholeName].some((name) =>
            name(String(column.value(row) ?? ""))
              .toLowerCase()
              .includes(words),
          ),
      );
    const found = words ? sorted.filter(matches) : sorted;
    body.replaceChildren(
      ...found.slice(0, limit).map((row) => html("tr", {}, ...columns.map((column) => cell(row, column)))),
    );
    more.hidden = found.length <= limit;
    more.textContent = `Show all ${format.count(found.length)}`;
    nothing.textContent = found.length === 0 ? "Nothing matches." : "";
  }

  function sort(column: Column<Row>, heading: HTMLElement): void {
    const before = heading.getAttribute("aria-sort");
    const isRising = before ? before === "descending" : !column.show;
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", isRising ? "ascending" : "descending");
    sorted.sort((a, b) => {
      const [first, second] = [column.value(a), column.value(b)];
      const order = column.show
        ? Number(first ?? -1) - Number(second ?? -1)
        : String(first ?? "").localeCompare(String(second ?? ""), "en", { numeric: true });
      return isRising ? order : -order;
    });
    draw();
  }

  const headings = columns.map((column) => {
    const heading = html("th", { scope: "col", class: column.show ? "number" : "name" });
    heading.append(button(column.title, () => sort(column, heading)));
    return heading;
  });
  draw();
  return {
    element: html(
      "div",
      { class: "table" },
      html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body),
      nothing,
      more,
    ),
    search: (wanted) => {
      words = wanted;
      draw();
    },
  };
}
