// The cells of a selection that are in sight or were lately, fetched a request at a time.

import type { Cell, Problem } from "./protocol.ts";
import type { Reader } from "./reader.ts";

/** More than the widest column shows. */
const GRID_CHARS = 200;
const ROWS_PER_REQUEST = 150;
const KEPT_ROWS = 3000;

/** The rows from `first` up to `end`, in some columns. */
export interface Area {
  first: number;
  end: number;
  columns: number[];
}

export class Cells {
  onLoad: (columns: number[], cells: Cell[][]) => void = () => {};
  onHealed: () => void = () => {};
  /** By row, and then by the column's position in the table. A problem stands for a cell that cannot be read. */
  readonly #rows = new Map<number, Map<number, Cell | Problem>>();
  #wanted: Area = { first: 0, end: 0, columns: [] };
  #isLoading = false;

  constructor(
    private readonly reader: Reader,
    private readonly onError: (error: unknown) => void,
  ) {}

  at(row: number, column: number): Cell | Problem | undefined {
    return this.#rows.get(row)?.get(column);
  }

  /** Replaces what was wanted before, so that what has been scrolled past is never fetched. */
  want(area: Area): void {
    this.#wanted = area;
    if (!this.#isLoading) this.#load().catch(this.onError);
  }

  /** For when the reader is about to get another selection. */
  pause(): void {
    this.#wanted = { first: 0, end: 0, columns: [] };
  }

  /** After a failure it stays loading, so that the same request is not made for ever. */
  async #load(): Promise<void> {
    this.#isLoading = true;
    for (let gap = this.#firstGap(); gap; gap = this.#firstGap()) {
      const { first, columns } = gap;
      const reply = await this.reader.ask("rows", { first, columns, count: ROWS_PER_REQUEST, mostChars: GRID_CHARS });
      if (this.#rows.size > KEPT_ROWS) this.#forgetDistant();
      for (let row = 0; row < reply.count; row++) {
        const cells = this.#rows.get(first + row) ?? new Map();
        for (const [at, column] of columns.entries()) cells.set(column, reply.problem ?? reply.columns?.[at]?.[row]);
        this.#rows.set(first + row, cells);
      }
      if (reply.hasHealed) this.onHealed();
      this.onLoad(columns, reply.columns ?? []);
    }
    this.#isLoading = false;
  }

  #firstGap(): { first: number; columns: number[] } | undefined {
    for (let row = this.#wanted.first; row < this.#wanted.end; row++) {
      const columns = this.#wanted.columns.filter((column) => !this.#rows.get(row)?.has(column));
      if (columns.length > 0) return { first: row, columns };
    }
    return undefined;
  }

  #forgetDistant(): void {
    for (const row of this.#rows.keys()) {
      if (row < this.#wanted.first || row >= this.#wanted.end) this.#rows.delete(row);
    }
  }
}
