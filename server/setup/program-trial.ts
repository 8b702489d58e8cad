/** Runs the owner's own programs once, in this machine's sandbox, while they can still be corrected. */
import { testName } from "../../benchmark-store/snapshot.js";
import { BASE_LAYER, type LayerTest } from "../../benchmark-store/test.js";
import { requireLayer } from "../benchmark/benchmark.js";
import { privateTests } from "../benchmark/private.js";
import type { Snapshot } from "../benchmark/types.js";
import { MeasuringFault } from "../measure/fault.js";
import { type Harness } from "../measure/harness/harness.js";
import { type Measurer } from "../measure/measurer.js";
import { requireReferencePasses } from "../measure/reference.js";
import { EXAMPLES_LAYER } from "../measure/types.js";
import { Refusal } from "../support/refusal.js";
import { kindOf } from "../task/kind.js";
import type { Project } from "../task/project.js";
import { GRADER_TRIAL_TESTS, tryGrader } from "./grader-trial.js";
import { withOwnMeasurer } from "./own-measurer.js";
import { quickProbe } from "./probe/quick.js";
import { tryScore } from "./score-trial.js";

interface ProgramTrial {
  project: Project;
  snapshot: Snapshot;
  env: NodeJS.ProcessEnv;
  onProgress?: (message: string) => void;
  onWarning: (message: string) => void;
}

const HINT =
  "It runs beside its `files`, with no network and only what `runtime` adds. Correct it, then run `holdout init` again.";

/** A reference puts the grader or the harness to full use. Without one, they are only started. */
export async function tryPrograms(trial: ProgramTrial): Promise<void> {
  const { project, snapshot, env, onProgress, onWarning } = trial;
  const { benchmark } = project.sheet;
  await withOwnMeasurer(project, { env, hint: HINT }, async (measurer) => {
    if (typeof benchmark.grader !== "string" && kindOf(benchmark).hasGrader) {
      onProgress?.("Trying the grader on a few tests");
      const tests = await snapshot.slice(requireLayer(snapshot, BASE_LAYER), 0, GRADER_TRIAL_TESTS);
      await tryGrader({ measurer, tests, terms: benchmark, onWarning });
      for (const warning of await quickProbe(benchmark, snapshot, measurer.grade)) onWarning(warning);
    }
    await tryScore({ terms: benchmark, snapshot, measurer, onWarning });
    if (project.reference) {
      onProgress?.("Running the reference on every test");
      await requireReferencePasses({ project, measurer }, everyTest(trial), (result) =>
        findTest(trial, result),
      );
      if (project.terms.private_tests) await tryOnPrivate(project, measurer);
    } else if (measurer.harness) {
      onProgress?.("Running the harness's setup");
      await trySetup(measurer.harness, onWarning);
    }
  });
}

/** Apart from the public tests, as in the final, since the two may share ids. */
async function tryOnPrivate(project: Project, measurer: Measurer): Promise<void> {
  async function find({ id }: Pick<LayerTest, "id">): Promise<LayerTest | undefined> {
    for await (const tests of privateTests(project))
      for (const test of tests) if (test.id === id) return test;
    return undefined;
  }
  await requireReferencePasses({ project, measurer }, privateTests(project), find).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(error.code, `Among the private tests: ${error.message}`, error.hint);
  });
}

async function* everyTest({ project, snapshot }: ProgramTrial): AsyncGenerator<LayerTest[]> {
  yield* snapshot.tests();
  yield project.examples.map((example, position) => ({ ...example, layer: EXAMPLES_LAYER, position }));
}

async function findTest({ project, snapshot }: ProgramTrial, { layer, id }: Pick<LayerTest, "layer" | "id">) {
  if (layer === EXAMPLES_LAYER) return project.examples.find((example) => example.id === id);
  const name = testName({ layer, id });
  return (await snapshot.find([name])).get(name);
}

/** What a setup lacks is usually in `runtime`, which is not frozen, so a failure is only warned about. */
async function trySetup(harness: Harness, onWarning: ProgramTrial["onWarning"]): Promise<void> {
  try {
    await harness.setUp();
  } catch (error) {
    if (!(error instanceof MeasuringFault)) throw error;
    onWarning(`Reviews will fail, for free, until this is put right. ${error.report}`);
  }
}
