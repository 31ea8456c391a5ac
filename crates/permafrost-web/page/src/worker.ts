// Runs the reader off the page's thread, where a file can be read without waiting for a promise.

import { initSync, Reader } from "../generated/reader.js";
import { attach, lastPanic } from "./host.ts";
import type { FromWorker, Outcome, ToWorker } from "./protocol.ts";

// Only a worker has it, and this project is checked against the types of a window.
declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

const REPORT_INTERVAL_MS = 100;

const blobReader = new FileReaderSync();
const send = (message: FromWorker) => postMessage(message);

let reader: Reader;
let crash: Outcome<never> | undefined;
let pieces: Blob[] = [];
let progress = { bytesRead: 0, bytesWritten: 0 };
let reportedAt = 0;

function advance(measure: keyof typeof progress, bytes: number): void {
  progress[measure] += bytes;
  if (performance.now() - reportedAt < REPORT_INTERVAL_MS) return;
  reportedAt = performance.now();
  send(progress);
}

function start(module: WebAssembly.Module, file: Blob): void {
  attach({
    read(start, length) {
      const bytes = new Uint8Array(blobReader.readAsArrayBuffer(file.slice(start, start + length)));
      advance("bytesRead", length);
      return bytes;
    },
    write(bytes) {
      const piece = new Blob([bytes]);
      // A browser that has no room for a blob says so only when that is read.
      if (blobReader.readAsArrayBuffer(piece.slice(-1)).byteLength === 0 || piece.size !== bytes.length) {
        throw new RangeError("the piece was cut short");
      }
      pieces.push(piece);
      advance("bytesWritten", bytes.length);
    },
  });
  initSync({ module });
  reader = new Reader(file.size);
}

/** A module that has trapped is in no state to be asked again. */
function guarded(work: () => Outcome<unknown> | undefined): Outcome<unknown> | undefined {
  try {
    return crash ?? work();
  } catch (error) {
    crash = { problem: { kind: "Crash", fact: `the reader stopped (${lastPanic() ?? error})` } };
    return crash;
  }
}

addEventListener("message", ({ data }: MessageEvent<ToWorker>) => {
  if ("module" in data) {
    guarded(() => void start(data.module, data.file));
    return;
  }
  progress = { bytesRead: 0, bytesWritten: 0 };
  const outcome = guarded(() => JSON.parse(reader.ask(JSON.stringify(data.request)))) as Outcome<unknown>;
  // What was written before a failure has passed no check.
  const output = new Blob("value" in outcome ? pieces : [], { type: "application/octet-stream" });
  pieces = [];
  send({ outcome, output });
});
