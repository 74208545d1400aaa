// The timeline's search, which covers the whole trace.

import { html } from "../dom";
import { wholeName } from "../links";
import { type Found, matcher } from "./data";
import type { Timeline } from "./timeline";

// A longer name would not fit in a request.
const MOST_LETTERS = 1500;

export class Search {
  readonly box = html("input", {
    type: "search",
    placeholder: "Search the trace  /",
    "aria-label": "Search the timeline",
  });
  found: Found | null = null;
  private timer = 0;

  constructor(private readonly timeline: Timeline) {
    this.box.addEventListener("input", () => {
      clearTimeout(this.timer);
      this.take(this.box.value);
      this.timer = setTimeout(() => void this.list(), 120);
    });
    this.box.addEventListener("keydown", (event) => {
      if (event.key === "Escape") timeline.canvas.focus();
      if (event.key !== "Enter") return;
      clearTimeout(this.timer);
      void this.next(event.shiftKey);
    });
  }

  focus(): void {
    this.box.focus();
    this.box.select();
  }

  take(text: string): void {
    const { view } = this.timeline;
    if (this.box.value !== text) this.box.value = text;
    view.words = wholeName(text.trim()).slice(0, MOST_LETTERS);
    view.matches = view.words ? matcher(view.words) : null;
    this.found = null;
    this.timeline.changed();
  }

  // `isWanted` is false where the selection's details should stay.
  async list(isWanted = true): Promise<void> {
    if (this.timeline.view.words && !(await this.ask(0, 0, false))) return;
    if (isWanted) this.timeline.selectStretch(null);
  }

  // From the selection, or from what is in view, and round the ends of the trace.
  async next(isBackward: boolean): Promise<void> {
    const { slice, from, to, words } = this.timeline.view;
    if (!words) return;
    const time = slice?.begin ?? Math.max(0, Math.round(isBackward ? to : from));
    let found = await this.ask(time, slice ? slice.row + Number(!isBackward) : 0, isBackward);
    if (found && !found.hit && found.count > 0) found = await this.ask(isBackward ? 2 ** 53 : 0, 0, isBackward);
    if (found?.hit) this.timeline.goTo(found.hit);
    else if (found) this.timeline.selectStretch(null);
  }

  // Null where the words have changed since.
  private async ask(time: number, row: number, isBackward: boolean): Promise<Found | null> {
    const { view, source } = this.timeline;
    const { words } = view;
    const found = await source?.search(words, time, row, isBackward);
    return found && words === view.words ? (this.found = found) : null;
  }
}
