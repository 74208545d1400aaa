// How the ranks differ: in their steps, in their collectives, and in where each stopped.

import type { PageData, Site } from "./data";
import { html, section } from "./dom";
import * as format from "./format";
import { heatMap } from "./heat_map";
import { table } from "./table";

export function ranksSection({ report, grid }: PageData): HTMLElement | null {
  const activity = (each: (Site & { name: string }) | null): string =>
    each ? [each.name, format.site(each)].filter(Boolean).join(", at ") : "";
  const states =
    report.last_states.length > 0 &&
    table(report.last_states, [
      { title: "Who", value: (state) => format.who(state) + (state.out_of_step ? ", out of step" : "") },
      { title: "Collectives", value: (state) => state.collectives, show: format.count },
      { title: "Last finished", value: (state) => activity(state.last_finished) },
      { title: "First unfinished", value: (state) => activity(state.first_unfinished) },
      { title: "Host", value: (state) => (state.host ? format.site(state.host) : "") },
    ]);
  const waits =
    report.straggler &&
    table(report.straggler.ranks, [
      { title: "Who", value: format.who },
      { title: "Waited in collectives", value: (rank) => rank.waited_ns, show: format.duration },
      { title: "Came last", value: (rank) => rank.last, show: format.count },
    ]);
  if (!states && !waits && grid.rows.length < 2) return null;
  return section(
    "ranks",
    "Ranks",
    "",
    grid.rows.length > 1 && heatMap(grid),
    states && html("div", { class: "card" }, states.element),
    waits && html("div", { class: "card" }, waits.element),
  );
}
