// Starts Chromium, and opens the built page from the disk.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { ROOT } from "./support.ts";

export const PAGE_URL = pathToFileURL(process.env.VIEWER_PAGE ?? join(ROOT, "target/viewer/permafrost.html")).href;
/** The first cell, once it has its value. */
export const FIRST_CELL = "#cell-0-0:not(.loading)";

/** Without these, Chromium itself calls home. */
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launch(): Promise<Browser> {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("chromium is not on the PATH; install it, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: QUIET });
}
