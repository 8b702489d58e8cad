/**
 * Runs a script many times against stub answers. A trial turns some choices (a field of a role's
 * answer) away from their first way, at one call or at every call. A trial that leads the script
 * somewhere new is varied further from that point, breadth first, so the search needs no timer.
 */
import { setImmediate } from "node:timers/promises";
import { canonicalJson } from "../support/digest.js";
import { Refusal } from "../support/refusal.js";
import { type Library, pathOf } from "./library.js";
import type { Fields } from "./records.js";
import { type Call, type Defect, type News, STUCK, startScript } from "./script/script.js";
import { OWNER_ROLE } from "./stops.js";
import { stubOf } from "./stubs.js";

const MOST_DEVIATIONS = 5;
const MOST_TRIALS = 600;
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

interface Choice {
  name: string;
  ways: number;
  /** The names of the fields that lead to it. */
  fields: string[];
  /** How many moves had been made when it was met. */
  after: number;
}

interface Trial {
  /** Each move from one role's answer to the next role, or to the end. */
  moves: string[];
  choices: Choice[];
  /** The script and its child loops. */
  loops: Set<string>;
  endless: boolean;
}

/** Given `unsatisfied`, it varies every trial and not only the promising ones, for as long as that holds. */
export async function explore(
  sample: Sample,
  observer: Observer,
  unsatisfied?: () => boolean,
): Promise<void> {
  const queue: Deviations[] = [{}];
  const queued = new Set<string>();
  const seen = new Set<string>();

  for (const [at, deviations] of queue.entries()) {
    if (at >= MOST_TRIALS || unsatisfied?.() === false) return;
    const { moves, choices, loops, endless } = await runTrial(sample, deviations, observer);
    if (endless) return;
    await setImmediate();

    const firstNew = unsatisfied ? 0 : moves.findIndex((move) => !seen.has(move));
    for (const move of moves) seen.add(move);
    if (firstNew < 0 || Object.keys(deviations).length >= MOST_DEVIATIONS) continue;
    // A script hardly branches on a field that it never names.
    const words = wordsOf(sample.library, loops);
    const promising = choices.filter(
      ({ after, fields }) => after >= firstNew && fields.every((field) => words.has(field)),
    );
    for (const next of variationsOf(deviations, promising)) {
      const name = canonicalJson(next);
      if (!queued.has(name)) queue.push(next);
      queued.add(name);
    }
  }
}

const wordsOf = (library: Library, loops: Set<string>): Set<string> =>
  new Set([...loops].flatMap((loop) => library.files[pathOf("script", loop)]?.match(/\w+/g) ?? []));

function* variationsOf(deviations: Deviations, choices: Choice[]): Generator<Deviations> {
  for (const { name, ways } of choices) {
    if (name in deviations) continue;
    for (let way = 1; way < ways; way++) yield { ...deviations, [name]: way };
  }
}

async function runTrial(sample: Sample, deviations: Deviations, observer: Observer): Promise<Trial> {
  const trial: Trial = { moves: [], choices: [], loops: new Set([sample.loop]), endless: false };
  const callsOf = new Map<string, number>();

  function answer({ role, loop }: Call): unknown {
    const nth = (callsOf.get(role) ?? 0) + 1;
    callsOf.set(role, nth);
    trial.loops.add(loop);
    if (role === OWNER_ROLE && nth > OWNER_PATIENCE) return { decision: "cancel", notes: "" };
    return stubOf(sample.library.role(role).output, (ways, path) => {
      const always = role + path;
      const names = nth === 2 ? [always, `${always}#1`, `${always}#2`] : [always];
      const fields = path.match(/\w+/g) ?? [];
      trial.choices.push(...names.map((name) => ({ name, ways, fields, after: trial.moves.length })));
      return deviations[`${always}#${nth}`] ?? deviations[always] ?? 0;
    });
  }

  const script = await startScript({
    ...sample,
    mostCalls: MOST_CALLS,
    onNews: (news) => observer.onNews(news),
  });
  const asked: Call[] = [];
  let last: string | null = null;
  try {
    for (;;) {
      for (const call of script.takeCalls()) {
        observer.onCall(call, last);
        trial.moves.push(`${last} ${call.role}`);
        asked.push(call);
      }
      const call = asked.shift();
      if (!call || script.ending()?.defect) break;
      script.answer(call.key, answer(call));
      last = call.role;
    }
    const { defect } = script.ending() ?? { defect: STUCK };
    if (defect) observer.onDefect(defect);
    trial.moves.push(`${last} ends`);
    trial.endless = defect?.kind === "endless";
  } catch (error) {
    if (!(error instanceof Refusal)) throw error; // else a role is missing or broken, which the observer has seen
  } finally {
    script.dispose();
  }
  return trial;
}
