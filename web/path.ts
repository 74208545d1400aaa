// The chain of work and waits that sets a step's time.

import { partsView, withoutUnits } from "./answers";
import type { PageData } from "./data";
import { button, html, section } from "./dom";
import * as format from "./format";
import { links } from "./links";
import { table } from "./table";

export function pathSection({ report: { critical_path, replay } }: PageData): HTMLElement | null {
  if (!replay || critical_path.length === 0) return null;
  const hasRanks = critical_path.some(({ rank }) => rank !== critical_path[0].rank);
  const longest = table(
    [...critical_path].sort((a, b) => b.end_ns - b.begin_ns - (a.end_ns - a.begin_ns)),
    [
      {
        title: "Longest stretches",
        value: ({ kind, name, pieces }) => (name ?? kind) + (pieces > 1 ? ", and others" : ""),
        press: (each) => links.show?.(each),
      },
      { title: "Kind", value: ({ kind }) => kind },
      { title: "Rank", value: ({ rank }) => (hasRanks ? rank : null), show: String },
      { title: "Line", value: (each) => format.site(each).replace(/^\S*\//, "") },
      { title: "Time", value: ({ begin_ns, end_ns }) => end_ns - begin_ns, show: format.duration },
    ],
    6,
  );
  const what = replay.of === "step" ? "A step" : "The trace";
  const changes = replay.changes?.map(({ change }) => change).join(", ");
  return section(
    "path",
    "Critical path",
    `${what} takes ${format.duration(replay.measured_ns)}, and ${format.duration(replay.replayed_ns)} when it is replayed unchanged`,
    html(
      "div",
      { class: "columns uneven" },
      html(
        "div",
        { class: "card" },
        html(
          "h3",
          {},
          (replay.path_step ? `Of step ${replay.path_step}` : "Of the trace") +
            (replay.evidence === "inferred" ? " (inferred)" : ""),
        ),
        partsView(withoutUnits(replay.path_totals), {}, 1, format.partOfPath),
        replay.predicted_ns !== undefined &&
          html("p", {}, `With ${changes ?? ""}, it would take ${format.duration(replay.predicted_ns)}.`),
        button("Light it on the timeline", () => links.lightPath?.(), { class: "link" }),
      ),
      html("div", { class: "card" }, longest.element),
    ),
  );
}
