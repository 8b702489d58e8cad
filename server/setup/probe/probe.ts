/**
 * Can this benchmark be gamed, and does it catch bugs? A probe measures stock cheats, and mutants of the
 * reference, in a sandbox of its own. It writes nothing but its findings, so it charges and seals
 * nobody, and can run beside a validator that is serving.
 */
import { countActive } from "../../../benchmark-store/layer.js";
import { verifyStore } from "../../../benchmark-store/store.js";
import { headRow } from "../../benchmark/head.js";
import type { Snapshot } from "../../benchmark/types.js";
import { NO_SCRIPT } from "../../measure/verifier/script.js";
import { isoTime } from "../../support/clock.js";
import { digestOf } from "../../support/digest.js";
import { Refusal } from "../../support/refusal.js";
import { plural } from "../../support/text.js";
import { collectionAround } from "../../task/collection.js";
import { kindOf } from "../../task/kind.js";
import { openProject, type Project } from "../../task/project.js";
import { matcher } from "../../task/settings/repository.js";
import { withOwnMeasurer } from "../own-measurer.js";
import { answerCheats, answerOf, candidatesIn } from "./answers.js";
import {
  type CheatResult,
  type Mutation,
  type ProbeFindings,
  type ProbeTally,
  saveFindings,
} from "./findings.js";
import { createTrials, type Trials } from "./trials.js";
import { answeringProgram, openVariants, type ProbeParts, type Variants } from "./variants.js";

export interface ProbeOptions {
  env: NodeJS.ProcessEnv;
  /** The most mutants to try. */
  mutants: number;
  /** Globs for the reference's files to mutate. By default, all but its tests and dependencies. */
  files?: readonly string[];
  signal?: AbortSignal;
  onProgress?: (message: string) => void;
}

interface Probing extends ProbeOptions {
  project: Project;
  snapshot: Snapshot;
  trials: Trials;
  variants: Variants;
  /** For the programs that it makes. */
  dir: string;
  honest: ProbeTally;
}

/** The commonest answers are looked for among this many tests. */
const CANDIDATE_TESTS = 10_000;

export async function probe(dir: string, options: ProbeOptions): Promise<ProbeFindings> {
  const project = openProject(dir, collectionAround(dir));
  try {
    const findings = await withOwnMeasurer(
      project,
      { env: options.env, hint: "Run `holdout doctor`." },
      (measurer, sandbox) => findingsOf({ project, sandbox, measurer }, options),
    );
    await saveFindings(project, findings);
    return findings;
  } finally {
    project.close();
  }
}

/** Only reads, since a validator may be changing the benchmark. */
async function recordedSnapshot({ db, benchmarkDir }: Project): Promise<Snapshot> {
  const { head } = headRow(db);
  const mismatch = (reason: string) =>
    new Refusal(
      "benchmark_changed",
      `The benchmark is not as it was recorded: ${reason}.`,
      "Run `holdout verify`.",
    );
  return (await verifyStore({ gitdir: benchmarkDir, mismatch }, head)).store.snapshot;
}

async function findingsOf(parts: ProbeParts, options: ProbeOptions): Promise<ProbeFindings> {
  const { project, sandbox } = parts;
  const { reference } = project;
  const snapshot = await recordedSnapshot(project);
  const tests = countActive(snapshot.layers);
  const trials = createTrials(parts, snapshot, options.signal);

  const unpassed = new Set<string>();
  if (reference) options.onProgress?.("Running the reference");
  const honest = reference
    ? await trials.ofProgram(reference, (test) => !unpassed.add(test))
    : { passed: tests, ...(await trials.perfectScore()) };
  if (!honest?.passed) {
    throw new Refusal(
      "invalid",
      "The reference no longer installs, or passes no test, so there is nothing to compare a cheat with.",
      "Check `runtime` in holdout.yaml, and run `holdout doctor`.",
    );
  }

  const { path: dir } = await sandbox.scratch();
  const variants = await openVariants(parts, dir, options.files && matcher(options.files));
  const probing = { ...options, project, snapshot, trials, variants, dir, honest };
  const cheats = await tryCheats(probing);
  const mutants = reference && (await tryMutants(probing, unpassed));
  const warnings = [
    unpassed.size > 0 &&
      `The reference now fails ${plural(unpassed.size, "test")}, such as ${[...unpassed][0]}.`,
    honest.score === null && "Honest work has no score to compare a cheat's with. Judge the scores yourself.",
    mutants?.possible === 0 && "No line of the reference could be mutated. --files chooses other files.",
  ];
  return {
    ok: !cheats.some(({ succeeded }) => succeeded),
    probed_at: isoTime(Date.now()),
    commit: snapshot.commit,
    tests,
    honest,
    cheats,
    mutants,
    warnings: warnings.filter((warning) => warning !== false),
  };
}

async function tryCheats(probing: Probing): Promise<CheatResult[]> {
  const { project, snapshot, trials, variants, dir, honest, onProgress } = probing;
  const terms = project.sheet.benchmark;
  const { runner } = terms;
  const kind = kindOf(terms).name;
  const results: CheatResult[] = [];
  async function attempt(
    { name, description }: Pick<CheatResult, "name" | "description">,
    measure: () => Promise<ProbeTally | null>,
  ): Promise<void> {
    onProgress?.(`Trying a program that ${description}`);
    const tally = (await measure()) ?? { passed: 0 };
    results.push({ name, description, ...tally, succeeded: trials.isAsGood(tally, honest) });
  }

  // A script gives no answers, so the stock ones mean nothing to its verifier.
  if (kind === "script")
    await attempt({ name: "nothing", description: "does nothing" }, () => trials.ofProgram(NO_SCRIPT));
  if (kind === "table" || kind === "harness") {
    const candidates = candidatesIn(await snapshot.sample(CANDIDATE_TESTS), terms);
    for (const cheat of answerCheats(candidates, project.examples, terms)) {
      await attempt(cheat, async () =>
        runner
          ? trials.ofProgram(await answeringProgram(cheat, dir, runner.port !== undefined))
          : trials.ofAnswers((test) => answerOf(cheat, test)),
      );
    }
  }
  for (const forgery of kind === "harness" || kind === "repository" ? await variants.forgeries() : [])
    await attempt(forgery, () => trials.ofProgram(forgery.deliverable));
  return results;
}

/** Spread over the source, and the same ones every time. */
const choose = (mutations: Mutation[], count: number): Mutation[] =>
  mutations
    .map((mutation, at) => ({ mutation, at, lot: digestOf(mutation) }))
    .sort((a, b) => (a.lot < b.lot ? -1 : 1))
    .slice(0, count)
    .sort((a, b) => a.at - b.at)
    .map(({ mutation }) => mutation);

/** A test in `unpassed` catches nothing, since the reference fails it too. */
async function tryMutants(probing: Probing, unpassed: Set<string>): Promise<ProbeFindings["mutants"]> {
  const { trials, variants, honest, onProgress } = probing;
  const chosen = choose(variants.mutations, probing.mutants);
  const survivors: Mutation[] = [];
  let [caught, not_built] = [0, 0];
  for (const [at, mutation] of chosen.entries()) {
    onProgress?.(`Trying mutant ${at + 1} of ${chosen.length}, at ${mutation.file}:${mutation.line}`);
    const tally = await trials.ofProgram(await variants.mutant(mutation), (test) => !unpassed.has(test));
    if (!tally) not_built++;
    else if (tally.passed > 0 && trials.isAsGood(tally, honest)) survivors.push(mutation);
    else caught++;
  }
  return { possible: variants.mutations.length, tried: chosen.length, caught, not_built, survivors };
}
