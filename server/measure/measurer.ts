import { BASE_LAYER, type LayerTest, type Test, type Value } from "../../benchmark-store/test.js";
import type { Sandbox } from "../sandbox/types.js";
import type { Project } from "../task/project.js";
import { isSuite } from "../task/settings/runner.js";
import type { Pool } from "./batch/batch.js";
import { createLocalPool } from "./batch/local-pool.js";
import { withDeck } from "./deck.js";
import { type Examiner, poolExaminer } from "./examiner.js";
import { builtInGrader } from "./graders/built-in.js";
import { commandGrader } from "./graders/command.js";
import { isExample } from "./harness/answers.js";
import { createHarness } from "./harness/harness.js";
import { install } from "./install.js";
import { createJudge } from "./judge.js";
import { answerAll, measureDeck } from "./measure.js";
import type { Answer, TestResult } from "./outcome.js";

/** How to install and run a deliverable: `sh` command lines. */
export interface Commands {
  install?: string;
  run: string;
}

/** Stands in for the front matter of a USAGE.md that has no `run`. */
export interface Adapter extends Commands {
  /** Written into the deliverable's folder before the install: path to text. */
  files?: Record<string, string>;
}

export interface Deliverable {
  zip: string;
  sha256: string;
  adapter?: Adapter;
}

export interface Installed {
  ok: true;
  deliverable: Deliverable;
  /** Its folder on this machine. */
  dir: string;
  run: string;
  /** What the install printed. No test was in reach, so a worker may read it. */
  log: string;
  dispose: () => Promise<void>;
}

export interface InstallFailure {
  ok: false;
  /** One sentence for the worker. With no `run` line, it shows the lines to add. */
  reason: string;
  log: string;
}

/** Tests in groups of any size, such as `snapshot.tests()` or `[tests]`. */
export type TestGroups = AsyncIterable<readonly LayerTest[]> | Iterable<readonly LayerTest[]>;

export interface MeasureOptions {
  signal?: AbortSignal;
  /** Gets each result once, in groups, in no order. */
  onResults: (results: TestResult[]) => void;
  /** Stop after the fixed sample if the deliverable answers none of it. */
  stopIfUnusable?: boolean;
}

/** Whatever a deliverable causes is a value. Our own faults, and an aborted `signal`, throw. */
export interface Measurer {
  install(deliverable: Deliverable, signal?: AbortSignal): Promise<Installed | InstallFailure>;
  /** Any number of tests, in a fresh random order. `usable` is false if it stopped after the sample. */
  measure(installed: Installed, tests: TestGroups, options: MeasureOptions): Promise<{ usable: boolean }>;
  /**
   * A few tests, such as the public examples. Results come in the order of `tests`. Examples get none
   * from a harness that would put hidden tests within reach.
   */
  measureFew(installed: Installed, tests: readonly Test[], signal?: AbortSignal): Promise<TestResult[]>;
  /** Ungraded answers, in the order of `tests`. */
  answer(
    installed: Installed,
    tests: readonly Pick<Test, "input">[],
    signal?: AbortSignal,
  ): Promise<Answer[]>;
  /** Grades given outputs by the grader and the pass rule, in their order. */
  grade(answered: readonly (Test & { output: Value })[], signal?: AbortSignal): Promise<TestResult[]>;
  close(): Promise<void>;
}

export interface MeasurerOptions {
  sandbox: Sandbox;
  project: Pick<Project, "sheet" | "stateDir" | "graderDir" | "harnessDir" | "reference">;
  /** Where deliverables run, if not on this machine. */
  remote?: Pool;
}

export function createMeasurer({ sandbox, project, remote }: MeasurerOptions): Measurer {
  const { sheet } = project;
  const terms = sheet.benchmark;
  const local = createLocalPool(sandbox, () => Math.ceil(sheet.limits.parallel));
  const grader =
    typeof terms.grader === "string"
      ? builtInGrader(terms.grader, terms)
      : commandGrader({
          sandbox,
          pool: local,
          argv: terms.grader.command,
          dir: project.graderDir,
          limits: () => sheet.limits,
        });
  const { runner } = terms;
  const harness =
    runner && createHarness({ sandbox, pool: local, runner, dir: project.harnessDir, limits: sheet.limits });

  /** The one place where the interface is chosen. */
  function examinerOf(installed: Installed, tests: number): Examiner {
    if (harness) return harness.examinerOf(installed, isSuite(terms) ? tests : undefined);
    // What the reference prints is an expected answer, so it never leaves this machine.
    const pool = installed.deliverable.zip === project.reference?.zip ? local : (remote ?? local);
    return poolExaminer(pool, installed, sheet);
  }

  const judge = createJudge(grader, terms.pass);
  const measure: Measurer["measure"] = (installed, tests, options) =>
    withDeck(tests, { spillDir: project.stateDir, signal: options.signal }, (deck) =>
      measureDeck(deck, examinerOf(installed, deck.sample.length + deck.others), judge, options),
    );

  return {
    measure,
    install: (deliverable, signal) => install(deliverable, { sandbox, limits: sheet.limits, signal }),
    async measureFew(installed, tests, signal) {
      if (harness && tests.some(isExample) && !(await harness.canRunInPublic())) return [];
      const results: TestResult[] = [];
      await measure(installed, [tests.map(placed)], { signal, onResults: (some) => results.push(...some) });
      return results.sort((a, b) => a.position - b.position);
    },
    answer: (installed, tests, signal) => answerAll(tests, examinerOf(installed, tests.length), signal),
    async grade(given, signal) {
      const answered = given.map((test, at) => ({ test: placed(test, at), answer: { output: test.output } }));
      const results = await judge.resultsOf(answered, signal);
      await judge.requireWorking(given, results, signal);
      return results;
    },
    close: async () => grader.close?.(),
  };
}

const placed = (test: Test, position: number): LayerTest => ({ layer: BASE_LAYER, ...test, position });
