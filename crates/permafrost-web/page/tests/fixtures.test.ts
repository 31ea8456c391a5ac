// Reads every fixture with the WebAssembly build, which is the format's 32-bit platform.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { Failure } from "../src/problems.ts";
import type { Cell, FileEntry, Secrets } from "../src/protocol.ts";
import { DirectReader } from "./direct-reader.ts";
import { fixture, freeze, JAZMIN_FILES, permafrost, readJsonLines, sha256, write } from "./support.ts";

/** As fixtures/README.md describes it. */
interface Entry extends Credentials {
  file: string;
  program?: string;
  where?: string;
  unknown_feature?: string;
  expect: { error?: string; format?: string; state?: string; tables?: Table[]; files?: File[] };
}

interface Table {
  name: string;
  columns: string[];
  row_count: number;
  rows_sha256: string;
  sources_sha256?: Record<string, string>;
}

interface File {
  path: string;
  folder?: true;
  target?: string;
  sha256?: string;
  content_sha256?: string;
  rows?: string[];
}

interface JazminCase {
  file: string;
  opens: (Credentials & { files: Record<string, string>; views: { rows: [number, number][]; columns: string[] }[] })[];
  refused: Credentials[];
}

interface Credentials {
  key?: string;
  password?: string;
  unlock_token?: string;
}

function secretsOf({ key, password = "", unlock_token }: Credentials): Secrets {
  return { password, keyFiles: [key, unlock_token].filter((text) => text !== undefined) };
}

function open(path: string, credentials: Credentials) {
  const reader = new DirectReader(path);
  const overview = reader.ask("open", { secrets: secretsOf(credentials) });
  if (overview.isLocked) throw new Failure({ kind: "Key", fact: "it is locked" });
  return { reader, overview };
}

function isFailure(kind: string, words = ""): (error: unknown) => boolean {
  return (error) => error instanceof Failure && error.problem.kind === kind && error.message.includes(words);
}

function parseCsv(text: string): string[][] {
  const rows: string[][] = [[]];
  for (const [, quoted, bare = "", end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\n]*))([,\n])/gy)) {
    rows.at(-1)?.push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === "\n") rows.push([]);
  }
  return rows.slice(0, -1);
}

/** The manifest escapes the bytes of a path that are not ASCII. */
function unescaped(path: string): string {
  const byte = (_: string, hex?: string, other = "") => (hex ? String.fromCharCode(Number.parseInt(hex, 16)) : other);
  return Buffer.from(path.replace(/\\(?:x(..)|(.))/g, byte), "latin1").toString();
}

function checkTable(reader: DirectReader, table: number, expected: Table, condition?: string): void {
  const selection = { table, condition };
  const columns = reader.ask("columns", { table });
  assert.deepEqual(
    columns.map(({ name }, at) => expected.columns[at]?.startsWith(`${name}: `)),
    expected.columns.map(() => true),
  );
  assert.equal(sha256(reader.save("saveRows", { selection, columns: null, format: "jsonl" })), expected.rows_sha256);
  if (columns.length === 0) return;
  const saved = parseCsv(reader.save("saveRows", { selection, columns: null, format: "csv" }).toString());
  // The grid ends a whole float in ".0", as the terminal does, where an export may not.
  const plain = (row: Cell[]) => row.map((cell) => (cell ?? "").replace(/(?<=\d)\.0(?!\d)/g, ""));
  assert.deepEqual(reader.grid(selection).map(plain), saved.slice(1).map(plain));
}

function checkFile(reader: DirectReader, entry: FileEntry | undefined, expected: File, tables: Table[] = []): void {
  assert(entry, `${expected.path} is not listed`);
  if (expected.target) {
    assert.equal(entry.target, unescaped(expected.target));
    return;
  }
  assert.equal(entry.canSave, !expected.rows);
  if (expected.rows) {
    const table = tables.findIndex(({ name }) => name === entry.tables[0]);
    const rows = reader.save("saveRows", { selection: { table, source: entry.path }, columns: null, format: "jsonl" });
    assert.deepEqual(rows.toString().split("\n").slice(0, -1), expected.rows);
    return;
  }
  const saved = reader.save("saveFile", { file: entry.number });
  // Only the content of a repacked file is fixed, which the command unpacks.
  const unpacked = () => permafrost("thaw", freeze(basename(write(entry.name, saved))));
  assert.equal(sha256(expected.sha256 ? saved : unpacked()), expected.sha256 ?? expected.content_sha256);
}

