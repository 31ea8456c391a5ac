// The grid with its controls: the condition, the choice of columns, and saving.

import { Cells } from "./cells.ts";
import { ColumnMenu } from "./column-menu.ts";
import { button, element, fill, part } from "./dom.ts";
import { Grid } from "./grid.ts";
import { problemNotice, problemOf, showIn } from "./problems.ts";
import type { Cell, Column, Overview, Problem, Selection, Tally } from "./protocol.ts";
import type { Reader, Source } from "./reader.ts";
import { save } from "./saving.ts";
import { count, digits, tableName } from "./wording.ts";

/** More would make the page slow to lay out. */
const DIALOG_CHARS = 100_000;
/** No cell is longer. */
const ALL_CHARS = 2 ** 31;
/** Drawing the grid after each small chunk would take longer than searching it. */
const TALLY_INTERVAL_MS = 200;
const CONDITION_ADVICE = `A condition looks like this: "unit price" > 10 AND city = 'Oslo'`;

interface Opened {
  source: Source;
  reader: Reader;
  tables: Overview["tables"];
}

export class RowsPanel {
  onHealed: () => void = () => {};
  readonly #grid = new Grid(part("grid"));
  readonly #menu = new ColumnMenu();
  readonly #condition = part<HTMLInputElement>("condition");
  readonly #report = showIn(part("rows-problem"));
  #opened: Opened | undefined;
  #columns: Column[] = [];
  /** What the grid shows, and the reader has selected. */
  #current: { selection: Selection; cells: Cells } | undefined;
  /** Each change waits for the one before, since the reader has one selection. */
  #changes = Promise.resolve();
  #cellProblem: Problem | undefined;

  constructor() {
    this.#menu.onChange = (shown) => this.#grid.show(shown);
    this.#grid.onOpen = (row, column) => this.#openCell(row, column).catch(this.#report);
    this.#grid.onCopy = (row, column) => this.#copyCell(row, column).catch(this.#report);
    this.#grid.onProblem = (problem) => {
      if (problem?.fact === this.#cellProblem?.fact) return;
      this.#cellProblem = problem;
      part("cell-problem").replaceChildren(...(problem ? [problemNotice(problem)] : []));
    };
    part("filter").onsubmit = (event) => {
      event.preventDefault();
      this.#refine({ condition: this.#condition.value.trim() || undefined });
    };
    this.#condition.oninput = () => {
      if (this.#condition.value === "" && this.#current?.selection.condition) this.#refine({ condition: undefined });
    };
    part("jump").onsubmit = (event) => {
      event.preventDefault();
      this.#grid.goTo(part<HTMLInputElement>("row-number").valueAsNumber - 1);
      part("grid").focus();
    };
    part("save-rows").onclick = () => this.#save();
  }

  /** Turns to another archive. */
  open(opened: Opened): void {
    this.#opened = opened;
    this.#current = undefined;
    this.#grid.setCells(undefined);
    this.#grid.setColumns([]);
    this.#grid.setRowCount(0);
    part("no-rows").hidden = true;
    for (const id of ["rows-problem", "tally", "row-source"]) part(id).replaceChildren();
  }

  /** Shows a table's rows, or those from one file. Resolves once the first have been asked for. */
  select(table: number, source?: string): Promise<void> {
    this.#condition.value = "";
    return this.#enqueue(() => ({ table, source }));
  }

