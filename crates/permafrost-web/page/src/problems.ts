// What went wrong, and what to do about it.

import { element, notice } from "./dom.ts";
import type { Problem } from "./protocol.ts";

export const SALVAGE_ADVICE = "Use another copy, or save what is left with “permafrost repair --salvage”.";

const ADVICE: Record<string, string> = {
  Damaged: `Verify shows where the damage is. ${SALVAGE_ADVICE}`,
  Mismatch: "Use another copy of the archive.",
  Unsupported: "If this is an archive, open it with a newer viewer or with the permafrost command.",
  Limit: "The permafrost command can use more memory and disk than a browser.",
  Io: "If the file was moved or changed, open it again.",
  Crash: "The browser may be short of memory. Open the archive again, or use the permafrost command.",
};

export class Failure extends Error {
  constructor(readonly problem: Problem) {
    super(problem.fact);
  }
}

export function problemOf(error: unknown): Problem {
  return error instanceof Failure ? error.problem : { kind: "Crash", fact: String(error) };
}

export function problemNotice({ kind, fact }: Problem, advice = ADVICE[kind]): HTMLElement {
  const sentence = fact.charAt(0).toUpperCase() + fact.slice(1) + (/[.?]$/.test(fact) ? "" : ".");
  return notice("bad", element("strong", {}, sentence), advice ? ` ${advice}` : "");
}

/** A handler that shows an error in `place`, unless the work was stopped on purpose. */
export function showIn(place: Element): (error: unknown) => void {
  return (error) => {
    const problem = problemOf(error);
    if (problem.kind !== "Cancelled") place.replaceChildren(problemNotice(problem));
  };
}
