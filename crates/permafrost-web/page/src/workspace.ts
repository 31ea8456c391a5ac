// The screen of an open archive: its tables and files at the side, and the panels beside them.

import { element, fill, notice, part } from "./dom.ts";
import { showFile } from "./file-panel.ts";
import { showIn } from "./problems.ts";
import { type Entry, type Listing, type Overview, ROOT_FOLDER } from "./protocol.ts";
import type { Reader, Source } from "./reader.ts";
import { RowsPanel } from "./rows-panel.ts";
import { showStorage } from "./storage-panel.ts";
import { type Item, type List, Tree } from "./tree.ts";
import { offerVerify } from "./verify-panel.ts";
import { digits, size, tableName } from "./wording.ts";

const TABS = ["contents", "rows", "file", "storage", "verify"] as const;
type Tab = (typeof TABS)[number];

const PARTIAL = "This archive is a salvage, and lacks some rows. Storage lists them.";
const HEALED = "Parity healed damage while these rows were read. They are right, and Verify says more.";

const rows = new RowsPanel();
const wideWindow = matchMedia("(min-width: 761px)");
const fileSearch = part<HTMLInputElement>("file-search");
const tabOf = (tab: Tab) => part(`${tab}-tab`);

/** In a wide window the contents are always in sight, and have no tab. */
function showTab(chosen: Tab): void {
  for (const tab of TABS) {
    tabOf(tab).setAttribute("aria-selected", String(tab === chosen));
    tabOf(tab).tabIndex = tab === chosen ? 0 : -1;
    part(`${tab}-panel`).classList.toggle("chosen", tab === chosen);
  }
  // What had the focus may have gone with its panel.
  const hasFocus = (document.activeElement as HTMLElement | null)?.offsetParent;
  if (!hasFocus) (chosen === "rows" ? part("grid") : tabOf(chosen)).focus();
}

part("tabs").onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  const tabs = TABS.map(tabOf).filter((tab) => tab.offsetParent);
  const next = tabs.at((tabs.indexOf(event.target as HTMLElement) + step) % tabs.length);
  next?.focus();
  next?.click();
};

wideWindow.onchange = ({ matches: isWide }) => {
  if (isWide && part("contents-panel").matches(".chosen")) tabOf(tabOf("rows").hidden ? "storage" : "rows").click();
};

/** Returns what stops all work on it, but for saving. */
export function showArchive(source: Source, reader: Reader, { tables, isPartial }: Overview): () => void {
  const report = showIn(part("contents-problem"));
  const tableTree = new Tree(part("tables"), report);
  const fileTree = new Tree(part("files"), report);

  function showRows(table: number, path?: string): Promise<void> {
    tableTree.mark(table);
    showTab("rows");
    return rows.select(table, path);
  }

  function itemOf(entry: Entry): Item {
    const { name } = entry;
    if (entry.type === "folder") {
      return { kind: "folder", name, detail: digits(entry.children), list: listOf(entry.number) };
    }
    const choose = () => {
      const position = (table: string) => tables.findIndex((own) => own.name === table);
      showFile(source, entry, (table) => showRows(position(table), entry.path));
      tabOf("file").hidden = false;
      showTab("file");
    };
    const mark = entry.edited ? "edited" : entry.expired ? "expired" : undefined;
    return { kind: entry.type, name, mark, title: entry.path, detail: entry.sha256 ? size(entry.bytes) : "", choose };
  }

  function itemsOf({ entries, total }: Listing): { items: Item[]; total: number } {
    return { items: entries.map(itemOf), total };
  }

  function listOf(folder: number): List {
    return (skip) => reader.ask("list", { folder, skip }).then(itemsOf);
  }

  async function findFiles(text: string): Promise<void> {
    const found: List = (skip) => reader.ask("find", { text, skip }).then(itemsOf);
    part("no-files").hidden = (await fileTree.show(text ? found : listOf(ROOT_FOLDER))) > 0;
  }

  async function showContents(): Promise<void> {
    const items = tables.map(({ name, rows }, table): Item => {
      return { kind: "table", name: tableName(name), detail: digits(rows), choose: () => showRows(table) };
    });
    await tableTree.show(async () => ({ items, total: items.length }));
    // The reader answers in order, and a long list of files must not hold up the first rows.
    if (tables.length > 0) await showRows(0);
    else tabOf(wideWindow.matches ? "storage" : "contents").click();
    part("file-section").hidden = (await fileTree.show(listOf(ROOT_FOLDER))) === 0;
  }

  for (const tab of TABS) tabOf(tab).onclick = () => showTab(tab);
  tabOf("storage").onclick = () => {
    showTab("storage");
    tabOf("storage").onclick = () => showTab("storage");
    reader.ask("storage", {}).then(showStorage, showIn(part("storage-panel")));
  };
  tabOf("rows").hidden = part("table-section").hidden = tables.length === 0;
  tabOf("file").hidden = part("file-section").hidden = part("no-files").hidden = true;
  fileSearch.value = "";
  fileSearch.oninput = () => findFiles(fileSearch.value.trim()).catch(report);
  fill(part("storage-panel"), element("p", { class: "hint" }, "Reading the catalog…"));
  fill(part("contents-problem"));
  fill(part("notices"), isPartial ? notice("warning", PARTIAL) : "");

  const healed = notice("warning", HEALED);
  rows.onHealed = () => healed.isConnected || part("notices").append(healed);
  rows.open({ source, reader, tables });
  showContents().catch(report);
  return offerVerify(part("verify-panel"), source, true);
}
