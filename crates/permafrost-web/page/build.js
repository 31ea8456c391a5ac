// Joins the page, its worker and the WebAssembly reader into one file, at the path in VIEWER_PAGE.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

/** Small enough to be kept beside every archive, and to be sent by mail. */
const MAX_BYTES = 5_000_000;

/**
 * Not minified, so that whoever is handed the page can read what it does.
 * @param {string} entry
 * @param {Record<string, string>} define
 */
function bundle(entry, define = {}) {
  const { outputFiles } = buildSync({ entryPoints: [entry], bundle: true, write: false, target: "es2022", define });
  return outputFiles.map((file) => file.text).join("");
}

/** @param {string} text */
function hashSource(text) {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

const script = bundle("src/main.ts", { WORKER_SCRIPT: JSON.stringify(bundle("src/worker.ts")) });
const style = bundle("src/style.css");
const policy = [
  "default-src 'none'",
  `script-src ${hashSource(script)} 'wasm-unsafe-eval'`,
  `style-src ${hashSource(style)}`,
  "worker-src blob:",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
];
/** @type {Record<string, string>} */
const parts = {
  policy: policy.join("; "),
  style,
  script,
  reader: gzipSync(readFileSync("generated/reader_bg.wasm"), { level: 9 }).toString("base64"),
};
const page = readFileSync("src/page.html", "utf8").replace(/\{\{(\w+)\}\}/g, (mark, name) => parts[name] ?? mark);

const bytes = Buffer.byteLength(page);
const output = process.env.VIEWER_PAGE;
if (!output) throw new Error("VIEWER_PAGE is not set; run `cargo xtask viewer`");
if (bytes > MAX_BYTES) throw new Error(`the page has ${bytes} bytes, and may have ${MAX_BYTES}`);
mkdirSync(dirname(output), { recursive: true });
writeFileSync(output, page);
console.log(`${output}: ${bytes.toLocaleString("en")} bytes`);
