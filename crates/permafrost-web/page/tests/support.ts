// What all tests share: the repository's files, and the permafrost command in a scratch folder.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

/** npm runs the tests in `page/`. */
export const ROOT = resolve("../../..");
export const JAZMIN_FILES = join(ROOT, "crates/permafrost-jazmin/src/tests/library");
/** The archives are made on 9 September 2001. */
const STORED = "1000000000";

const folder = mkdtempSync(join(tmpdir(), "permafrost-viewer-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function fixture(name: string): string {
  return join(ROOT, "fixtures", name);
}

export function scratch(name: string): string {
  return join(folder, name);
}

export function write(name: string, content: string | Uint8Array): string {
  mkdirSync(dirname(scratch(name)), { recursive: true });
  writeFileSync(scratch(name), content);
  return scratch(name);
}

/** Runs the command, and returns what it prints. */
export function permafrost(...words: string[]): Buffer {
  const binary = process.env.PERMAFROST_BINARY;
  if (!binary) throw new Error("PERMAFROST_BINARY is not set; run `cargo xtask viewer --test`");
  const env = { ...process.env, PERMAFROST_KEY: undefined, SOURCE_DATE_EPOCH: STORED };
  return execFileSync(binary, words, { cwd: folder, env, stdio: "pipe", maxBuffer: Infinity });
}

/** Returns the archive's path. */
export function freeze(input: string, ...flags: string[]): string {
  const archive = scratch(`${input}.permafrost`);
  permafrost("freeze", input, "-o", archive, "--force", "--level", "fast", ...flags);
  return archive;
}

export function sha256(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

export function readJsonLines<Line>(path: string): Line[] {
  const lines = readFileSync(path, "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}
