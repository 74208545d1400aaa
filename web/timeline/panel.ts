// What stands beside the timeline: a slice, a stretch, the matches of a search, or the findings.

import { findingCost, findingTitle, partsView } from "../answers";
import type { Finding, PageData } from "../data";
import { button, type Child, html } from "../dom";
import * as format from "../format";
import { showButton } from "../links";
import type { EventInfo, Found, Frame, Label, Role, Slice, Source, Stretch, Track } from "./data";
import type { Range } from "./view";

export interface Actions {
  trackOf: (row: number) => Track | undefined;
  goTo: (slice: Slice) => void;
  find: (name: string) => void;
  focus: () => void;
  select: (range: Range) => void;
}

const KINDS: Record<string, string> = {
  communication: "Collective",
  copy: "Copy or fill",
  user: "Your code",
  library: "Library code",
  idle: "Idle GPU",
  pause: "Not recorded",
  unended: "Never ended",
};
const ROLES: Record<Role, string> = {
  launch: "Launched by",
  launched: "Launched",
  awaited: "Waited for",
  awaiting: "Held up",
  ahead: "Queued behind",
};
const OF_STACKS = "A stack is seen only at calls and samples, so these times are inferred.";
const OF_DEVICES = "From the first work that it gave the device to the last.";
const KEYS = [
  ["W S", "Zoom, as does Ctrl with the wheel"],
  ["A D", "Move, as does Shift with a drag"],
  ["Drag", "Select a stretch"],
  ["F", "Fit the selection; 0 fits all"],
  ["M", "Mark it; Shift keeps earlier marks"],
  ["← → ↑ ↓", "Select a neighbour"],
  ["[ ]", "Go to the cause, or to the effect"],
  ["/", "Search; Enter goes to the next"],
  ["P X", "Pin its track; fold its process"],
  ["C", "Light the critical path"],
];
const LISTED_LINKS = 6;
const LINES_AROUND = 3;

const block = (title: string, ...children: Child[]): HTMLElement =>
  html("div", { class: "block" }, html("h4", {}, title), ...children);
const note = (text: string | undefined): Child => text && html("p", { class: "quiet" }, text);

function factList(facts: [string, Child][]): HTMLElement {
  return html(
    "dl",
    { class: "facts" },
    ...facts.flatMap(([title, value]) => (value ? [html("dt", {}, title), html("dd", {}, value)] : [])),
  );
}