function check(entry: Entry): void {
  const { format, state, tables = [], files = [] } = entry.expect;
  const { reader, overview } = open(fixture(entry.file), entry);
  assert.deepEqual(
    [overview.format, overview.tables],
    [format, tables.map(({ name, row_count }) => ({ name, rows: row_count }))],
  );
  for (const [at, table] of tables.entries()) checkTable(reader, at, table, entry.where);

  const listed = reader.files();
  const sources = tables.flatMap((table) => Object.entries(table.sources_sha256 ?? {}));
  for (const [path, sha256] of sources) checkFile(reader, listed.get(path), { path, sha256 });
  for (const file of files.filter(({ folder }) => !folder))
    checkFile(reader, listed.get(unescaped(file.path)), file, tables);

  const { damage, isPartial } = reader.ask("verify", { secrets: secretsOf(entry) });
  assert.equal(damage.length > 0 ? "damaged, but readable" : isPartial ? "partial" : "whole", state);
  const { audit, fileBytes } = reader.ask("storage", {});
  assert(fileBytes < audit.bytes);
}

function readAllRows(entry: Entry): void {
  const { reader, overview } = open(fixture(entry.file), entry);
  for (const table of overview.tables.keys()) reader.grid({ table });
}

for (const entry of JSON.parse(readFileSync(fixture("manifest.json"), "utf8")) as Entry[]) {
  test(entry.file, () => {
    // A browser can run no other program.
    const error = entry.program ? "Unsupported" : entry.expect.error;
    if (error) assert.throws(() => readAllRows(entry), isFailure(error, entry.program ?? entry.unknown_feature));
    else check(entry);
  });
}

for (const { file, opens, refused } of readJsonLines<JazminCase>(join(JAZMIN_FILES, "cases.jsonl"))) {
  test(file, () => {
    for (const { views, files, ...credentials } of opens) {
      const { reader } = open(join(JAZMIN_FILES, file), credentials);
      for (const [table, { rows, columns }] of views.entries()) {
        const names = reader.ask("columns", { table }).map(({ name }) => name);
        const count = rows.reduce((sum, [start, end]) => sum + end - start, 0);
        assert.deepEqual([names, reader.grid({ table }).length], [columns, count]);
      }
      const digestOf = ({ number }: FileEntry) => sha256(reader.save("saveFile", { file: number }));
      assert.deepEqual(Object.fromEntries([...reader.files()].map(([path, entry]) => [path, digestOf(entry)])), files);
      const { damage, isTorn } = reader.ask("verify", { secrets: secretsOf(credentials) });
      assert.deepEqual([damage.length > 0, isTorn], [file.includes("torn"), file.includes("torn")]);
    }
    for (const credentials of refused) assert.throws(() => open(join(JAZMIN_FILES, file), credentials), Failure);
  });
}

test("a file that outgrows the host's room is an error", () => {
  const { reader } = open(fixture("2/plain.permafrost"), {});
  const [{ number, bytes }] = [...reader.files().values()] as [FileEntry];
  reader.room = bytes - 1;
  assert.throws(() => reader.save("saveFile", { file: number }), isFailure("Limit", "no room"));
});

test("a file of a folder that is too long to be decoded whole comes back", () => {
  const padding = "x".repeat(1000);
  const text = `n,padding\n${Array.from({ length: 34_000 }, (_, n) => `${n},${padding}\n`).join("")}`;
  write("long/rows.csv", text);
  const { reader } = open(freeze("long"), {});
  const file = reader.files().get("long/rows.csv");
  assert.deepEqual(file?.tables, ["rows"]);
  checkFile(reader, file, { path: "long/rows.csv", sha256: sha256(Buffer.from(text)) });
});
