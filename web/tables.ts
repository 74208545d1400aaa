import type { Group, Line, PageData, Report } from "./data";
import { html, searchBox, section, tabList } from "./dom";
import * as format from "./format";
import { type Column, type Table, table } from "./table";

const GROUP_COLUMNS: Column<Group>[] = [
  { title: "Name", value: (group) => group.name, find: (group) => group.name },
  { title: "Share", value: (group) => group.share, show: format.percent },
  { title: "GPU time", value: (group) => group.gpu_ns, show: format.duration },
  { title: "Total", value: (group) => group.total_ns, show: format.duration },
  { title: "Count", value: (group) => group.count, show: format.count },
  { title: "Mean", value: (group) => group.mean_ns, show: format.duration },
  { title: "Median", value: (group) => group.median_ns, show: format.duration },
  { title: "p99", value: (group) => group.p99_ns, show: format.duration },
  { title: "Bytes", value: (group) => group.bytes, show: format.bytes },
  { title: "Bandwidth", value: (group) => group.bytes_per_second, show: (rate) => format.quantity(rate, "bytes/s") },
  { title: "Verdict", value: (group) => group.verdict },
];

const LINE_COLUMNS: Column<Line>[] = [
  { title: "Line", value: format.site, find: format.place },
  { title: "GPU time", value: (line) => line.gpu_ns, show: format.duration },
  { title: "Count", value: (line) => line.count, show: format.count },
  { title: "Idle", value: (line) => line.idle_ns, show: format.duration },
];

interface Tab {
  title: string;
  key: string;
  rows: number;
  table: Table;
}

function tabsOf(report: Report): Tab[] {
  const tab = <Row>(title: string, key: string, rows: Row[], columns: Column<Row>[]): Tab => ({
    title,
    key,
    rows: rows.length,
    table: table(rows, columns),
  });
  const holders = report.peak_memory.flatMap((peak) => [
    ...peak.holders.map((holder) => ({ peak, place: format.site(holder) || "(no stack)", bytes: holder.bytes })),
    ...(peak.held_before_bytes > 0 ? [{ peak, place: "(before the trace began)", bytes: peak.held_before_bytes }] : []),
  ]);
  return [
    tab<Line>("Your lines", "lines", report.lines, LINE_COLUMNS),
    tab("Libraries' lines", "library_lines", report.lines[0]?.library_lines ?? [], LINE_COLUMNS),
    tab("Compilations", "compilation", report.compilation?.lines ?? [], [
      { title: "Line", value: (line) => format.site(line) || "(no stack)" },
      { title: "Compiler", value: (line) => line.compiler },
      { title: "Time", value: (line) => line.total_ns, show: format.duration },
      { title: "Count", value: (line) => line.count, show: format.count },
      { title: "Evidence", value: (line) => line.evidence },
    ]),
    tab("Kernels", "kernels", report.kernels, GROUP_COLUMNS),
    tab("Ranges", "ranges", report.ranges, GROUP_COLUMNS),
    tab("Copies", "copies", [...report.copies, ...report.fills], GROUP_COLUMNS),
    tab("Calls", "calls", report.calls, GROUP_COLUMNS),
    tab("Peak memory", "peak_memory", holders, [
      { title: "Allocated at", value: ({ place }) => place },
      { title: "Who", value: ({ peak }) => format.who(peak) },
      { title: "Bytes", value: ({ bytes }) => bytes, show: format.bytes },
      { title: "Share", value: ({ peak, bytes }) => bytes / peak.bytes, show: format.percent },
    ]),
  ].filter(({ rows }) => rows > 0);
}

export function tablesSection({ report, omitted }: PageData): HTMLElement | null {
  const tabs = tabsOf(report);
  if (tabs.length === 0) return null;
  const panel = html("div", { role: "tabpanel" });
  const list = tabList(
    tabs.map(({ title }) => title),
    (chosen) => {
      const left = omitted[tabs[chosen].key];
      panel.setAttribute("aria-label", tabs[chosen].title);
      panel.replaceChildren(
        tabs[chosen].table.element,
        left ? html("p", { class: "quiet" }, `The least ${format.count(left)} rows are only in report --json.`) : "",
      );
    },
  );
  const search = searchBox("Search the tables", (words) => tabs.forEach((each) => each.table.search(words)));
  return section(
    "tables",
    "Tables",
    "",
    html("div", { class: "card" }, html("div", { class: "tools" }, list, search), panel),
  );
}
