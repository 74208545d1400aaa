// GPU time by call site: callers above, and what they launch below.

import type { FlameNode, PageData } from "./data";
import { button, html, searchBox, section } from "./dom";
import * as format from "./format";
import { wholeName } from "./links";

const LEVEL_HEIGHT = 21;
const LEAST_SHARE = 0.002;

interface Frame extends FlameNode {
  above: Frame | null;
  below: Frame[];
}

// A library's frames are merged into their caller, unless they are wanted.
function treeOf(nodes: FlameNode[], showsLibraries: boolean): Frame {
  const root: Frame = { ...nodes[0], name: "all GPU time", kind: "marker", above: null, below: [] };
  const frames = new Map([[root.id, root]]);
  const known = new Map<string, Frame>();
  for (const node of nodes.slice(1)) {
    const above = frames.get(node.parent) ?? root;
    const key = `${above.id} ${node.kind} ${node.name}`;
    const frame =
      node.kind === "library" && !showsLibraries ? above : (known.get(key) ?? { ...node, ns: 0, above, below: [] });
    frames.set(node.id, frame);
    if (frame === above) continue;
    if (!known.has(key)) above.below.push(frame);
    known.set(key, frame);
    frame.ns += node.ns;
  }
  for (const frame of [root, ...known.values()]) frame.below.sort((a, b) => b.ns - a.ns);
  return root;
}

class Flame {
  readonly element: HTMLElement;
  private readonly graph = html("div", { class: "flame" });
  private readonly detail = html("output", { class: "detail", "aria-label": "Chosen frame" });
  private readonly boxes = new Map<Frame, HTMLElement>();
  private root: Frame;
  private zoomed: Frame;
  private words = "";

  constructor(nodes: FlameNode[]) {
    const hasOwn = nodes.some(({ kind }) => kind === "user");
    this.zoomed = this.root = treeOf(nodes, !hasOwn);
    const libraries = html("input", { type: "checkbox" });
    libraries.addEventListener("change", () => this.draw((this.root = treeOf(nodes, libraries.checked))));
    const search = searchBox("Search the frames", (words) => {
      this.words = words;
      this.draw(this.zoomed);
    });
    const kinds = {
      user: "your code",
      library: "libraries",
      marker: "ranges and operators",
      work: "kernels and copies",
    };
    const legend = Object.entries(kinds).map(([kind, title]) =>
      html("span", { class: "key" }, html("span", { class: `swatch ${kind}` }), title),
    );
    const tools = html(
      "div",
      { class: "tools" },
      html("div", {}, ...legend, hasOwn && html("label", {}, libraries, "Show library frames")),
      search,
    );
    this.element = html("div", { class: "card" }, tools, this.graph, this.detail);
    this.draw(this.root);
  }

  private draw(zoomed: Frame): void {
    this.zoomed = zoomed;
    this.boxes.clear();
    const path: Frame[] = [];
    for (let frame = zoomed.above; frame; frame = frame.above) path.unshift(frame);
    path.forEach((frame, level) => this.addBox(frame, level, 0, 1));
    const place = (frame: Frame, level: number, left: number): number => {
      this.addBox(frame, level, left, frame.ns / zoomed.ns);
      let levels = level + 1;
      for (const each of frame.below.filter(({ ns }) => ns / zoomed.ns >= LEAST_SHARE)) {
        levels = Math.max(levels, place(each, level + 1, left));
        left += each.ns / zoomed.ns;
      }
      return levels;
    };
    this.graph.style.height = `${place(zoomed, path.length, 0) * LEVEL_HEIGHT}px`;
    this.graph.replaceChildren(...this.boxes.values());
  }

  private addBox(frame: Frame, level: number, left: number, share: number): void {
    const about = `${format.duration(frame.ns)}, ${format.percent(frame.ns / this.root.ns)}: ${wholeName(frame.name)}`;
    const zoom = (): void => {
      this.draw(frame);
      this.boxes.get(frame)?.focus();
    };
    const box = button(
      frame.kind === "work" ? frame.name.replace(/^void /, "") : frame.name.replace(/^\S*\//, ""),
      zoom,
      {
        class: `${frame.kind} ${`${frame.name} ${wholeName(frame.name)}`.toLowerCase().includes(this.words) ? "" : "dim"} ${share < 0.02 ? "narrow" : ""}`,
        style: `top: ${level * LEVEL_HEIGHT}px; left: ${100 * left}%; width: ${100 * share}%`,
        tabindex: frame === this.zoomed ? 0 : -1,
        "aria-label": about,
      },
    );
    for (const type of ["pointerenter", "focus"]) box.addEventListener(type, () => (this.detail.textContent = about));
    box.addEventListener("keydown", (event) => {
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
      const beside = frame.above?.below ?? [];
      const sideways = beside[beside.indexOf(frame) + (event.key === "ArrowLeft" ? -1 : 1)];
      this.boxes
        .get(event.key === "ArrowUp" ? (frame.above ?? frame) : event.key === "ArrowDown" ? frame.below[0] : sideways)
        ?.focus();
    });
    this.boxes.set(frame, box);
  }
}

export function flameSection({ flame }: PageData): HTMLElement | null {
  if (flame.length < 2) return null;
  return section(
    "flame",
    "GPU time by call site",
    "Click or press Enter to zoom. The arrow keys move between frames.",
    new Flame(flame).element,
  );
}
