/**
 * Runs a script many times against stub answers. A trial gives some choices (fields of a role's
 * answer) another value than their first, at one call or at every call. Each choice is tried once for each
 * role that can come before it, breadth first, so the search is short and needs no timer.
 */
import { setImmediate } from "node:timers/promises";
import { canonicalJson } from "../../support/digest.js";
import { Refusal } from "../../support/refusal.js";
import { type Call, type Defect, type ScriptEvent, STUCK, startScript } from "../engine/script/script.js";
import { OWNER_ROLE } from "../engine/stops.js";
import { stubOf } from "../engine/stubs.js";
import { type Library, pathOf } from "../library.js";
import type { Fields } from "../records.js";
import { schemaOf } from "../role.js";

const MAX_DEVIATIONS = 5;
const MAX_TRIALS = 600;
const MAX_CALLS = 400;
/** A loop may repeat until the owner stops it, so the stub owner cancels after this many questions. */
const OWNER_PATIENCE = 12;

export interface Observer {
  /** `after` is the role whose answer led to the call. */
  onCall(call: Call, after: string | null): void;
  onScriptEvent(event: ScriptEvent): void;
  onDefect(defect: Defect): void;
}

export interface Sample {
  library: Library;
  loop: string;
  args: Fields;
  params: Fields;
}

/** Refuses parameters that the loop does not take. */
export const sampleOf = (library: Library, loop: string, { params, ...args }: Fields): Sample => ({
  library,
  loop,
  args,
  params: library.params(loop, params),
});

/** The way taken, by choice. */
type Deviations = Record<string, number>;

interface Choice {
  name: string;
  ways: number;
  /** The names of the fields that lead to it. */
  fields: string[];
  /** The role whose answer led to its call. */
  after: string | null;
}

interface Trial {
  choices: Choice[];
  /** Of each call, in order. */
  roles: string[];
  /** The script and its child loops. */
  loops: Set<string>;
  endless: boolean;
}

interface Thoroughness {
  /** Tries every combination of choices, until this returns false. */
  unsatisfied?: () => boolean;
  /**
   * Tries a choice that has changed the calls again in each trial that calls another set of roles. This finds
   * the branches that turn on two fields at once, or on a field and a parameter.
   */
  everyRoute?: boolean;
}

interface Planned {
  sample: Sample;
  deviations: Deviations;
  /** The choice that it adds to an earlier trial, and the calls of that trial. */
  change?: { choice: string; calls: string; isRepeat: boolean };
}

export async function explore(
  samples: Sample[],
  observer: Observer,
  { unsatisfied, everyRoute }: Thoroughness = {},
): Promise<void> {
  const queue: Planned[] = samples.map((sample) => ({ sample, deviations: {} }));
  const tried = new Set<string>();
  const decisive = new Set<string>();
  let trials = 0;

  for (const { sample, deviations, change } of queue) {
    if (change?.isRepeat && !decisive.has(change.choice)) continue;
    if (trials++ >= MAX_TRIALS || unsatisfied?.() === false) return;
    const { choices, roles, loops, endless } = await runTrial(sample, deviations, observer);
    const calls = roles.join();
    if (change && change.calls !== calls) decisive.add(change.choice);
    if (endless) return;
    await setImmediate();
    if (Object.keys(deviations).length >= MAX_DEVIATIONS) continue;

    // A script hardly branches on a field that it never names.
    const words = wordsOf(sample.library, loops);
    const route = [...new Set(roles)].sort().join();
    for (const { name, ways, fields, after } of choices) {
      if (name in deviations || !fields.every((field) => words.has(field))) continue;
      for (let way = 1; way < ways; way++) {
        const next = { ...deviations, [name]: way };
        const key = canonicalJson(unsatisfied ? [samples.indexOf(sample), next] : [after, name, way]);
        const isRepeat = tried.has(key);
        const onRoute = key + route;
        if (!isRepeat || (everyRoute && !name.includes("#") && !tried.has(onRoute)))
          queue.push({ sample, deviations: next, change: { choice: `${name} ${way}`, calls, isRepeat } });
        tried.add(key).add(onRoute);
      }
    }
  }
}

const wordsOf = (library: Library, loops: Set<string>): Set<string> =>
  new Set([...loops].flatMap((loop) => library.files[pathOf("script", loop)]?.match(/\w+/g) ?? []));

async function runTrial(sample: Sample, deviations: Deviations, observer: Observer): Promise<Trial> {
  const trial: Trial = { choices: [], roles: [], loops: new Set([sample.loop]), endless: false };
  const callsOf = new Map<string, number>();

  function answer(call: Call, after: string | null): unknown {
    const { role, loop } = call;
    const nth = (callsOf.get(role) ?? 0) + 1;
    callsOf.set(role, nth);
    trial.roles.push(role);
    trial.loops.add(loop);
    if (role === OWNER_ROLE && nth > OWNER_PATIENCE) return { decision: "cancel", notes: "" };
    return stubOf(schemaOf(sample.library.role(role), call), (ways, path) => {
      const always = role + path;
      const names = nth === 2 ? [always, `${always}#1`, `${always}#2`] : [always];
      const fields = path.match(/\w+/g) ?? [];
      trial.choices.push(...names.map((name) => ({ name, ways, fields, after })));
      return deviations[`${always}#${nth}`] ?? deviations[always] ?? 0;
    });
  }

  const script = await startScript({
    ...sample,
    maxCalls: MAX_CALLS,
    onScriptEvent: (event) => observer.onScriptEvent(event),
  });
  const asked: { call: Call; after: string | null }[] = [];
  let last: string | null = null;
  try {
    for (;;) {
      for (const call of script.takeCalls()) {
        observer.onCall(call, last);
        asked.push({ call, after: last });
      }
      const next = asked.shift();
      if (!next || script.ending()?.defect) break;
      script.answer(next.call.key, answer(next.call, next.after));
      last = next.call.role;
    }
    const { defect } = script.ending() ?? { defect: STUCK };
    if (defect) observer.onDefect(defect);
    trial.endless = defect?.kind === "endless";
  } catch (error) {
    if (!(error instanceof Refusal)) throw error; // else a role is missing or broken, which the observer has seen
  } finally {
    script.dispose();
  }
  return trial;
}