  #refine(change: Partial<Selection>): void {
    this.#enqueue(() => this.#current && { ...this.#current.selection, ...change });
  }

  /** `choose` is called when its turn comes, and so builds on the changes before it. */
  #enqueue(choose: () => Selection | undefined): Promise<void> {
    const opened = this.#opened;
    this.#changes = this.#changes.then(() => {
      const selection = choose();
      return opened && selection && this.#change(opened, selection);
    });
    return this.#changes;
  }

  async #change({ reader }: Opened, selection: Selection): Promise<void> {
    const earlier = this.#current;
    this.#grid.setCells(undefined);
    try {
      const isOtherTable = selection.table !== earlier?.selection.table;
      const columns = isOtherTable ? await reader.ask("columns", { table: selection.table }) : this.#columns;
      const tally = await reader.ask("select", { selection });
      if (isOtherTable) {
        this.#columns = columns;
        this.#grid.setColumns(columns);
        this.#menu.setColumns(columns);
      }
      this.#begin(reader, selection, tally);
    } catch (error) {
      const problem = problemOf(error);
      if (problem.kind === "Cancelled") return;
      const isOfCondition = problem.kind === "Usage" && selection.condition !== undefined;
      part("rows-problem").replaceChildren(problemNotice(problem, isOfCondition ? CONDITION_ADVICE : undefined));
      this.#grid.setCells(earlier?.cells);
      this.#grid.show(this.#menu.shown);
    }
  }

  #begin(reader: Reader, selection: Selection, tally: Tally): void {
    const cells = new Cells(reader, this.#report);
    cells.onHealed = this.onHealed;
    this.#current = { selection, cells };
    part("rows-problem").replaceChildren();
    const showAll = button("Show all", () => this.#refine({ source: undefined }), "link");
    fill(part("row-source"), ...(selection.source ? ["from ", element("bdi", {}, selection.source), showAll] : []));
    this.#grid.setRowCount(0);
    this.#grid.goTo(0);
    this.#grid.setCells(cells);
    this.#count(reader, cells, tally).catch((error) => {
      this.#report(error);
      if (this.#current?.cells === cells) part("tally").append(", then counting failed");
    });
  }

  /** The rows that match show while the rest of the table is searched. */
  async #count(reader: Reader, cells: Cells, first: Tally): Promise<void> {
    let tally = first;
    let pending: ReturnType<typeof setTimeout> | undefined;
    const isCurrent = () => this.#current?.cells === cells;
    const show = () => {
      clearTimeout(pending);
      pending = undefined;
      if (isCurrent()) this.#showTally(tally);
    };
    show();
    try {
      while (tally.counted < tally.chunks) {
        await this.#changes;
        if (!isCurrent()) return;
        tally = await reader.ask("count", {});
        pending ??= setTimeout(show, TALLY_INTERVAL_MS);
      }
    } finally {
      // The rows before a chunk that cannot be read show too.
      show();
    }
  }

  #showTally({ rows, counted, chunks }: Tally): void {
    const all = this.#table?.rows ?? 0;
    const found = rows === all ? count(all, "row") : `${digits(rows)} of ${count(all, "row")}`;
    const searched = `${count(rows, "row")} so far, ${Math.floor((counted / chunks) * 100)}% searched`;
    fill(part("tally"), counted < chunks ? searched : found);
    part("no-rows").hidden = rows > 0 || counted < chunks;
    this.#grid.setRowCount(rows);
  }

  get #table(): Overview["tables"][number] | undefined {
    return this.#opened?.tables[this.#current?.selection.table ?? -1];
  }

  /** The grid has only the start of a long cell. */
  async #readCell(first: number, column: number, mostChars: number): Promise<Cell | undefined> {
    await this.#changes;
    const rows = await this.#opened?.reader.ask("rows", { first, count: 1, columns: [column], mostChars });
    return rows?.columns?.[0]?.[0];
  }

  async #copyCell(row: number, column: number): Promise<void> {
    const value = await this.#readCell(row, column, ALL_CHARS);
    if (value === undefined) return;
    try {
      await navigator.clipboard.writeText(value ?? "");
    } catch {
      // Where the browser refuses, the text can still be selected by hand.
      await this.#openCell(row, column);
    }
  }

  async #openCell(row: number, column: number): Promise<void> {
    const value = await this.#readCell(row, column, DIALOG_CHARS);
    if (value === undefined) return;
    fill(part("cell-title"), element("bdi", {}, this.#columns[column]?.name ?? ""), `, row ${digits(row + 1)}`);
    const lines = value?.split("\n").map((line) => element("div", {}, line));
    part("cell-value").replaceChildren();
    for (const line of lines ?? [element("div", { class: "null" }, "null")]) part("cell-value").append(line);
    part("cell-cut").hidden = [...(value ?? "")].length <= DIALOG_CHARS;
    part<HTMLDialogElement>("cell").showModal();
  }

  async #save(): Promise<void> {
    await this.#changes;
    if (!this.#opened || !this.#current) return;
    const { shown } = this.#menu;
    const { selection } = this.#current;
    const columns = shown.length < this.#columns.length ? shown : null;
    const name = `${tableName(this.#table?.name ?? "")}.csv`;
    await save(this.#opened.source, name, (reader) => reader.save("saveRows", { selection, columns, format: "csv" }));
  }
}
