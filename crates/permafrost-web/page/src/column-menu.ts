// The menu in which columns are hidden and shown.

import { element, fill, part } from "./dom.ts";
import type { Column } from "./protocol.ts";
import { digits } from "./wording.ts";

/** A table may have 100,000 columns. The search finds the others. */
const MAX_LISTED = 300;

export class ColumnMenu {
  onChange: (shown: number[]) => void = () => {};
  readonly #search = part<HTMLInputElement>("column-search");
  #columns: Column[] = [];
  #hidden = new Set<number>();

  constructor() {
    const dialog = part<HTMLDialogElement>("column-menu");
    part("columns").onclick = () => {
      this.#list();
      dialog.showModal();
    };
    this.#search.oninput = () => this.#list();
    for (const [id, isShown] of [
      ["show-columns", true],
      ["hide-columns", false],
    ] as const) {
      part(id).onclick = () => {
        this.#set(this.#found(), isShown);
        this.#list();
      };
    }
  }

  setColumns(columns: Column[]): void {
    this.#columns = columns;
    this.#hidden = new Set();
    this.#search.value = "";
    this.#label();
  }

  get shown(): number[] {
    return [...this.#columns.keys()].filter((column) => !this.#hidden.has(column));
  }

  #found(): number[] {
    const sought = this.#search.value.toLowerCase();
    return this.#columns.flatMap(({ name }, column) => (name.toLowerCase().includes(sought) ? [column] : []));
  }

  #list(): void {
    const found = this.#found();
    const items = found.slice(0, MAX_LISTED).map((column) => {
      const box = element("input", { type: "checkbox" });
      box.checked = !this.#hidden.has(column);
      box.onchange = () => this.#set([column], box.checked);
      return element("label", {}, box, element("span", {}, this.#columns[column]?.name ?? ""));
    });
    const rest = found.length - items.length;
    const hint = rest > 0 ? [element("p", { class: "hint" }, `Search to find the other ${digits(rest)}.`)] : [];
    fill(part("column-list"), ...items, ...hint);
  }

  #set(columns: number[], isShown: boolean): void {
    for (const column of columns) {
      if (isShown) this.#hidden.delete(column);
      else this.#hidden.add(column);
    }
    this.#label();
    this.onChange(this.shown);
  }

  #label(): void {
    const all = this.#columns.length;
    const shown = all - this.#hidden.size;
    fill(part("columns"), shown < all ? `Columns: ${digits(shown)} of ${digits(all)}` : "Columns");
    part<HTMLButtonElement>("save-rows").disabled = shown === 0;
  }
}
