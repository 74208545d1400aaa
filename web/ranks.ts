// How the ranks differ: in their steps, in their collectives, and in where each stopped.

import type { Communicator, Hang, LastState, PageData, Site, Straggler } from "./data";
import { html, section } from "./dom";
import * as format from "./format";
import { heatMap } from "./heat_map";
import { type Table, table } from "./table";

const card = (title: string, ...tables: (Table | false)[]): HTMLElement =>
  html("div", { class: "card" }, html("h3", {}, title), ...tables.map((each) => each && each.element));

// "0-3, 8"
function rankList(ranks: number[]): string {
  const texts = ranks.map((rank, at) => {
    const [follows, goesOn] = [ranks[at - 1] === rank - 1, ranks[at + 1] === rank + 1];
    return follows ? (goesOn ? "" : `-${rank}`) : `${at > 0 ? ", " : ""}${rank}`;
  });
  return texts.join("");
}

function hangView({ communicator, sequence, entered, absent }: Hang): HTMLElement {
  const rows = [...absent.map((who) => ({ who, call: null })), ...entered.map((call) => ({ who: call, call }))];
  return card(
    `Collective ${format.count(sequence)} of communicator ${communicator} never ended`,
    table(rows, [
      { title: "Who", value: ({ who }) => format.who(who) },
      { title: "Called", value: ({ call }) => call?.name ?? "never entered it" },
      { title: "Bytes", value: ({ call }) => call?.bytes, show: format.count },
      { title: "At", value: ({ call }) => call && format.site(call) },
    ]),
  );
}

function statesView(states: LastState[]): HTMLElement {
  const brief = (at: Site): string => format.site(at).replace(/^\S*\//, "");
  const activity = (each: (Site & { name: string }) | null): string =>
    each ? [brief(each), each.name].filter(Boolean).join(": ") : "";
  return card(
    "Where each stood at the end of its trace",
    table(
      [...states].sort((a, b) => Number(b.out_of_step) - Number(a.out_of_step)),
      [
        { title: "Who", value: (state) => format.who(state) + (state.out_of_step ? ", out of step" : "") },
        { title: "Collectives", value: (state) => state.collectives, show: format.count },
        { title: "Last finished", value: (state) => activity(state.last_finished) },
        { title: "First unfinished", value: (state) => activity(state.first_unfinished) },
        { title: "Host", value: (state) => (state.host ? brief(state.host) : "") },
      ],
    ),
  );
}

function stragglerView(straggler: Straggler, parts: Record<string, string>): HTMLElement {
  const { causes, ranks } = straggler;
  return card(
    `The others wait for ${format.who(straggler)}`,
    causes.length > 0 &&
      table(causes, [
        {
          title: "It has more of",
          value: ({ name, part, evidence }) => (name ?? parts[part]) + (evidence === "inferred" ? " (inferred)" : ""),
          find: ({ name }) => name ?? "",
        },
        { title: "At", value: format.site, find: format.place },
        { title: "More by", value: ({ extra_ns }) => extra_ns, show: format.duration },
      ]),
    table(
      [...ranks].sort((a, b) => a.waited_ns - b.waited_ns),
      [
        { title: "Who", value: format.who },
        { title: "Waited in collectives", value: (rank) => rank.waited_ns, show: format.duration },
        { title: "Came last", value: (rank) => rank.last, show: format.count },
      ],
    ),
  );
}

function communicatorsView(communicators: Communicator[]): HTMLElement {
  const rows = communicators.flatMap((group) => group.collectives.map((each) => ({ ...each, group })));
  return card(
    "Communicators",
    table(
      rows.sort((a, b) => b.transfer_ns + (b.waited_ns ?? 0) - a.transfer_ns - (a.waited_ns ?? 0)),
      [
        { title: "Communicator", value: ({ group }) => group.description ?? group.name },
        {
          title: "Ranks",
          value: ({ group }) =>
            rankList(group.ranks) + (group.traced < group.size ? ` (${group.traced} of ${group.size} traced)` : ""),
        },
        { title: "Comes last", value: ({ group }) => (group.straggler === null ? "" : `rank ${group.straggler}`) },
        { title: "Collective", value: ({ name }) => name },
        { title: "Size", value: ({ bytes }) => bytes, show: format.bytes },
        { title: "Count", value: ({ count }) => count, show: format.count },
        { title: "Transfer", value: ({ transfer_ns }) => transfer_ns, show: format.duration },
        { title: "Waited", value: ({ waited_ns }) => waited_ns, show: format.duration },
        { title: "Beside compute", value: ({ hidden_ns }) => hidden_ns || null, show: format.duration },
        {
          title: "Bus bandwidth",
          value: (each) => each.bus_bytes_per_second,
          show: (rate) => format.quantity(rate, "bytes/s"),
        },
      ],
    ),
  );
}

export function ranksSection({ report, grid, parts, omitted }: PageData): HTMLElement | null {
  const { hang, last_states, straggler, communicators, clock_correction_ns } = report;
  const cards = [
    hang && hangView(hang),
    last_states.length > 0 && statesView(last_states),
    grid.rows.length > 1 && heatMap(grid),
    straggler && stragglerView(straggler, parts),
    communicators.some(({ collectives }) => collectives.length > 0) && communicatorsView(communicators),
    !!(omitted.communicators ?? omitted.last_states) &&
      html("p", { class: "quiet" }, "Further rows are only in report --json."),
  ];
  const note = clock_correction_ns
    ? `Hosts' clocks are moved by up to ${format.duration(clock_correction_ns)}, so that collectives end together`
    : "";
  return cards.some(Boolean) ? section("ranks", "Ranks", note, ...cards) : null;
}
