// A grid of any number of rows and columns, which has elements only for the cells in sight.

import type { Cells } from "./cells.ts";
import { element, plain } from "./dom.ts";
import type { Cell, Column, Problem } from "./protocol.ts";
import { digits } from "./wording.ts";

// In pixels. The heights and the size of the font are those of grid.css.
const ROW_HEIGHT = 28;
const HEADER_HEIGHT = 48;
const TYPE_FONT_SIZE = 11;
const CELL_PADDING = 26;
const MIN_WIDTH = 64;
const MAX_WIDTH = 380;
/** A nested type may have a name of any length, which is not worth a wide column. */
const MAX_TYPE_WIDTH = 150;
/** Browsers cut an element off at 17 to 33 million pixels. Past this height, a pixel of the scroll bar is many rows. */
const MAX_HEIGHT = 8_000_000;
const UNREADABLE = "unreadable";

const ruler = document.createElement("canvas").getContext("2d");

function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

export class Grid {
  /** Told of a cell that is to be shown in full. */
  onOpen: (row: number, column: number) => void = () => {};
  onCopy: (row: number, column: number) => void = () => {};
  /** Told after each drawing why a cell in sight cannot be read, if there is one. */
  onProblem: (problem: Problem | undefined) => void = () => {};
  readonly #extent = element("div", { class: "extent", role: "presentation" });
  readonly #sight = element("div", { class: "sight", role: "rowgroup" });
  #columns: Column[] = [];
  #widths: number[] = [];
  /** The positions in the table of the columns that are not hidden. */
  #shown: number[] = [];
  #cells: Cells | undefined;
  #rowCount = 0;
  /** The first row in sight. The scroll bar follows it, being too coarse to hold it. */
  #top = 0;
  #scrollTop = 0;
  #wheelRest = 0;
  /** Its column counts among those that are shown. */
  #active = { row: 0, column: 0 };

