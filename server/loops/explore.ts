/**
 * Runs a script many times against stub answers. A trial fixes some choices (a field of a role's
 * answer) away from their first way, either at one call or at every call. Trials that lead the
 * script somewhere new are varied further, breadth first, so the search ends soon and needs no timer.
 */
import { setImmediate } from "node:timers/promises";
import { Refusal } from "../support/refusal.js";
import type { Library } from "./library.js";
import type { Fields } from "./records.js";
import { type Call, type Defect, type News, STUCK, startScript } from "./script/script.js";
import { OWNER_ROLE } from "./stops.js";
import { stubOf } from "./stubs.js";

const MOST_DEVIATIONS = 5;
const MOST_TRIALS = 1500;
const MOST_CALLS = 400;
/** The owner bounds a loop that asks them each time round, so the stub owner gives up in the end. */
const OWNER_PATIENCE = 12;

export interface Observer {
  /** `after` is the role whose answer led to the call. */
  onCall(call: Call, after: string | null): void;
  onNews(news: News): void;
  onDefect(defect: Defect): void;
}

export interface Sample {
  library: Library;
  loop: string;
  args: Fields;
  params: Fields;
}

/** The way taken, by choice. */
type Deviations = Record<string, number>;

interface Trial {
  /** Each move from one role to the next, and the shape of the ending. */
  moves: string[];
  /** How many ways each choice that was met has. */
  choices: Map<string, number>;
  endless: boolean;
}

/** While `unsatisfied` says so, trials that led nowhere new are varied as well. */
export async function explore(
  sample: Sample,
  observer: Observer,
  unsatisfied = (): boolean => false,
): Promise<void> {
  const queue: Deviations[] = [{}];
  const queued = new Set<string>();
  const seen = new Set<string>();

  for (let at = 0; at < Math.min(queue.length, MOST_TRIALS); at++) {
    const deviations = queue[at] as Deviations;
    const { moves, choices, endless } = await runTrial(sample, deviations, observer);
    if (endless) return;
    if (at % 20 === 0) await setImmediate();

    const isNew = unsatisfied() || moves.some((move) => !seen.has(move));
    for (const move of moves) seen.add(move);
    if (!isNew || Object.keys(deviations).length >= MOST_DEVIATIONS) continue;
    for (const next of variationsOf(deviations, choices)) {
      const name = JSON.stringify(Object.entries(next).sort(([a], [b]) => (a < b ? -1 : 1)));
      if (!queued.has(name)) queue.push(next);
      queued.add(name);
    }
  }
}

function* variationsOf(deviations: Deviations, choices: Map<string, number>): Generator<Deviations> {
  for (const [choice, ways] of choices) {
    if (choice in deviations) continue;
    for (let way = 1; way < ways; way++) yield { ...deviations, [choice]: way };
  }
}

async function runTrial(sample: Sample, deviations: Deviations, observer: Observer): Promise<Trial> {
  const choices = new Map<string, number>();
  const callsOf = new Map<string, number>();
  const moves: string[] = [];
  let last: string | null = null;

  function answer(call: Call): unknown {
    const nth = (callsOf.get(call.role) ?? 0) + 1;
    callsOf.set(call.role, nth);
    moves.push(`${last}>${call.role}${Object.keys(call.input ?? {}).length}`);
    last = call.role;
    if (call.role === OWNER_ROLE && nth > OWNER_PATIENCE) return { decision: "cancel", notes: "" };
    return stubOf(sample.library.role(call.role).output, (ways, path) => {
      const [always, once] = [`${call.role}${path}`, `${call.role}${path}#${nth}`];
      choices.set(always, ways);
      if (nth === 2) choices.set(once, ways).set(`${always}#1`, ways);
      return deviations[once] ?? deviations[always] ?? 0;
    });
  }

  const script = await startScript({
    ...sample,
    mostCalls: MOST_CALLS,
    onNews: (news) => observer.onNews(news),
  });
  try {
    const asked: Call[] = [];
    for (;;) {
      for (const call of script.takeCalls()) {
        observer.onCall(call, last);
        asked.push(call);
      }
      const call = asked.shift();
      if (!call || script.ending()?.defect) break;
      script.answer(call.key, answer(call));
    }
    const ending = script.ending() ?? { defect: STUCK };
    if (ending.defect) observer.onDefect(ending.defect);
    moves.push(`${last}>end`);
    return { moves, choices, endless: ending.defect?.kind === "endless" };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { moves, choices, endless: false }; // a role is missing or broken, which the observer has seen
  } finally {
    script.dispose();
  }
}
