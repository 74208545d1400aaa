// Paints the rows that are in view.

import type { TimelineData } from "./data";
import * as format from "./format";
import { firstUntil, type Item, type Row } from "./lanes";

export const ROW_HEIGHT = 22;
export const AXIS_HEIGHT = 26;
export const GUTTER = 176;
const HUES = [212, 168, 36, 262, 132, 340, 190, 18, 286, 76];

export interface View {
  from: number;
  to: number;
  scroll: number;
  // By name. Null where nothing is searched for.
  matches: boolean[] | null;
  chosen: Item | null;
}

// With as many digits as tell it from its neighbours.
function tickText(ns: number, step: number): string {
  const [scale, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : ns >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  return `${(ns / scale).toFixed(Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-6)))} ${unit}`;
}

export class TimelineCanvas {
  private colours = new Map<string, string>();

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly pen: CanvasRenderingContext2D,
    private readonly data: TimelineData,
    private readonly rows: Row[],
  ) {}

  draw(view: View): void {
    const { canvas, pen } = this;
    const style = getComputedStyle(canvas);
    this.colours = new Map(
      ["text", "quiet", "line", "card", "page", "slice", "slice-text"].map((name) => [
        name,
        style.getPropertyValue(`--${name}`).trim(),
      ]),
    );
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    const ticks = format.ticks(
      this.data.origin_ns + view.from,
      this.data.origin_ns + view.to,
      Math.max(2, (canvas.clientWidth - GUTTER) / 130),
    );
    for (const tick of ticks) this.box("line", this.xOf(tick - this.data.origin_ns, view), 0, 1, canvas.clientHeight);
    this.rows.forEach((row, index) => {
      const y = AXIS_HEIGHT + index * ROW_HEIGHT - view.scroll;
      if (y > 0 && y < canvas.clientHeight) this.drawRow(row, y, view);
    });
    this.box("card", 0, 0, canvas.clientWidth, AXIS_HEIGHT - 2);
    for (const tick of ticks)
      this.text(
        "quiet",
        tickText(tick, (ticks[1] ?? 2 * tick + 1) - ticks[0]),
        this.xOf(tick - this.data.origin_ns, view),
        AXIS_HEIGHT / 2,
        125,
      );
  }

  private xOf(time: number, view: View): number {
    return GUTTER + ((time - view.from) / (view.to - view.from)) * (this.canvas.clientWidth - GUTTER);
  }

  private box(colour: string, x: number, y: number, width: number, height: number): void {
    this.pen.fillStyle = this.colours.get(colour) ?? colour;
    this.pen.fillRect(x, y, width, height);
  }

  private text(colour: string, text: string, x: number, y: number, room: number): void {
    const letters = Math.floor(room / 6.8);
    this.pen.fillStyle = this.colours.get(colour) ?? colour;
    this.pen.fillText(text.length > letters ? `${text.slice(0, letters - 1)}…` : text, x, y, room);
  }

  private drawRow(row: Row, y: number, view: View): void {
    const width = this.canvas.clientWidth;
    if (row.isHeading) this.box("page", 0, y + 1, width, ROW_HEIGHT - 2);
    this.text(
      row.isHeading ? "text" : "quiet",
      row.title,
      row.isHeading ? 6 : 14,
      y + ROW_HEIGHT / 2,
      row.isHeading ? width : GUTTER - 18,
    );
    // One item is drawn for each pixel, and apart from those, one match.
    const drawnTo = [-1, -1];
    for (let at = firstUntil(row.items, view.from); at < row.items.length && row.items[at].begin <= view.to; at++) {
      const item = row.items[at];
      const isLit = view.matches?.[item.name] ?? true;
      const left = Math.max(this.xOf(item.begin, view), GUTTER);
      const right = Math.min(this.xOf(item.end, view), width);
      if (right < drawnTo[Number(isLit)] && item !== view.chosen) continue;
      drawnTo[Number(isLit)] = Math.max(right, left + 1);
      this.drawItem(
        item,
        left,
        Math.max(right - left - (right - left > 4 && !item.busy ? 1 : 0), 1),
        y,
        isLit,
        item === view.chosen,
      );
    }
  }

  private drawItem(item: Item, x: number, width: number, y: number, isLit: boolean, isChosen: boolean): void {
    const height = Math.max((ROW_HEIGHT - 3) * (item.busy ?? 1), 2);
    this.pen.globalAlpha = isLit ? 1 : 0.15;
    this.box(
      `hsl(${HUES[item.name % HUES.length]} ${this.colours.get("slice") ?? ""})`,
      x,
      y + ROW_HEIGHT - 1 - height,
      width,
      height,
    );
    if (width > 30 && item.busy === undefined)
      this.text(
        "slice-text",
        this.data.names[item.name].replace(/^void /, ""),
        x + 4,
        y + ROW_HEIGHT / 2 + 1,
        width - 8,
      );
    this.pen.globalAlpha = 1;
    if (!isChosen) return;
    this.pen.strokeStyle = this.colours.get("text") ?? "";
    this.pen.strokeRect(x - 0.5, y + 1.5, width + 1, ROW_HEIGHT - 2);
  }
}
