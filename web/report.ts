// The page of `report --html`: one file, with the sections one below the other.

import * as address from "./address";
import type { PageData } from "./data";
import { html, section } from "./dom";
import * as format from "./format";
import { knowWholeNames, links } from "./links";
import { overview } from "./overview";
import { SECTIONS } from "./sections";
import { themeButton } from "./theme";
import { PackedSource } from "./timeline/packed";
import { Timeline } from "./timeline/timeline";

function timelineSection(source: PackedSource, data: PageData): HTMLElement {
  const timeline = new Timeline("", false);
  const exactNs = source.exact?.reduce((sum, [begin, end]) => sum + end - begin, 0);
  const element = section(
    "timeline",
    "Timeline",
    data.coverage.map((sentence) => `Part: ${sentence}`).join(" "),
    html("div", { class: "framed" }, timeline.element),
    exactNs !== undefined &&
      html(
        "p",
        { class: "quiet" },
        `This file has every event of the ${format.duration(exactNs)} that are green on the axis, and elsewhere the long ones and a summary. ` +
          "A report with --from and --to has another stretch, and gputap view has them all.",
      ),
  );
  const lead = (act: () => void): void => {
    address.remember();
    address.set({ view: "timeline" });
    element.scrollIntoView();
    timeline.canvas.focus({ preventScroll: true });
    act();
  };
  links.show = (span) => lead(() => timeline.show(span));
  links.find = (name) => lead(() => timeline.find(name));
  links.lightPath = () => lead(() => timeline.lightPath(true));
  address.onChange(() => void timeline.open());
  void timeline.open(source, data);
  return element;
}

async function start(): Promise<void> {
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as PageData & { timeline: string };
  knowWholeNames(data.whole_names);
  document.title = `${data.report.traces[0].path} · gputap`;
  const source = await PackedSource.unpack(data.timeline);
  const timeline = source.layout.tracks.length > 0 ? timelineSection(source, data) : null;
  const parts = SECTIONS.map(([title, , make]): [string, HTMLElement | null] => [title, make(data)]);
  parts.splice(
    SECTIONS.findIndex(([title]) => title === "Model"),
    0,
    ["Timeline", timeline],
  );
  const navigation = html("nav", { "aria-label": "Sections" });
  const main = html("main", {}, overview(data));
  const scroll = (): void => document.getElementById(address.get("view") ?? "")?.scrollIntoView();
  for (const [title, part] of parts) {
    if (!part) continue;
    main.append(part);
    const link = html("a", { href: `#view=${part.id}` }, title);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      address.remember();
      address.set({ view: part.id });
      scroll();
    });
    navigation.append(link);
  }
  document.body.append(html("header", {}, html("strong", {}, "gputap"), navigation, themeButton()), main);
  if (address.get("view")) scroll();
}

void start();
