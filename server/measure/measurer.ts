import { BASE_LAYER, type LayerTest, type Test, type Value } from "../../benchmark-store/test.js";
import type { Project } from "../task/project.js";
import { scoreCommandOf } from "../task/settings/score.js";
import { type Cores, createCores, holdMsOf } from "./cores.js";
import { type Executor } from "./executor.js";
import { MeasuringFault } from "./fault.js";
import { builtInGrader } from "./graders/built-in.js";
import { commandGrader } from "./graders/command.js";
import { install } from "./install.js";
import { answerAll, measureShuffled } from "./measure.js";
import { isReference, type Method, type MethodOptions, openMethod } from "./methods.js";
import { type Answer, type TestResult } from "./outcome.js";
import {
  holdsPredictions,
  installPredictions,
  type PredictionsProject,
  predictionsExecutor,
} from "./predictions/predictions.js";
import { type CommandScore, runScoreCommand, type ScoredTests } from "./score/command.js";
import { gradingUnder } from "./score/grading.js";
import { timingExecutor } from "./score/timing.js";
import { withShuffled } from "./shuffle.js";
import type { Deliverable, Installed, InstallFailure, MeasureOptions, TestGroups } from "./types.js";
import { isExample } from "./types.js";

/** Whatever a deliverable causes is a value. Our own faults, and an aborted `signal`, throw. */
export interface Measurer extends Pick<Method, "repository" | "harness"> {
  install(deliverable: Deliverable, signal?: AbortSignal): Promise<Installed | InstallFailure>;
  /** Any number of tests, in a random order. `usable` is false if it answered none, or was stopped after the sample. */
  measure(installed: Installed, tests: TestGroups, options: MeasureOptions): Promise<{ usable: boolean }>;
  /**
   * A few tests, such as the public examples. Results come in the order of `tests`. Examples get none
   * from a file of predictions, or from a harness that would put hidden tests within reach.
   */
  measureFew(installed: Installed, tests: readonly Test[], signal?: AbortSignal): Promise<TestResult[]>;
  /** Ungraded answers, in the order of `tests`. */
  answer(
    installed: Installed,
    tests: readonly Pick<Test, "input">[],
    signal?: AbortSignal,
  ): Promise<Answer[]>;
  /** Grades given outputs by the grader and the pass rule, in their order. */
  grade: (answered: readonly (Test & { output: Value })[], signal?: AbortSignal) => Promise<TestResult[]>;
  /** Runs the owner's `score.of.command` on stored answers. */
  runScoreCommand(tests: ScoredTests, signal?: AbortSignal): Promise<CommandScore>;

  close(): Promise<void>;
}

export interface MeasurerOptions extends MethodOptions {
  project: MethodOptions["project"] & Pick<Project, "stateDir" | "graderDir"> & PredictionsProject;
  /** Shared with whatever else runs on this machine. By default it has its own. */
  cores?: Cores;
}

export function createMeasurer(options: MeasurerOptions): Measurer {
  const { sandbox, project, cores = createCores(() => project.sheet.limits.parallel) } = options;
  const { sheet } = project;
  const terms = sheet.benchmark;

  const batchCores: Cores = {
    ...cores,
    inSlot: (work, turn) =>
      cores.inSlot(work, { ...turn, holdMs: holdMsOf(sheet.limits.test_seconds, sheet.runtime.devices) }),
  };
  const method = openMethod(options, { cores, batchCores });
  const { repository, harness } = method;
  const ownerCommand = { sandbox, cores: batchCores, dir: project.graderDir, limits: () => sheet.limits };
  const grader =
    typeof terms.grader === "string"
      ? builtInGrader(terms.grader, terms)
      : commandGrader({ ...ownerCommand, argv: terms.grader.command });

  const executorOf = (installed: Installed, tests: number): Executor =>
    installed.predictions ? predictionsExecutor(installed.predictions) : method.executorOf(installed, tests);

  const gradingFor = (worker?: string) =>
    gradingUnder(terms, { ...grader, grade: (answers, signal) => grader.grade(answers, signal, worker) });
  const measureAny = (
    installed: Installed,
    tests: TestGroups,
    options: MeasureOptions,
    executor?: Executor,
  ) =>
    withShuffled(tests, { spillDir: project.stateDir, signal: options.signal }, (shuffled) =>
      measureShuffled(
        shuffled,
        executor ?? executorOf(installed, shuffled.sample.length + shuffled.others),
        gradingFor(installed.deliverable.worker),
        options,
      ),
    );

  const installProgram: Measurer["install"] = (deliverable, signal) =>
    cores.givingWay(
      (turn) => install(deliverable, { sandbox, limits: sheet.limits, unpack: method.unpack, signal: turn }),
      signal,
    );

  async function measureSpeed(
    installed: Installed,
    tests: TestGroups,
    options: MeasureOptions,
    repeats: number,
  ) {
    const reference = await installProgram(project.reference as Deliverable, options.signal);
    if (!reference.ok)
      throw new MeasuringFault("The reference could not be installed.", reference.log, false);
    const executor = timingExecutor(installed, { sandbox, cores, limits: sheet.limits, repeats, reference });
    return measureAny(installed, tests, options, executor).finally(reference.dispose);
  }

  return {
    async measure(installed, tests, options) {
      if (!installed.predictions) installed.deliverable.beforeHiddenInput?.();
      return terms.score?.of === "speedup" && !isReference(project, installed)
        ? measureSpeed(installed, tests, options, terms.score.repeats)
        : measureAny(installed, tests, options);
    },
    install: async (deliverable, signal) =>
      (await holdsPredictions(project, deliverable.zip))
        ? installPredictions(project, deliverable)
        : installProgram(deliverable, signal),
    async measureFew(installed, tests, signal) {
      if (installed.predictions && tests.some(isExample)) return [];
      if (harness && tests.some(isExample) && !(await harness.canRunInPublic())) return [];
      noteHidden(installed, tests);
      const results: TestResult[] = [];
      await measureAny(installed, [tests.map(placed)], {
        signal,
        onResults: (some) => results.push(...some),
      });
      return results.sort((a, b) => a.position - b.position);
    },
    async answer(installed, tests, signal) {
      noteHidden(installed, tests);
      return answerAll(tests, executorOf(installed, tests.length), signal);
    },
    async grade(given, signal) {
      const answered = given.map((test, at) => ({ test: placed(test, at), answer: { output: test.output } }));
      const grading = gradingFor();
      const results = await grading.resultsOf(answered, signal);
      await grading.requireWorking(given, results, signal);
      return results;
    },
    runScoreCommand: (tests, signal) =>
      runScoreCommand({ ...ownerCommand, argv: scoreCommandOf(terms)?.command ?? [] }, tests, signal),
    repository,
    harness,
    close: async () => {
      await Promise.all([grader.close?.(), method.close?.()]);
    },
  };
}

/** Whatever is not a public example counts as hidden, such as a test that a model has derived from one. */
function noteHidden({ deliverable }: Installed, tests: readonly object[]): void {
  if (!tests.every(isExample)) deliverable.beforeHiddenInput?.();
}

const placed = (test: Test, position: number): LayerTest => ({ layer: BASE_LAYER, ...test, position });
