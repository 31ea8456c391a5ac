// Takes a file, asks for its keys where it has any, and shows it.

import { fill, part, plain } from "./dom.ts";
import { Failure, problemNotice, problemOf } from "./problems.ts";
import { NO_SECRETS, type Secrets } from "./protocol.ts";
import { compileModule, Reader, type Source } from "./reader.ts";
import { offerVerify } from "./verify-panel.ts";
import { size } from "./wording.ts";
import { showArchive } from "./workspace.ts";

const SCREENS = ["welcome", "opening", "closed", "workspace"] as const;
/** Far more than any key, so that a wrong file is not read whole. */
const MAX_KEY_FILE_BYTES = 1 << 16;
const KEY_SERVICE = /^\w+-kms /;
const KEY_ADVICE = "Check the password or the key file, and try again.";
const BROWSER_ADVICE = "It needs a browser from 2023 or later, in which WebAssembly is turned on.";

const archiveInput = part<HTMLInputElement>("archive");
const password = part<HTMLInputElement>("password");
const keyFiles = part<HTMLInputElement>("key-files");
const unlockForm = part<HTMLFormElement>("unlock");
const compiled = compileModule(part("reader").textContent);

/** What ends the work on the archive in hand. */
let stops: (() => void)[] = [];

function showScreen(chosen: (typeof SCREENS)[number]): void {
  for (const screen of SCREENS) part(screen).hidden = screen !== chosen;
}

async function open(file: File): Promise<void> {
  const source = { module: await compiled, file, secrets: NO_SECRETS };
  for (const stop of stops) stop();
  const reader = new Reader(source);
  stops = [() => reader.close()];
  document.title = `${plain(file.name)} – Permafrost`;
  fill(part("archive-name"), file.name);
  fill(part("archive-size"), size(file.size));
  fill(part("open-problem"));
  unlockForm.reset();
  showScreen("opening");
  try {
    const overview = await reader.ask("open", { secrets: NO_SECRETS });
    if (overview.isLocked) return askForKeys(source, reader, overview.keySlots);
    showScreen("workspace");
    stops.push(showArchive(source, reader, overview));
  } catch (error) {
    const problem = problemOf(error);
    if (problem.kind === "Cancelled") return;
    showClosed(source, "This file cannot be opened", problem.kind === "Damaged");
    fill(part("open-problem"), problemNotice(problem));
  }
}

/** An archive that is locked, or too damaged to open, can still have its stored bytes checked. */
function showClosed(source: Source, title: string, canVerify: boolean): void {
  fill(part("closed-title"), title);
  unlockForm.hidden = true;
  part("closed-verify").hidden = !canVerify;
  stops.push(offerVerify(part("closed-verify"), source, false));
  showScreen("closed");
}

function askForKeys(source: Source, reader: Reader, keySlots: string[]): void {
  showClosed(source, "This archive is encrypted", true);
  fill(part("key-slots"), `It opens with: ${keySlots.join(", or ")}.`);
  part("key-service").hidden = !keySlots.some((slot) => KEY_SERVICE.test(slot));
  unlockForm.hidden = false;
  password.focus();
  unlockForm.onsubmit = async (event) => {
    event.preventDefault();
    const submit = part<HTMLButtonElement>("unlock-button");
    submit.disabled = true;
    fill(submit, "Unlocking…");
    try {
      const secrets = await readSecrets();
      const overview = await reader.ask("open", { secrets });
      if (overview.isLocked) throw new Failure({ kind: "Key", fact: "it needs a password or a key file" });
      unlockForm.reset();
      showScreen("workspace");
      stops.push(showArchive({ ...source, secrets }, reader, overview));
    } catch (error) {
      const problem = problemOf(error);
      if (problem.kind === "Cancelled") return;
      // The form already says which keys it needs.
      const fact = problem.fact.replace(/^the key is wrong;.*/, "that does not open this archive");
      fill(part("open-problem"), problemNotice({ ...problem, fact }, problem.kind === "Key" ? KEY_ADVICE : undefined));
      // A key file that is no key would otherwise fail every later try.
      keyFiles.value = "";
      password.select();
    } finally {
      submit.disabled = false;
      fill(submit, "Unlock");
    }
  };
}

async function readSecrets(): Promise<Secrets> {
  const texts = [...(keyFiles.files ?? [])].map((file) => file.slice(0, MAX_KEY_FILE_BYTES).text());
  return { password: password.value, keyFiles: await Promise.all(texts) };
}

function choose(file: File | undefined): void {
  // The welcome screen says why, if the reader did not compile.
  if (file) open(file).catch(() => showScreen("welcome"));
}

compiled.catch((error) => {
  const fact = `this browser cannot run the reader (${error})`;
  fill(part("welcome-problem"), problemNotice({ kind: "Unsupported", fact }, BROWSER_ADVICE));
});

for (const id of ["choose", "choose-first"]) part(id).onclick = () => archiveInput.click();
archiveInput.onchange = () => {
  choose(archiveInput.files?.[0]);
  // The same file can then be chosen again, after a repair.
  archiveInput.value = "";
};

document.ondragover = (event) => {
  if (event.target === keyFiles || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  document.body.classList.remove("dropping");
  if (event.target === keyFiles || !event.dataTransfer?.files.length) return;
  event.preventDefault();
  choose(event.dataTransfer.files[0]);
};
