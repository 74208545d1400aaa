// The theme's colours for a canvas, and each label's.

import type { Label } from "./data";

// The first hue of each kind, and how far its names spread from that.
const HUES: Record<string, [number, number]> = {
  kernel: [186, 44],
  communication: [266, 16],
  copy: [42, 12],
  range: [64, 56],
  operator: [135, 45],
  user: [18, 22],
  module: [228, 60],
};
// These only frame the work, and so are paler.
const PALE = ["module", "operator", "range", "user"];
const PHASES: Record<string, number> = {
  forward: 205,
  backward: 20,
  optimizer: 150,
  data: 50,
  prefill: 280,
  decode: 205,
};

// Equal layers and steps look alike.
function hashOf(name: string): number {
  let hash = 7;
  for (const letter of name.replace(/\d+/g, "")) hash = Math.imul(hash ^ letter.charCodeAt(0), 0x01000193);
  return (hash >>> 8) / 2 ** 24;
}

export class Colours {
  private readonly style: CSSStyleDeclaration;
  private readonly known = new Map<Label | string, string>();

  constructor(element: Element) {
    this.style = getComputedStyle(element);
  }

  get font(): string {
    return this.style.fontFamily;
  }

  named(name: string): string {
    const colour = this.known.get(name) ?? this.style.getPropertyValue(`--${name}`).trim();
    this.known.set(name, colour);
    return colour;
  }

  of(label: Label): string {
    const colour = this.known.get(label) ?? this.choose(label);
    this.known.set(label, colour);
    return colour;
  }

  // Of an idle stretch, whose colour is the same in both themes.
  textOn(label: Label): string {
    return label.kind === "idle" ? "#12161c" : this.named("slice-text");
  }

  private choose({ kind, name, note }: Label): string {
    const tone = (hue: number): string =>
      `hsl(${Math.round(hue)} ${this.named(PALE.includes(kind) || name === "optimizer" ? "pale" : "slice")})`;
    if (kind in HUES) return tone(HUES[kind][0] + HUES[kind][1] * hashOf(name));
    if (kind === "phase" && name in PHASES) return tone(PHASES[name]);
    if (kind === "idle") return this.named(note) || this.named("unknown");
    if (kind === "fault") return this.named("alarm");
    if (kind === "unended") return this.named("alarm-ground");
    if (kind === "call" && /Synchronize|Finish|WaitFor/.test(name)) return tone(8);
    if (kind === "call" && /cpy|Buffer/.test(name)) return tone(46);
    return this.named(kind === "call" ? "call" : "plain");
  }
}
