// Saves a file in a worker of its own. The browser gets it only once all of it has been written and checked.

import { button, element, fill, part, plain } from "./dom.ts";
import { problemNotice, problemOf } from "./problems.ts";
import { Reader, type Source } from "./reader.ts";
import { size } from "./wording.ts";

/** Long enough to answer a browser that asks where to save. After it, the bytes are freed. */
const KEEP_MS = 120_000;

/** `bytes` is the length to expect, if that is known. */
export async function save(
  source: Source,
  name: string,
  write: (reader: Reader) => Promise<Blob>,
  bytes?: number,
): Promise<void> {
  const reader = new Reader(source);
  const title = element("bdi", {}, name);
  const status = element("small");
  const bar = element("progress", { "aria-label": `Saving ${name}` });
  const stop = button("Stop", () => reader.close());
  const job = element("div", { class: "job" }, element("div", {}, "Saving ", title, status, bar), stop);
  part("jobs").append(job);
  reader.onProgress = ({ bytesWritten }) => {
    if (bytesWritten === 0) return;
    fill(status, size(bytesWritten));
    if (bytes) bar.value = bytesWritten / bytes;
  };
  try {
    await reader.ask("open", { secrets: source.secrets });
    download(await write(reader), name);
    job.remove();
  } catch (error) {
    const problem = problemOf(error);
    const close = button("Close", () => job.remove());
    if (problem.kind === "Cancelled") job.remove();
    else fill(job, element("div", {}, title, " was not saved.", problemNotice(problem)), close);
  } finally {
    reader.close();
  }
}

function download(file: Blob, name: string): void {
  const url = URL.createObjectURL(file);
  element("a", { href: url, download: plain(name) }).click();
  setTimeout(() => URL.revokeObjectURL(url), KEEP_MS);
}
