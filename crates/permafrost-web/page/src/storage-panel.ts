// A picture of where an archive's bytes go, and what it says of itself.

import { element, facts, fill, part } from "./dom.ts";
import type { Audit, AuditedTable, Reply } from "./protocol.ts";
import { count, moment, percent, size, tableName } from "./wording.ts";

/** As many as panels.css has colours for. The smaller tables count as one. */
const COLOURED_TABLES = 5;
const MAX_BARS = 20;

interface Share {
  name: string;
  bytes: number;
  colour: string;
}

type TableShare = Share & { table: AuditedTable };

function sum(parts: { bytes: number | null }[]): number {
  return parts.reduce((total, { bytes }) => total + (bytes ?? 0), 0);
}

/** Only format 2 stores its columns apart. */
function hasColumnBytes(table: AuditedTable): boolean {
  return table.columns.some((column) => column.bytes !== null);
}

/** The largest of these, and then the others as one. */
function largest(shares: Share[], most: number, noun: string, colour: string): Share[] {
  const sorted = shares.toSorted((a, b) => b.bytes - a.bytes);
  const others = sorted.splice(most);
  if (others.length > 0) sorted.push({ name: count(others.length, `other ${noun}`), bytes: sum(others), colour });
  return sorted;
}

/** The tables, the largest first. */
function tableShares(tables: AuditedTable[]): TableShare[] {
  const sized = tables.map((table) => ({ table, bytes: sum(hasColumnBytes(table) ? table.columns : table.chunks) }));
  return sized
    .sort((a, b) => b.bytes - a.bytes)
    .map((own, at) => ({
      ...own,
      name: `Table ${own.table.name}`.trim(),
      colour: at < COLOURED_TABLES ? `c${at}` : "others",
    }));
}

function sharesOf({ audit, fileBytes }: Reply<"storage">, tables: Share[]): Share[] {
  const shares = [
    ...largest(tables, COLOURED_TABLES, "table", "others"),
    { name: "Other file contents, and the list of files", bytes: fileBytes, colour: "files" },
  ];
  const name = audit.format === "2" ? "Parity, catalog and the rest" : "Headers, indexes and the rest";
  return [...shares, { name, bytes: audit.bytes - sum(shares), colour: "rest" }].filter(({ bytes }) => bytes > 0);
}

function block({ name, bytes, colour }: Share, whole: number): HTMLElement {
  const made = element("span", { class: `block ${colour}`, title: `${name}: ${size(bytes)}` });
  made.style.width = `${(100 * bytes) / whole}%`;
  return made;
}

/** Each bar is measured against the longest, and each percentage against the archive. */
function bars(caption: string, shares: Share[], archiveBytes: number): HTMLElement {
  const longest = Math.max(1, ...shares.map(({ bytes }) => bytes));
  const rows = shares.map((share) =>
    element(
      "tr",
      {},
      element("th", { scope: "row", title: share.name }, element("span", {}, share.name)),
      element("td", { class: "bar" }, block(share, longest)),
      element("td", {}, size(share.bytes)),
      element("td", {}, percent(share.bytes / archiveBytes)),
    ),
  );
  return element("table", { class: "bars", "aria-label": caption }, element("tbody", {}, ...rows));
}

function columnBars({ table, colour }: TableShare, archiveBytes: number): HTMLElement {
  const columns = table.columns.map(({ name, bytes }) => ({ name, bytes: bytes ?? 0, colour }));
  return bars("Columns", largest(columns, MAX_BARS, "column", colour), archiveBytes);
}

/** The columns of one table at a time, at first the largest. */
function columnSection(tables: TableShare[], archiveBytes: number): HTMLElement[] {
  const [first] = tables;
  if (!first) return [];
  const chart = element("div", { class: "chart" }, columnBars(first, archiveBytes));
  const menu = element("select", {}, ...tables.map(({ table }) => element("option", {}, tableName(table.name))));
  menu.onchange = () => fill(chart, columnBars(tables[menu.selectedIndex] ?? first, archiveBytes));
  return [element("h3", {}, element("label", {}, "Columns of ", menu)), chart];
}

function headline({ bytes, source_bytes: original }: Audit): string {
  if (!original) return size(bytes);
  const ratio = original >= bytes ? `${(original / bytes).toFixed(1)}× smaller` : "larger";
  return `${size(bytes)}, ${ratio} than its ${size(original)} of originals`;
}

export function showStorage(storage: Reply<"storage">): void {
  const { audit } = storage;
  const tables = tableShares(audit.tables);
  const shares = sharesOf(storage, tables);
  const details = Object.entries(audit.details).map(([name, value]): [string, string] => [
    name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " "),
    value,
  ]);
  const erasures = (audit.erasures ?? []).map(({ time, rows, files }): [string, string] => [
    "Erased",
    `${count(rows, "row")} and ${count(files, "file")}, on ${moment(time)}`,
  ]);
  fill(
    part("storage-panel"),
    element("h2", {}, headline(audit)),
    element("div", { class: "stack", "aria-hidden": true }, ...shares.map((share) => block(share, audit.bytes))),
    bars("Parts of the archive", shares, audit.bytes),
    ...columnSection(
      tables.filter(({ table }) => hasColumnBytes(table)),
      audit.bytes,
    ),
    element("h3", {}, "About this archive"),
    facts([
      ["Format", audit.format],
      ["Compression", audit.compression],
      ["Created", moment(audit.created)],
      ["Keep until", moment(audit.retention_end)],
      ["Expired", audit.expired ? "All of it" : !!audit.expired_files && count(audit.expired_files, "file")],
      ["Comment", audit.comment],
      ...erasures,
      ["Opens with", audit.key_slots.join(", or ")],
      ...details,
    ]),
  );
}
