/**
 * Runs batches until every item has a result. What a batch leaves unanswered is split and tried
 * again, down to single items, so one item never fails another. Every split at least halves, so
 * n items take fewer than 2n tries, whatever the program does.
 */
import { setMaxListeners } from "node:events";

/** After a try that answered nothing, the culprit could be anywhere, and each round may cost a timeout. */
const PIECES_WHEN_STUCK = 20;

export interface Retrying<Item, Result> {
  /** How many tries may be under way. Asked again whenever one ends. */
  width: () => number;
  /** A result for each item, or undefined to try it again. An item that is alone must get one. */
  tryOnce: (items: Item[], signal: AbortSignal) => Promise<(Result | undefined)[]>;
  onDone: (items: Item[], results: Result[], signal: AbortSignal) => Promise<void> | void;
  signal?: AbortSignal;
}

/** After an error or an abort, it throws only once every try has ended. */
export async function runWithRetries<Item, Result>(
  batches: Iterator<Item[]> | AsyncIterator<Item[]>,
  { width, tryOnce, onDone, signal: outer }: Retrying<Item, Result>,
): Promise<void> {
  const failure = new AbortController();
  const signal = outer ? AbortSignal.any([outer, failure.signal]) : failure.signal;
  setMaxListeners(0, signal);
  const again: Item[][] = [];
  const running = new Set<Promise<void>>();

  async function tryBatch(items: Item[]): Promise<void> {
    const results = await tryOnce(items, signal);
    signal.throwIfAborted();
    if (!results.includes(undefined)) return onDone(items, results as Result[], signal);
    if (items.length === 1) throw new Error("A batch of one was left without a result.");

    const rest = items.filter((_, at) => results[at] === undefined);
    again.push(...split(rest, rest.length < items.length ? 2 : PIECES_WHEN_STUCK));
    const settled = items.filter((_, at) => results[at] !== undefined);
    const found = results.filter((result) => result !== undefined);
    await onDone(settled, found, signal);
  }

  function start(items: Item[]): void {
    const task: Promise<void> = tryBatch(items)
      .catch((error) => failure.abort(error))
      .finally(() => running.delete(task));
    running.add(task);
  }

  try {
    while (!signal.aborted) {
      const items = running.size < width() ? (again.pop() ?? (await batches.next()).value) : undefined;
      if (items) start(items);
      else if (running.size > 0) await Promise.race(running);
      else if (again.length === 0) return;
    }
  } catch (error) {
    failure.abort(error);
  }
  await Promise.all(running);
  throw signal.reason;
}

/** The first item gets a batch of its own: if the program answers in order, that item is what stopped it. */
function split<Item>(items: Item[], pieces: number): Item[][] {
  const others = items.slice(1);
  return [...slices(others, Math.ceil(others.length / pieces)), items.slice(0, 1)];
}

export function slices<Item>(items: readonly Item[], size: number): Item[][] {
  const found: Item[][] = [];
  for (let start = 0; start < items.length; start += size) found.push(items.slice(start, start + size));
  return found;
}
