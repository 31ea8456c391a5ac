// The page's end of a worker that reads one file.

import { Failure } from "./problems.ts";
import type { FromWorker, Given, Problem, Reply, Requests, Secrets, ToWorker } from "./protocol.ts";

/** The text of `worker.ts` and all that it needs, which the build fills in. */
declare const WORKER_SCRIPT: string;

/** An archive, with what it takes to open it again in another worker. */
export interface Source {
  module: WebAssembly.Module;
  file: File;
  secrets: Secrets;
}

export interface Progress {
  bytesRead: number;
  bytesWritten: number;
}

interface Pending {
  resolve(answer: { value: unknown; output: Blob }): void;
  reject(failure: Failure): void;
}

const workerUrl = URL.createObjectURL(new Blob([WORKER_SCRIPT], { type: "text/javascript" }));

/** Compiles the reader, which the page holds as gzip in Base64. */
export async function compileModule(packed: string): Promise<WebAssembly.Module> {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(unpacked).arrayBuffer());
}

export class Reader {
  onProgress: (progress: Progress) => void = () => {};
  readonly #worker = new Worker(workerUrl);
  readonly #pending: Pending[] = [];
  #end: Problem | undefined;

  constructor({ module, file }: Source) {
    this.#worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.#receive(data);
    this.#worker.onerror = (event) => this.#stop({ kind: "Crash", fact: event.message || "the reader did not start" });
    this.#worker.postMessage({ module, file } satisfies ToWorker);
  }

  async ask<Type extends keyof Requests>(type: Type, given: Given<Type>): Promise<Reply<Type>> {
    return (await this.#send({ type, ...given })).value as Reply<Type>;
  }

  /** All that a request writes, once it has succeeded. */
  async save<Type extends "saveFile" | "saveRows">(type: Type, given: Given<Type>): Promise<Blob> {
    return (await this.#send({ type, ...given })).output;
  }

  /** Ends the worker at once. Whatever was asked of it fails as `Cancelled`. */
  close(): void {
    this.#stop({ kind: "Cancelled", fact: "it was stopped" });
  }

  #send(request: object): Promise<{ value: unknown; output: Blob }> {
    if (this.#end) return Promise.reject(new Failure(this.#end));
    this.#worker.postMessage({ request } satisfies ToWorker);
    return new Promise((resolve, reject) => this.#pending.push({ resolve, reject }));
  }

  #receive(message: FromWorker): void {
    if (!("outcome" in message)) {
      this.onProgress(message);
    } else if ("value" in message.outcome) {
      this.#pending.shift()?.resolve({ value: message.outcome.value, output: message.output });
    } else {
      this.#pending.shift()?.reject(new Failure(message.outcome.problem));
    }
  }

  #stop(problem: Problem): void {
    this.#end = problem;
    this.#worker.terminate();
    for (const pending of this.#pending.splice(0)) pending.reject(new Failure(problem));
  }
}
