// A picture of where an archive's bytes go, and what it says of itself.

import { element, facts, fill, part } from "./dom.ts";
import type { Audit, AuditedTable, Reply } from "./protocol.ts";
import { count, percent, size, tableName } from "./wording.ts";

/** As many as style.css has colours for. The smaller tables count as one. */
const COLOURED_TABLES = 5;
const MAX_BARS = 40;

interface Share {
  name: string;
  bytes: number;
  colour: string;
  table?: AuditedTable;
}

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

function sharesOf({ audit, fileBytes }: Reply<"storage">): Share[] {
  const tables = audit.tables.map((table) => {
    const bytes = sum(hasColumnBytes(table) ? table.columns : table.chunks);
    return { name: `Table ${table.name}`.trim(), bytes, colour: "", table };
  });
  const shares = [
    ...largest(tables, COLOURED_TABLES, "table", "others").map((own, at) => ({
      ...own,
      colour: own.colour || `c${at}`,
    })),
    { name: "Other file contents, and the list of files", bytes: fileBytes, colour: "files" },
  ];
  const name = audit.format === "2" ? "Parity, catalog and the rest" : "Headers, indexes and the rest";
  return [...shares, { name, bytes: audit.bytes - sum(shares), colour: "rest" }].filter(({ bytes }) => bytes > 0);
}

function block({ name, bytes, colour }: Share, whole: number): HTMLElement {
  const made = element("span", { class: `block ${colour}`, title: `${name}: ${size(bytes)}` });
  made.style.width = percent(bytes / whole);
  return made;
}

/** Each bar is measured against the longest, and each percentage against the archive. */
function bars(caption: string, shares: Share[], archiveBytes: number): HTMLElement {
  const longest = Math.max(1, ...shares.map(({ bytes }) => bytes));
  const rows = shares.map((share) =>
    element(
      "tr",
      {},
      element("th", { scope: "row", title: share.name }, share.name),
      element("td", { class: "bar" }, block(share, longest)),
      element("td", {}, size(share.bytes)),
      element("td", {}, percent(share.bytes / archiveBytes)),
    ),
  );
  return element("table", { class: "bars", "aria-label": caption }, element("tbody", {}, ...rows));
}

function columnBars({ table, colour }: Share, archiveBytes: number): HTMLElement[] {
  if (!table || !hasColumnBytes(table)) return [];
  const columns = table.columns.map(({ name, bytes }) => ({ name, bytes: bytes ?? 0, colour }));
  const title = `Columns of ${tableName(table.name)}`;
  return [element("h3", {}, title), bars(title, largest(columns, MAX_BARS, "column", colour), archiveBytes)];
}

function headline({ bytes, source_bytes: original }: Audit): string {
  if (!original) return size(bytes);
  const ratio = original >= bytes ? `${(original / bytes).toFixed(1)}× smaller` : "larger";
  return `${size(bytes)}, ${ratio} than its ${size(original)} of originals`;
}

export function showStorage(storage: Reply<"storage">): void {
  const { audit } = storage;
  const shares = sharesOf(storage);
  const details = Object.entries(audit.details).map(([name, value]): [string, string] => [
    name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " "),
    value,
  ]);
  const erasures = (audit.erasures ?? []).map(({ time, rows, files }): [string, string] => [
    "Erased",
    `${count(rows, "row")} and ${count(files, "file")}, on ${time}`,
  ]);
  fill(
    part("storage-panel"),
    element("h2", {}, headline(audit)),
    element("div", { class: "stack", "aria-hidden": true }, ...shares.map((share) => block(share, audit.bytes))),
    bars("Parts of the archive", shares, audit.bytes),
    ...shares.flatMap((share) => columnBars(share, audit.bytes)),
    element("h3", {}, "About this archive"),
    facts([
      ["Format", audit.format],
      ["Compression", audit.compression],
      ["Created", audit.created],
      ["Keep until", audit.retention_end],
      ["Expired", audit.expired ? "All of it" : !!audit.expired_files && count(audit.expired_files, "file")],
      ["Comment", audit.comment],
      ...erasures,
      ["Opens with", audit.key_slots.join(", or ")],
      ...details,
    ]),
  );
}
