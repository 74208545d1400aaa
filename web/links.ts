// The ways from a section to the timeline, which each page provides.

import type { Span } from "./data";
import { button } from "./dom";

interface Links {
  show: (span: Span) => void;
  find: (name: string) => void;
  lightPath: () => void;
}

let wholeNames = new Map<string, string>();

export const links: Partial<Links> = {};

export function knowWholeNames(names: [string, string][]): void {
  wholeNames = new Map(names);
}

// Of a kernel that the report has by its brief name.
export const wholeName = (name: string): string => wholeNames.get(name) ?? name;

export function showButton(span: Span | null | undefined, label = "Show on the timeline"): HTMLElement | null {
  return span && links.show ? button(label, () => links.show?.(span), { class: "link" }) : null;
}