function framesOf(source: Source, label: Label): Frame[] {
  const frames: Frame[] = [];
  const isFrame = ({ kind }: Label): boolean => kind === "user" || kind === "library";
  for (
    let each = isFrame(label) ? label : source.labels.get(label.parent);
    each && isFrame(each);
    each = source.labels.get(each.parent)
  )
    frames.push({
      file: each.note,
      line: each.line,
      text: each.name.replace(/.*-packages\//, ""),
      isUsers: each.kind === "user",
    });
  return frames;
}

function sourceView(source: Source, stack: Frame[], site: Frame): HTMLElement[] {
  const place = html("code", {});
  const listing = html("div", {});
  async function open(frame: Frame): Promise<void> {
    [place.textContent, place.title] = [frame.text.replace(/^\S*\//, ""), frame.text];
    const text = frame.file && frame.line ? await source.sourceText(frame.file, frame.line) : "";
    if (place.title !== frame.text) return;
    if (typeof text === "string") return listing.replaceChildren(note(text) || "");
    const lines = text.lines.map((line, at) =>
      html(
        "div",
        { class: text.first + at === frame.line ? "own" : "" },
        html("span", {}, String(text.first + at)),
        line,
      ),
    );
    const code = html("pre", { class: "source", tabindex: 0, "aria-label": text.path }, ...lines);
    listing.replaceChildren(code, (!frame.file?.endsWith(text.path) && note(`As it is now in ${text.path}`)) || "");
    code.scrollTop = ((frame.line ?? 0) - text.first - LINES_AROUND) * (lines[0]?.offsetHeight ?? 0);
  }
  void open(site);
  const items = stack.map((frame) =>
    html(
      "li",
      { class: frame.isUsers ? "own" : "" },
      button(frame.text, () => void open(frame), { class: "link" }),
    ),
  );
  const list = html("ol", { class: "stack" }, ...items);
  return [block("Source", place, listing), block("Stack, innermost first", list)];
}

function linkFacts(source: Source, slice: Slice, { links }: EventInfo, actions: Actions): [string, Child][] {
  return (Object.keys(ROLES) as Role[]).map((role) => {
    const linked = links.filter((link) => link.role === role).map((link) => link.slice);
    const items = linked.slice(0, LISTED_LINKS).map((other) => {
      const lead = role === "launch" ? slice.begin - other.begin : role === "launched" ? other.begin - slice.begin : 0;
      const [own, theirs] = [slice, other].map(({ row }) => actions.trackOf(row)?.group);
      const name =
        (theirs === own ? "" : `${theirs ?? ""}: `) +
        (source.labels.get(other.label)?.brief.replace(/^void /, "") ?? "");
      const when =
        lead > 0 &&
        html("span", { class: "quiet" }, ` ${format.duration(lead)} ${role === "launch" ? "earlier" : "later"}`);
      return html(
        "div",
        {},
        button(name, () => actions.goTo(other), { class: "link" }),
        when,
      );
    });
    return [ROLES[role], linked.length > 0 && html("div", {}, ...items, linked.length > LISTED_LINKS && "and more")];
  });
}

// `info` is a sentence where there is none.
export function sliceView(
  source: Source,
  data: PageData | null,
  track: Track,
  slice: Slice,
  info: EventInfo | string,
  actions: Actions,
): Child[] {
  const label = source.labels.get(slice.label);
  if (!label) return [];
  const known = typeof info === "string" ? null : info;
  const isOpen = label.kind === "unended";
  // Only those of torch.profiler are measured, and they have no parents.
  const isSighted = track.kind === "stack" || (track.kind === "frames" && label.parent !== 0);
  const ns = slice.end - slice.begin;
  const group =
    ["stream", "collectives"].includes(track.kind) && data?.report.kernels.find(({ name }) => name === label.brief);
  const share = known?.shareOfPeak ? `${format.percent(known.shareOfPeak)} of peak, at ` : "";
  const own = { module: "Class", operator: "Inputs" }[label.kind];
  const stack = known?.stack ?? framesOf(source, label);
  const site = known?.site ?? (label.kind === "idle" ? stack.find(({ isUsers }) => isUsers) : undefined) ?? stack[0];
  const [code, frames] = site ? sourceView(source, stack, site) : [];
  const kind = KINDS[label.kind] ?? label.kind[0].toUpperCase() + label.kind.slice(1);
  return [
    html(
      "p",
      { class: "kind" },
      [kind, track.group, track.owner && track.title, known?.step && `step ${known.step}`].filter(Boolean).join(" · "),
    ),
    html("h3", { class: "name", tabindex: 0 }, label.name),
    factList([
      ["Duration", isOpen ? `unknown: still open after ${format.duration(ns)}` : format.exact(ns)],
      ["Begin", format.exact(slice.begin)],
      ["End", isOpen ? "not in the trace" : format.exact(slice.end)],
      [own ?? "", own && label.note],
      ["Arithmetic", !!known?.flopsPerSecond && share + format.quantity(known.flopsPerSecond, "FLOP/s")],
      ...(known ? linkFacts(source, slice, known, actions) : []),
    ]),
    note(typeof info === "string" ? info : ""),
    note(track.kind.startsWith("gpu_") ? OF_DEVICES : isSighted ? OF_STACKS : ""),
    code,
    known && known.facts.length > 0 && block("About it", factList(known.facts)),
    group &&
      block(
        "All with this name",
        factList([
          ["Count", format.count(group.count)],
          [
            "Total",
            format.duration(group.total_ns) + (group.share ? `, ${format.percent(group.share)} of kernel time` : ""),
          ],
          ["Median", group.median_ns !== null && format.duration(group.median_ns)],
          ["Verdict", group.verdict],
        ]),
      ),
    html(
      "div",
      { class: "actions" },
      button("Fit", actions.focus),
      button("Find all", () => actions.find(label.name)),
      ns > 0 && button("Break down", () => actions.select({ from: slice.begin, to: slice.end })),
    ),
    frames,
  ];
}

function rowList(rows: [Child, ...string[]][]): HTMLElement {
  const cells = ([name, ...numbers]: [Child, ...string[]]): HTMLElement =>
    html("tr", {}, html("td", {}, name), ...numbers.map((number) => html("td", { class: "number" }, number)));
  return html("table", { class: "rows" }, ...rows.map(cells));
}

function nameLink({ name, brief }: { name: string; brief: string }, actions: Actions): HTMLElement {
  return button(brief.replace(/^void /, ""), () => actions.find(name), { class: "link", title: name });
}

export function stretchView(
  data: PageData | null,
  who: string,
  range: Range,
  stretch: Stretch | string,
  actions: Actions,
): Child[] {
  const finding = data?.report.findings.find(
    ({ example }) => example?.begin_ns === range.from && example.end_ns === range.to,
  );
  const head = [
    html("p", { class: "kind" }, `Stretch · ${who}`),
    data && finding && html("ol", { class: "leads" }, lead(finding, data, html("p", {}, finding.remedy))),
    factList([
      ["Duration", format.exact(range.to - range.from)],
      ["Begin", format.exact(range.from)],
      ["End", format.exact(range.to)],
    ]),
  ];
  if (typeof stretch === "string") return [...head, note(stretch)];
  const titles: Record<string, string> = { ...data?.parts, short_gaps: "idle: in gaps under 50 µs" };
  const idle = stretch.idle.filter(({ place }) => place).slice(0, 8);
  const idleRow = ({ part, place, ns }: Stretch["idle"][number]): [Child, string] => [
    html(
      "span",
      { title: titles[part] ?? part },
      html("span", { class: "swatch", style: `background: var(--${part})` }),
      place.replace(/^\S*\//, ""),
    ),
    format.duration(ns),
  ];
  return [
    ...head,
    Object.values(stretch.parts).some((ns) => ns > 0)
      ? block("The devices' time", partsView(Object.entries(stretch.parts), titles))
      : note("It lies before a device's first work, after its last, or in a pause."),
    idle.length > 0 && block("Where the host was meanwhile", rowList(idle.map(idleRow))),
    stretch.work.length > 0 &&
      block(
        "Kernels and copies",
        rowList(
          stretch.work.map((each) => [nameLink(each, actions), format.count(each.count), format.duration(each.ns)]),
        ),
      ),
    stretch.omitted > 0 && note(`And ${format.count(stretch.omitted)} more names.`),
  ];
}

export function matchesView(source: Source, found: Found, actions: Actions): Child[] {
  const rows = found.names.flatMap(([count, id]): [Child, string][] => {
    const label = source.labels.get(id);
    return label ? [[nameLink(label, actions), format.count(count)]] : [];
  });
  return [
    html(
      "p",
      { class: "kind" },
      found.count === 0 ? "Nothing matches" : `${format.count(found.count)} in the whole trace`,
    ),
    note(found.count > 0 ? "Enter goes to the next, and with Shift to the one before." : ""),
    rowList(rows),
    found.name_count > rows.length && note(`And ${format.count(found.name_count - rows.length)} more names.`),
  ];
}

function lead(finding: Finding, { report }: PageData, next: Child): HTMLElement {
  const { gain_text, gain_ns, sites } = finding;
  const gain =
    gain_text &&
    gain_ns !== null &&
    html("span", { class: "gain", title: gain_text }, `predicted gain ${format.duration(gain_ns)}`);
  return html(
    "li",
    {},
    findingCost(finding, report),
    html("h3", {}, findingTitle(finding)),
    sites.length > 0 && html("code", {}, format.site(sites[0]).replace(/^\S*\//, "")),
    html("div", { class: "lead" }, next, gain),
  );
}

export function findingList(data: PageData | null): Child {
  const items = data?.report.findings.map((finding) => lead(finding, data, showButton(finding.example, "Show me")));
  if (!data || (items?.length === 0 && !data.no_finding)) return null;
  return block("What to fix", items?.length ? html("ol", { class: "leads" }, ...items) : note(data.no_finding));
}

export function keyList(): HTMLElement {
  const keys = (text: string): HTMLElement[] => text.split(" ").map((key) => html("kbd", {}, key));
  return block(
    "Keys",
    html(
      "dl",
      { class: "facts keys" },
      ...KEYS.flatMap(([key, does]) => [html("dt", {}, ...keys(key)), html("dd", {}, does)]),
    ),
  );
}
