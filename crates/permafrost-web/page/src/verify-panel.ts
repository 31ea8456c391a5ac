// Checks an archive in a worker of its own, and says what was found.

import { button, element, fill, notice } from "./dom.ts";
import { problemNotice, problemOf, SALVAGE_ADVICE } from "./problems.ts";
import type { Verdict } from "./protocol.ts";
import { Reader, type Source } from "./reader.ts";
import { count } from "./wording.ts";

const MAX_PLACES = 200;
const PURPOSE =
  "Checks every stored byte, then decodes every row and rebuilds every file to compare it with its digest. " +
  "It changes nothing.";
const CLOSED_PURPOSE = "Checks the stored bytes for damage, which needs no key. It changes nothing.";

/** Fills `panel`, and returns what stops a check that is under way. */
export function offerVerify(panel: HTMLElement, source: Source, isOpen: boolean): () => void {
  let running: Reader | undefined;
  const result = element("div", { class: "result" });
  const start = button("Verify", () => (running ? running.close() : verify()), "primary");

  async function verify(): Promise<void> {
    const bar = element("progress", { "aria-label": "Verifying", value: 0 });
    const stage = element("p", { class: "hint" }, "Starting…");
    const reader = new Reader(source);
    // It goes through the file twice, and the second pass is much the slower, so each has the bar to itself.
    reader.onProgress = ({ bytesRead }) => {
      const passes = bytesRead / source.file.size;
      const doing = passes < 1 ? "Checking the stored bytes" : "Decoding rows and files";
      bar.value = Math.min(0.99, passes < 1 ? passes : passes - 1);
      fill(stage, `${doing}… ${Math.floor(bar.value * 100)}%`);
    };
    running = reader;
    fill(start, "Stop");
    fill(result, bar, stage);
    try {
      fill(result, ...describe(await reader.ask("verify", { secrets: source.secrets })));
    } catch (error) {
      const problem = problemOf(error);
      // The usual advice for damage is to verify.
      const failure = problemNotice(problem, problem.kind === "Damaged" ? SALVAGE_ADVICE : undefined);
      const stopped = element("p", { class: "hint" }, "Stopped before the end, so nothing is proved.");
      fill(result, problem.kind === "Cancelled" ? stopped : failure);
    } finally {
      reader.close();
      running = undefined;
      fill(start, "Verify again");
    }
  }

  const purpose = element("p", { class: "hint" }, isOpen ? PURPOSE : CLOSED_PURPOSE);
  fill(panel, element("h2", {}, "Is it intact?"), purpose, start, result);
  return () => running?.close();
}

function describe(verdict: Verdict): HTMLElement[] {
  const [tone, headline, explanation] = conclude(verdict);
  const places = verdict.damage.slice(0, MAX_PLACES).map(({ place, isHealed }) => {
    const outcome = isHealed ? "Healed" : "Not healed";
    return element("li", {}, element("b", { class: isHealed ? "warning" : "bad" }, outcome), " ", place);
  });
  const more = verdict.damage.length - places.length;
  if (more > 0) places.push(element("li", {}, `and ${count(more, "more place")}`));
  const conclusion = notice(tone, element("strong", {}, headline), " ", explanation);
  return [conclusion, element("ul", { class: "damage" }, ...places)];
}

function conclude({ damage, isTorn, isPartial, rows, files }: Verdict): [Parameters<typeof notice>[0], string, string] {
  const contents = [...(files > 0 ? [count(files, "file")] : []), count(rows ?? 0, "row")].join(" and ");
  const checked = rows === null ? "Without its key, only the stored bytes were checked." : `Checked ${contents}.`;
  if (isTorn) {
    return ["warning", "An append was interrupted.", "The viewer shows the last complete version."];
  }
  if (damage.some(({ isHealed }) => !isHealed)) return ["bad", "Damaged beyond healing.", SALVAGE_ADVICE];
  if (damage.length > 0) {
    const advice =
      "The file on the disk is still damaged: mend it with “permafrost repair”, or replace it with a copy.";
    return ["warning", `Parity healed ${count(damage.length, "damaged place")}.`, `${checked} ${advice}`];
  }
  if (isPartial) return ["warning", "Undamaged, but a salvage that lacks rows.", checked];
  return ["good", rows === null ? "Undamaged." : "Intact.", checked];
}
