// The model's modules, each inside the one that calls it. Equal layers are one row.

import type { Module } from "./data";
import { button, html } from "./dom";
import * as format from "./format";
import { links } from "./links";
import type { Table } from "./table";

interface Branch {
  module: Module;
  name: string;
  depth: number;
  inside: Branch[];
  isOpen: boolean;
}

// A module that takes less of the time begins folded.
const LEAST_OPEN_SHARE = 0.15;

const timeOf = ({ forward_ns, backward_ns }: Module): number => forward_ns + backward_ns;

function branchesOf(modules: Module[], total: number): Branch[] {
  const roots: Branch[] = [];
  const open: Branch[] = [];
  for (const module of modules) {
    while (open.length > 0 && open[open.length - 1].module.path !== module.parent) open.pop();
    const outer = open[open.length - 1];
    const name =
      outer && module.path.startsWith(`${outer.module.path}.`)
        ? module.path.slice(outer.module.path.length + 1)
        : module.path;
    const branch = { module, name, depth: open.length, inside: [], isOpen: timeOf(module) >= LEAST_OPEN_SHARE * total };
    (outer?.inside ?? roots).push(branch);
    open.push(branch);
  }
  return roots;
}

export function moduleTree(modules: Module[]): Table {
  const total = modules.reduce((sum, each) => sum + (each.parent === null ? timeOf(each) : 0), 0) || 1;
  const roots = branchesOf(modules, total);
  const all: [string, (module: Module) => number | null, (value: number) => string][] = [
    ["Time", timeOf, format.duration],
    ["Forward", (module) => module.forward_ns, format.duration],
    ["Backward", (module) => module.backward_ns, format.duration],
    ["FLOPs", (module) => module.flops, (count) => format.quantity(count, "FLOP")],
    ["At the peak", (module) => module.peak_bytes, format.bytes],
  ];
  const columns = all.filter(([, value]) => modules.some(value));
  const body = html("tbody");
  let words = "";

  const matches = ({ module, inside }: Branch): boolean =>
    `${module.path} ${module.class ?? ""}`.toLowerCase().includes(words) || inside.some(matches);

  function rowsOf(branch: Branch, focused?: Branch): HTMLElement[] {
    const { module, name, inside } = branch;
    if (words && !matches(branch)) return [];
    const isOpen = branch.isOpen || words !== "";
    const fold = (): void => {
      branch.isOpen = !branch.isOpen;
      draw(branch);
    };
    const toggle = button(isOpen ? "▾" : "▸", fold, {
      class: "fold",
      "aria-expanded": String(isOpen),
      "aria-label": `Inside ${module.path}`,
    });
    toggle.disabled = inside.length === 0;
    if (branch === focused) toggle.id = "focused-module";
    const part = (ns: number, colour: string): HTMLElement =>
      html("span", { style: `width: ${(100 * ns) / total}%; background: var(--${colour})` });
    const row = html(
      "tr",
      {},
      html(
        "td",
        { class: "branch", style: `padding-left: ${18 * branch.depth}px` },
        toggle,
        button(name, () => links.find?.(module.path), { class: "link", title: module.path }),
        html(
          "span",
          { class: "quiet" },
          [module.count && `×${module.count}`, module.class !== name && module.class].filter(Boolean).join(" "),
        ),
      ),
      html(
        "td",
        { class: "share" },
        html("div", {}, part(module.forward_ns, "compute"), part(module.backward_ns, "synchronization")),
      ),
      ...columns.map(([, value, show]) =>
        html("td", { class: "number" }, value(module) ? show(value(module) ?? 0) : "–"),
      ),
    );
    return [row, ...(isOpen ? inside.flatMap((each) => rowsOf(each, focused)) : [])];
  }

  function draw(focused?: Branch): void {
    body.replaceChildren(...roots.flatMap((root) => rowsOf(root, focused)));
    body.querySelector<HTMLElement>("#focused-module")?.focus();
  }

  draw();
  const heading = (title: string, kind: string): HTMLElement => html("th", { scope: "col", class: kind }, title);
  const head = html(
    "tr",
    {},
    heading("Module", "name"),
    heading("Forward and backward", "name"),
    ...columns.map(([title]) => heading(title, "number")),
  );
  return {
    element: html("div", { class: "table tree" }, html("table", {}, html("thead", {}, head), body)),
    search: (wanted) => {
      words = wanted;
      draw();
    },
  };
}
