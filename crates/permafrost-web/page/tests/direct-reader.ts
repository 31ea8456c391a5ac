// The WebAssembly reader on this thread, without a page or a worker.

import { readFileSync } from "node:fs";
import { initSync, Reader } from "../generated/reader.js";
import { attach, lastPanic } from "../src/host.ts";
import { Failure } from "../src/problems.ts";
import type { Cell, FileEntry, Given, Outcome, Reply, Requests, Selection } from "../src/protocol.ts";

initSync({ module: readFileSync("generated/reader_bg.wasm") });

export class DirectReader {
  /** How many bytes may be saved before the host says that it has no room. */
  room = Infinity;
  readonly #archive: Buffer;
  readonly #reader: Reader;
  #pieces: Buffer[] = [];

  constructor(path: string) {
    this.#archive = readFileSync(path);
    this.#reader = new Reader(this.#archive.length);
  }

  ask<Type extends keyof Requests>(type: Type, given: Given<Type>): Reply<Type> {
    this.#pieces = [];
    attach({
      read: (start, length) => this.#archive.subarray(start, start + length),
      write: (bytes) => {
        this.room -= bytes.length;
        if (this.room < 0) throw new RangeError("no room");
        this.#pieces.push(Buffer.from(bytes));
      },
    });
    let outcome: Outcome<Reply<Type>>;
    try {
      outcome = JSON.parse(this.#reader.ask(JSON.stringify({ type, ...given })));
    } catch (cause) {
      throw new Error(lastPanic(), { cause });
    }
    if ("problem" in outcome) throw new Failure(outcome.problem);
    return outcome.value;
  }

  save<Type extends "saveFile" | "saveRows">(type: Type, given: Given<Type>): Buffer {
    this.ask(type, given);
    return Buffer.concat(this.#pieces);
  }

  /** Every file and link below a folder, by path. */
  files(folder = 0, found = new Map<string, FileEntry>()): Map<string, FileEntry> {
    for (let skip = 0, total = 1; skip < total; ) {
      const listed = this.ask("list", { folder, skip });
      for (const entry of listed.entries) {
        if (entry.type === "folder") this.files(entry.number, found);
        else found.set(entry.path, entry);
      }
      total = listed.total;
      skip += listed.entries.length;
    }
    return found;
  }

  /** All the rows that the grid would show. */
  grid(selection: Selection): Cell[][] {
    const columns = [...this.ask("columns", { table: selection.table }).keys()];
    let tally = this.ask("select", { selection });
    while (tally.counted < tally.chunks) tally = this.ask("count", {});
    const rows: Cell[][] = [];
    while (rows.length < tally.rows) {
      const part = this.ask("rows", { first: rows.length, count: 1000, columns, mostChars: 1 << 30 });
      if (part.problem) throw new Failure(part.problem);
      for (let row = 0; row < part.count; row++) rows.push(columns.map((at) => part.columns?.[at]?.[row] ?? null));
    }
    return rows;
  }
}
