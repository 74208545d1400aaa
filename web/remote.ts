// Asks the server of `gputap view`. src/view/api.cpp is the other side.

import type { PageData } from "./data";
import {
  addLabels,
  type EventInfo,
  type Found,
  isCurve,
  type Label,
  type LabelData,
  type Layout,
  rowOf,
  type Run,
  runsOf,
  type Slice,
  type Source,
  type SourceText,
  type Stretch,
} from "./timeline/data";
import { Excerpt, type ExcerptData } from "./timeline/excerpt";

export interface RunState {
  name: string;
  reading: number;
  has_events: boolean;
  has_model: boolean;
  has_report: boolean;
  doing: string | null;
  done: number;
  error: string | null;
}

export const STILL_READING = "The trace is still being read. This follows when that is done.";
export const STOPPED = "The server has stopped. Run `gputap view` again, and open the URL that it prints.";
const LABELS_AT_ONCE = 1000;

const token = new URLSearchParams(location.search).get("token") ?? "";

// A string says why there is no answer.
export async function ask<Answer>(
  what: string,
  values: Record<string, unknown> = {},
  body?: string,
): Promise<Answer | string> {
  const query = new URLSearchParams([
    ["token", token],
    ...Object.entries(values).map(([key, value]) => [key, String(value)]),
  ]);
  try {
    const reply = await fetch(
      `/api/${what}?${query.toString().replace(/%2C/g, ",")}`,
      body === undefined ? {} : { method: "POST", body },
    );
    const answer = (await reply.json()) as (Answer & { error?: string }) | null;
    return answer === null ? STILL_READING : (answer.error ?? answer);
  } catch {
    return STOPPED;
  }
}

const orNull = <Answer>(answer: Answer | string): Answer | null => (typeof answer === "string" ? null : answer);

// One run, as one reading has it so far.
export class RemoteSource implements Source {
  readonly labels = new Map<number, Label>();
  readonly exact = null;
  private readonly curves: Set<number>;
  private files: string[] | null = null;

  static async open(run: number, { reading, has_report }: RunState): Promise<[RemoteSource, PageData | null] | null> {
    const which = { run, reading };
    const [layout, data] = await Promise.all([
      ask<Layout>("layout", which),
      has_report ? ask<PageData>("report", which) : "",
    ]);
    return typeof layout === "string" ? null : [new RemoteSource(which, layout), orNull(data)];
  }

  private constructor(
    private readonly which: Record<string, number>,
    readonly layout: Layout,
  ) {
    this.curves = new Set(layout.tracks.filter(isCurve).map((track) => rowOf(track, 0)));
  }

  async tiles(rows: number[], level: number, tiles: number[]): Promise<Run[][] | null> {
    const answer = orNull(await ask<number[][]>("tiles", { ...this.which, rows, level, tiles }))?.map(runsOf);
    if (!answer) return null;
    await this.learn(answer.filter((_, at) => !this.curves.has(rows[Math.floor(at / tiles.length)])).flat());
    return answer;
  }

  async around(row: number, time: number): Promise<(Slice | null)[]> {
    const slices = orNull(await ask<(Slice | null)[]>("around", { ...this.which, row, time })) ?? [];
    await this.learn(slices);
    return slices;
  }

  async search(words: string, time: number, row: number, isBackward: boolean): Promise<Found | null> {
    const found = orNull(
      await ask<Found>("search", { ...this.which, words, time, row, ...(isBackward && { backward: 1 }) }),
    );
    if (found) await this.learn([found.hit, ...found.names.map(([, label]) => ({ label }))]);
    return found;
  }

  async event({ row, begin }: Slice): Promise<EventInfo | string> {
    const data = await ask<ExcerptData>("event", { ...this.which, row, begin });
    if (typeof data === "string") return data;
    await this.learn(data.labels?.map((label) => ({ label })) ?? []);
    return data.rows.length > 0 ? new Excerpt(data).info(0) : "";
  }

  stretch(from: number, to: number, process: number | null): Promise<Stretch | string> {
    return ask<Stretch>("stretch", { ...this.which, from, to, ...(process !== null && { process }) });
  }

  async sourceText(file: string, line: number): Promise<SourceText | string> {
    if (!this.files?.includes(file)) this.files = orNull(await ask<string[]>("sources", this.which));
    if (!this.files) return "";
    if (!this.files.includes(file))
      return "The file is not under the current folder. --source FOLDER says where it is.";
    return ask<SourceText>("source", { ...this.which, file, line });
  }

  private async learn(named: ({ label: number } | null)[]): Promise<void> {
    const unknown = new Set<number>();
    for (const each of named) if (each && !this.labels.has(each.label)) unknown.add(each.label);
    for (const ids = [...unknown]; ids.length > 0;)
      addLabels(
        this.labels,
        orNull(await ask<LabelData[]>("labels", { ...this.which, ids: ids.splice(0, LABELS_AT_ONCE) })) ?? [],
      );
  }
}
