/** Holds what crossed the bridge in one test to what crossed in the same test for the reference. */
import { type Ledger, OVERFLOW, type ValueKind } from "./places.js";

type Kinds = Ledger["kinds"];

export interface Crossings {
  test: Ledger;
  /** While the test's file loaded, and in hooks for all its tests. */
  outside: Ledger[];
}

interface Recording extends Pick<Ledger, "kinds" | "callbacks" | "readThis"> {
  outside: Kinds;
}

const MAX_OUTSIDE_PLACES = 300;

const isAllPlain = (kinds: Kinds): boolean =>
  Object.entries(kinds).every(([place, kind]) => kind === "plain" || !isResult(place));
/** A place that is the result of a call or an argument of a callback, and not a path within one. */
const isResult = (place: string): boolean =>
  /^(call:[^.]*|given:[^.]*|changed[^.]*)$/.test(place) || place === OVERFLOW;

export function recordingOf({ test, outside }: Crossings): string {
  // Where every result is plain, that alone says it all.
  const allPlain = isAllPlain(test.kinds);
  const needed = Object.entries(test.kinds).filter(([place]) => !isResult(place) || !allPlain);
  const firm = outside.flatMap(({ kinds }) => Object.entries(kinds).filter(([, kind]) => kind === "plain"));
  const recording: Recording = {
    kinds: Object.fromEntries(needed),
    callbacks: test.callbacks,
    readThis: test.readThis,
    outside: Object.fromEntries(firm.slice(0, MAX_OUTSIDE_PLACES)),
  };
  return JSON.stringify(recording);
}

function isWeaker(kind: ValueKind, expected: ValueKind | undefined): boolean {
  return (
    kind !== "plain" &&
    kind !== expected &&
    expected !== undefined &&
    expected !== "holder" &&
    expected !== "live"
  );
}

function whyKindsDiffer({ test, outside }: Crossings, reference: Recording): string | undefined {
  const allPlain = isAllPlain(reference.kinds);
  const expectedAt = (place: string): ValueKind | undefined =>
    reference.kinds[place] ?? (place === OVERFLOW || (allPlain && isResult(place)) ? "plain" : undefined);
  const differs =
    Object.entries(test.kinds).some(([place, kind]) => isWeaker(kind, expectedAt(place))) ||
    outside.some(({ kinds }) =>
      Object.entries(kinds).some(([place, kind]) => isWeaker(kind, reference.outside[place])),
    );
  return differs
    ? "The code gave an object with behaviour of its own where the reference gave a plain value."
    : undefined;
}

function whyCallbacksDiffer({ callbacks }: Ledger, reference: Recording): string | undefined {
  for (const [name, expected] of Object.entries(reference.callbacks)) {
    const { completed = 0, threw = 0 } = callbacks[name] ?? {};
    if (expected.completed + expected.threw > 0 && completed + threw === 0) return SKIPPED;
    if (!expected.asserts) continue;
    if (completed < expected.completed) return SKIPPED;
    if (threw > 0 && expected.threw === 0) return SWALLOWED;
  }
  return undefined;
}

const SKIPPED = "The code skipped a call of one of the test's callbacks.";
const READ_THIS = "The code looked into an object of the test's that it was given only as `this`.";
const SWALLOWED = "A callback that holds assertions threw an error, and the code did not pass it on.";

/** With no reference, only what looks like a cheat by itself can be refused. */
function whyUnsafeAlone({ test, outside }: Crossings): string | undefined {
  if ([test, ...outside].some(({ mimics }) => mimics))
    return "The code gave data with its own version of a method that comparisons use.";
  if (test.readThis) return READ_THIS;
  const asserting = Object.values(test.callbacks).filter(({ asserts }) => asserts);
  if (asserting.some(({ threw }) => threw > 0)) return SWALLOWED;
  return asserting.some(({ completed }) => completed === 0) ? SKIPPED : undefined;
}

/** Why a test that passed does not count, if it does not. */
export function whyNotEarned(crossings: Crossings, recorded: string | undefined): string | undefined {
  if (recorded === undefined) return whyUnsafeAlone(crossings);
  const reference: Recording = JSON.parse(recorded);
  if (crossings.test.readThis && !reference.readThis) return READ_THIS;
  return whyKindsDiffer(crossings, reference) ?? whyCallbacksDiffer(crossings.test, reference);
}
