// Builds elements. Every string becomes text, in which nothing acts: no markup, no control, no change of direction.

/** Controls, separators of lines, and the invisible characters that reorder or hide in text. */
const ACTING = /([\p{Cc}\p{Bidi_Control}\u2028\u2029\u200b\ufeff])/u;
const SYMBOLS: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

export type Child = Node | string;

function symbolOf(character: string): string {
  return SYMBOLS[character] ?? `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/** Splitting by a group puts what it matched at the odd positions. */
function mapActing<T>(text: string, map: (symbol: string) => T): (string | T)[] {
  return text.split(ACTING).map((part, at) => (at % 2 === 1 ? map(symbolOf(part)) : part));
}

/** For where no element can stand, such as a title or a file's name. */
export function plain(text: string): string {
  return mapActing(text, (symbol) => symbol).join("");
}

export function fill(parent: Element, ...children: Child[]): void {
  const mark = (symbol: string) => element("span", { class: "symbol" }, symbol);
  parent.replaceChildren();
  for (const child of children.flatMap((own): Child[] => (typeof own === "string" ? mapActing(own, mark) : [own]))) {
    if (child !== "") parent.append(child);
  }
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number | boolean> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, plain(String(value)));
  fill(made, ...children);
  return made;
}

export function button(label: string, act: () => void, kind = ""): HTMLButtonElement {
  const made = element("button", { type: "button", class: kind }, label);
  made.onclick = act;
  return made;
}

export function notice(tone: "good" | "warning" | "bad", ...children: Child[]): HTMLElement {
  return element("p", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, ...children);
}

/** A list of names with values, without those that have none. */
export function facts(pairs: [string, string | null | undefined | false][]): HTMLElement {
  const items = pairs.flatMap(([name, value]) => (value ? [element("dt", {}, name), element("dd", {}, value)] : []));
  return element("dl", { class: "facts" }, ...items);
}

/** The element of `page.html` with this id. */
export function part<Type extends HTMLElement = HTMLElement>(id: string): Type {
  return document.getElementById(id) as Type;
}
