// A tree whose folders are listed when they are opened, a part at a time.

import { element } from "./dom.ts";
import { digits } from "./wording.ts";

export interface Item {
  kind: "table" | "folder" | "file" | "link" | "more";
  name: string;
  /** A word of warning. */
  mark?: string;
  detail: string;
  /** Shown on hovering, in place of the name. */
  title?: string;
  list?: List;
  choose?: () => void;
}

/** Gives some of a folder's items after the first `skip`. */
export type List = (skip: number) => Promise<{ items: Item[]; total: number }>;

/** The items stand side by side in `root`, each with its level, so that the next one in sight is the next sibling. */
export class Tree {
  readonly #actions = new WeakMap<Element, () => void>();

  constructor(
    private readonly root: HTMLElement,
    private readonly onError: (error: unknown) => void,
  ) {
    root.replaceChildren();
    root.onkeydown = (event) => this.#press(event);
  }

  /** Resolves to the number of items at the top. */
  async show(list: List): Promise<number> {
    const { rows, total } = await this.#rows(list, 0, 1);
    this.root.replaceChildren(...rows);
    rows[0]?.setAttribute("tabindex", "0");
    // An archive of a folder would otherwise show one name.
    if (total === 1 && rows[0]?.hasAttribute("aria-expanded")) this.#actions.get(rows[0])?.();
    return total;
  }

  /** Marks the item at this position among those in sight. */
  mark(position: number): void {
    for (const [at, row] of [...this.root.children].entries()) {
      row.setAttribute("aria-selected", String(at === position));
    }
  }

  async #rows(list: List, skip: number, level: number): Promise<{ rows: HTMLElement[]; total: number }> {
    const { items, total } = await list(skip);
    const rows = items.map((item) => this.#row(item, level));
    const listed = skip + items.length;
    if (listed < total) {
      const more = this.#row({ kind: "more", name: `${digits(total - listed)} more…`, detail: "" }, level);
      this.#setAction(more, async () => {
        const { rows } = await this.#rows(list, listed, level);
        more.replaceWith(...rows);
        this.#focus(rows[0]);
      });
      rows.push(more);
    }
    return { rows, total };
  }

  #row({ kind, name, mark, detail, title = name, list, choose }: Item, level: number): HTMLElement {
    const attributes = { role: "treeitem", class: kind, tabindex: -1, "aria-level": level, title };
    const notes = [mark ? element("small", { class: "mark" }, mark) : "", element("small", {}, detail)];
    const row = element("div", attributes, element("span", { class: "name" }, name), ...notes);
    row.style.setProperty("--level", String(level));
    if (list) row.setAttribute("aria-expanded", "false");
    row.onclick = () => {
      this.#focus(row);
      this.#actions.get(row)?.();
    };
    this.#setAction(row, async () => {
      if (list) return this.#toggle(row, list);
      this.mark([...this.root.children].indexOf(row));
      choose?.();
    });
    return row;
  }

  /** An action does not begin again while it waits for the reader. */
  #setAction(row: HTMLElement, action: () => Promise<void>): void {
    this.#actions.set(row, async () => {
      if (row.hasAttribute("aria-busy")) return;
      row.setAttribute("aria-busy", "true");
      await action().catch(this.onError);
      row.removeAttribute("aria-busy");
    });
  }

  async #toggle(row: HTMLElement, list: List): Promise<void> {
    const wasOpen = isOpen(row);
    if (wasOpen) while (levelOf(row.nextElementSibling) > levelOf(row)) row.nextElementSibling?.remove();
    else row.after(...(await this.#rows(list, 0, levelOf(row) + 1)).rows);
    row.setAttribute("aria-expanded", String(!wasOpen));
  }

  #focus(row: Element | null | undefined): void {
    if (!(row instanceof HTMLElement)) return;
    this.root.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    row.tabIndex = 0;
    row.focus();
  }

  #press(event: KeyboardEvent): void {
    const row = event.target as HTMLElement;
    const act = () => this.#actions.get(row)?.();
    const keys: Record<string, () => void> = {
      ArrowDown: () => this.#focus(row.nextElementSibling),
      ArrowUp: () => this.#focus(row.previousElementSibling),
      ArrowRight: () => (row.getAttribute("aria-expanded") === "false" ? act() : this.#focus(firstChildOf(row))),
      ArrowLeft: () => (isOpen(row) ? act() : this.#focus(parentOf(row))),
      Home: () => this.#focus(this.root.firstElementChild),
      End: () => this.#focus(this.root.lastElementChild),
      Enter: act,
      " ": act,
    };
    const key = event.altKey ? undefined : keys[event.key];
    if (!key) return;
    event.preventDefault();
    key();
  }
}

function isOpen(row: Element): boolean {
  return row.getAttribute("aria-expanded") === "true";
}

function levelOf(row: Element | null): number {
  return Number(row?.getAttribute("aria-level") ?? 0);
}

function firstChildOf(row: Element): Element | null {
  return levelOf(row.nextElementSibling) > levelOf(row) ? row.nextElementSibling : null;
}

function parentOf(row: Element): Element | null {
  let before = row.previousElementSibling;
  while (before && levelOf(before) >= levelOf(row)) before = before.previousElementSibling;
  return before;
}