  constructor(private readonly root: HTMLElement) {
    this.#extent.append(this.#sight);
    root.replaceChildren(this.#extent);
    root.onscroll = () => this.#followScrollBar();
    root.onkeydown = (event) => this.#press(event);
    root.addEventListener("wheel", (event) => this.#turnWheel(event), { passive: false });
    new ResizeObserver(() => this.#draw()).observe(root);
  }

  setColumns(columns: Column[]): void {
    this.#columns = columns;
    this.#widths = columns.map(() => 0);
    this.#shown = [...columns.keys()];
    this.#active.column = 0;
    this.root.scrollLeft = 0;
  }

  show(columns: number[]): void {
    this.#shown = columns;
    this.#active.column = clamp(this.#active.column, 0, columns.length - 1);
    this.#draw();
  }

  /** Without cells it keeps its looks, and asks for nothing. */
  setCells(cells: Cells | undefined): void {
    if (cells !== this.#cells) this.#cells?.pause();
    this.#cells = cells;
    if (!cells) return;
    cells.onLoad = (columns, loaded) => {
      if (cells !== this.#cells) return;
      for (const [at, column] of columns.entries()) this.#widen(column, loaded[at] ?? [UNREADABLE]);
      this.#draw();
    };
  }

  setRowCount(count: number): void {
    this.#rowCount = count;
    this.#draw();
  }

  goTo(row: number): void {
    this.#top = this.#active.row = clamp(row, 0, this.#rowCount - 1);
    this.#draw();
  }

  get #rowsInSight(): number {
    return Math.max(1, Math.floor((this.root.clientHeight - HEADER_HEIGHT) / ROW_HEIGHT));
  }

  get #lastTop(): number {
    return Math.max(0, this.#rowCount - this.#rowsInSight);
  }

  get #scrollRange(): number {
    return Math.min(this.#lastTop * ROW_HEIGHT, MAX_HEIGHT);
  }

  get #numberWidth(): number {
    return CELL_PADDING + 8 * digits(Math.max(this.#rowCount, 10)).length;
  }

  #followScrollBar(): void {
    if (this.root.scrollTop !== this.#scrollTop && this.#scrollRange > 0) {
      this.#scrollTop = this.root.scrollTop;
      // A zoomed page may stop a fraction of a pixel before the end.
      const share = this.#scrollTop > this.#scrollRange - 1 ? 1 : this.#scrollTop / this.#scrollRange;
      this.#top = Math.round(share * this.#lastTop);
    }
    this.#draw(false);
  }

  /** Where the scroll bar is scaled, the browser's own scrolling would skip rows. */
  #turnWheel(event: WheelEvent): void {
    if (this.#scrollRange < MAX_HEIGHT || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    const unit = [1, ROW_HEIGHT, this.root.clientHeight][event.deltaMode] ?? 1;
    this.#wheelRest += (event.deltaY * unit) / ROW_HEIGHT;
    this.#top += Math.trunc(this.#wheelRest);
    this.#wheelRest %= 1;
    this.root.scrollLeft += event.deltaX * unit;
    this.#draw();
  }

  #press(event: KeyboardEvent): void {
    const { row, column } = this.#active;
    const isFar = event.ctrlKey || event.metaKey;
    const moves: Record<string, [number, number]> = {
      ArrowUp: [isFar ? 0 : row - 1, column],
      ArrowDown: [isFar ? Infinity : row + 1, column],
      ArrowLeft: [row, isFar ? 0 : column - 1],
      ArrowRight: [row, isFar ? Infinity : column + 1],
      PageUp: [row - this.#rowsInSight, column],
      PageDown: [row + this.#rowsInSight, column],
      Home: [isFar ? 0 : row, 0],
      End: [isFar ? Infinity : row, Infinity],
    };
    const move = event.altKey ? undefined : moves[event.key];
    if (move) this.#activate(...move);
    else if (event.key === "Enter") this.#tellOfActive(this.onOpen);
    else if (isFar && event.key === "c") this.#tellOfActive(this.onCopy);
    else return;
    event.preventDefault();
  }

  #tellOfActive(listener: (row: number, column: number) => void): void {
    const column = this.#shown[this.#active.column];
    if (column !== undefined && this.#active.row < this.#rowCount) listener(this.#active.row, column);
  }

  #activate(wantedRow: number, wantedColumn: number): void {
    const row = clamp(wantedRow, 0, this.#rowCount - 1);
    const column = clamp(wantedColumn, 0, this.#shown.length - 1);
    this.#active = { row, column };
    this.#top = clamp(this.#top, row - this.#rowsInSight + 1, row);
    const [left = 0, right = 0] = this.#edges().slice(column);
    const room = this.root.clientWidth - this.#numberWidth;
    this.root.scrollLeft = Math.min(left, Math.max(this.root.scrollLeft, right - room));
    this.#draw();
  }

  /** Where each shown column begins, and where the last ends. */
  #edges(): number[] {
    let edge = 0;
    const ends = this.#shown.map((column) => {
      edge += this.#widths[column] || MIN_WIDTH;
      return edge;
    });
    return [0, ...ends];
  }

  /** A column only ever grows, so that it holds still while the rows pass. */
  #widen(column: number, cells: Cell[]): void {
    const own = this.#columns[column];
    if (!ruler || !own) return;
    const { fontSize, fontFamily } = getComputedStyle(this.root);
    // The grid's digits are all as wide as a zero.
    const widthOf = (text: Cell) => ruler.measureText(plain(text ?? "null").replace(/\d/g, "0")).width + CELL_PADDING;
    ruler.font = `${TYPE_FONT_SIZE}px ${fontFamily}`;
    const typeWidth = Math.min(widthOf(kindOf(own)), MAX_TYPE_WIDTH);
    ruler.font = `600 ${fontSize} ${fontFamily}`;
    const widest = Math.max(this.#widths[column] ?? 0, typeWidth, ...[own.name, ...cells].map(widthOf));
    this.#widths[column] = clamp(Math.ceil(widest), MIN_WIDTH, MAX_WIDTH);
  }

  #draw(movesScrollBar = true): void {
    const { root } = this;
    if (root.clientHeight === 0) return;
    const edges = this.#edges();
    this.#top = clamp(this.#top, 0, this.#lastTop);
    this.#extent.style.width = `${this.#numberWidth + (edges.at(-1) ?? 0)}px`;
    this.#extent.style.height = `${root.clientHeight + this.#scrollRange}px`;
    this.#sight.style.height = `${root.clientHeight}px`;
    if (movesScrollBar) {
      const wanted = (this.#top / Math.max(1, this.#lastTop)) * this.#scrollRange;
      // Setting it needlessly would interrupt a smooth scroll.
      if (Math.abs(wanted - root.scrollTop) >= ROW_HEIGHT / 2) root.scrollTop = wanted;
      this.#scrollTop = root.scrollTop;
    }

    const start = Math.max(0, edges.findLastIndex((edge) => edge <= root.scrollLeft) - 1);
    const beyond = edges.findLastIndex((edge) => edge <= root.scrollLeft + root.clientWidth) + 2;
    const columns = this.#shown.slice(start, beyond);
    const end = Math.min(this.#rowCount, this.#top + this.#rowsInSight + 1);
    for (const column of columns) if (!this.#widths[column]) this.#widen(column, []);

    const line = (row: number, cells: HTMLElement[]) => {
      const label = row < 0 ? "" : digits(row + 1);
      const number = element("div", { role: row < 0 ? "presentation" : "rowheader", class: "number" }, label);
      number.style.width = `${this.#numberWidth}px`;
      number.style.marginRight = `${edges[start]}px`;
      for (const [at, cell] of cells.entries()) {
        cell.style.width = `${this.#widths[columns[at] ?? 0]}px`;
        cell.setAttribute("aria-colindex", String(start + at + 2));
      }
      return element("div", { role: "row", "aria-rowindex": row + 2 }, number, ...cells);
    };
    const rows = Array.from({ length: end - this.#top }, (_, at) => this.#top + at);
    const cellsOf = (row: number) => columns.map((column, at) => this.#cell(row, column, start + at));
    const headers = columns.map((column) => this.#header(column));
    this.#sight.replaceChildren(line(-1, headers), ...rows.map((row) => line(row, cellsOf(row))));

    const values = rows.flatMap((row) => columns.map((column) => this.#cells?.at(row, column)));
    root.setAttribute("aria-rowcount", String(this.#rowCount + 1));
    root.setAttribute("aria-colcount", String(this.#shown.length + 1));
    root.setAttribute("aria-busy", String(values.includes(undefined)));
    root.setAttribute("aria-activedescendant", this.#sight.querySelector(".active")?.id ?? "");
    this.onProblem(values.find((value) => typeof value === "object" && value !== null));
    this.#cells?.want({ first: this.#top, end, columns });
  }

  #header(column: number): HTMLElement {
    const own = this.#columns[column];
    const { name = "", isNumeric = false } = own ?? {};
    const kind = own ? kindOf(own) : "";
    const attributes = { role: "columnheader", class: isNumeric ? "numeric" : "", title: `${name}: ${kind}` };
    return element("div", attributes, element("b", {}, name), element("small", {}, kind));
  }

  #cell(row: number, column: number, shownAt: number): HTMLElement {
    const value = this.#cells?.at(row, column);
    const [state, text] = lookOf(value);
    const cell = element("div", { role: "gridcell", id: `cell-${row}-${column}`, class: state }, text);
    cell.classList.toggle("numeric", this.#columns[column]?.isNumeric);
    cell.classList.toggle("active", row === this.#active.row && shownAt === this.#active.column);
    // A click draws every cell anew, so no cell gets a double click of its own.
    cell.onclick = ({ detail: clicks }) => (clicks === 2 ? this.onOpen(row, column) : this.#activate(row, shownAt));
    return cell;
  }
}

function kindOf({ type, isRounded }: Column): string {
  return isRounded ? `${type}, rounded` : type;
}

function lookOf(value: Cell | Problem | undefined): [state: string, text: string] {
  if (value === undefined) return ["loading", ""];
  if (value === null) return ["null", "null"];
  return typeof value === "string" ? ["", value] : ["unreadable", UNREADABLE];
}
