/** Runs the owner's own programs once, in this machine's sandbox, while they can still be corrected. */
import { BASE_LAYER, type LayerTest, textValue } from "../../benchmark-store/test.js";
import { requireLayer } from "../benchmark/benchmark.js";
import type { Snapshot } from "../benchmark/types.js";
import { createCores } from "../measure/cores.js";
import { MeasuringFault } from "../measure/fault.js";
import { createHarness } from "../measure/harness/harness.js";
import { createMeasurer, type Measurer } from "../measure/measurer.js";
import { requireReferencePasses } from "../measure/reference.js";
import { projectSandbox } from "../relay/project-sandbox.js";
import type { Sandbox } from "../sandbox/types.js";
import { Refusal } from "../support/refusal.js";
import type { Project } from "../task/project.js";
import type { BenchmarkTerms } from "../task/sheet.js";

interface ProgramTrial {
  project: Project;
  snapshot: Snapshot;
  env: NodeJS.ProcessEnv;
  onProgress?: (message: string) => void;
  onWarning: (message: string) => void;
}

/** A reference puts the grader or the harness to full use. Without one, they are only started. */
export async function tryPrograms(trial: ProgramTrial): Promise<void> {
  const { project, env, onProgress } = trial;
  const { benchmark } = project.sheet;
  const sandbox = projectSandbox(project, env);
  const measurer = createMeasurer({ sandbox, project });
  try {
    await sandbox.check();
    if (project.reference) {
      onProgress?.("Running the reference on every test");
      await requireReferencePasses({ project, measurer }, everyTest(trial));
    } else if (benchmark.runner) {
      onProgress?.("Running the harness's setup");
      await trySetup(trial, sandbox, benchmark.runner);
    } else {
      onProgress?.("Trying the grader on one test");
      await tryGrader(trial, measurer);
    }
  } catch (error) {
    if (!(error instanceof MeasuringFault)) throw error;
    throw new Refusal(
      "invalid",
      `${error.message}\n${error.log}`.trim(),
      "It runs beside its `files`, with no network and only what `runtime` adds. Correct it, then run `holdout init` again.",
    );
  } finally {
    await measurer.close();
    await sandbox.close();
  }
}

async function* everyTest({ project, snapshot }: ProgramTrial): AsyncGenerator<LayerTest[]> {
  yield* snapshot.tests();
  yield project.examples.map((example, position) => ({ ...example, layer: "examples", position }));
}

/** What a setup lacks is usually in `runtime`, which is not frozen, so a failure is only warned about. */
async function trySetup(
  { project, onWarning }: ProgramTrial,
  sandbox: Sandbox,
  runner: NonNullable<BenchmarkTerms["runner"]>,
): Promise<void> {
  const cores = createCores(() => 1);
  try {
    await createHarness({
      sandbox,
      cores,
      runner,
      dir: project.harnessDir,
      limits: project.sheet.limits,
    }).setUp();
  } catch (error) {
    if (!(error instanceof MeasuringFault)) throw error;
    onWarning(`Reviews will fail, for free, until this is put right. ${error.message}\n${error.log}`.trim());
  }
}

/** A right answer need not look like `expected`, so a grader that starts is only warned about. */
async function tryGrader({ project, snapshot, onWarning }: ProgramTrial, measurer: Measurer): Promise<void> {
  const { metric } = project.sheet.benchmark.pass;
  const [test] = (await snapshot.slice(requireLayer(snapshot, BASE_LAYER), 0, 1)) as [LayerTest];
  const warn = (what: string) => onWarning(`On test ${test.id}, the grader ${what}`.trim());
  try {
    const [result] = await measurer.grade([{ ...test, output: test.expected ?? textValue("") }]);
    if (result?.outcome !== "ungraded" && metric !== "seconds" && result?.metrics[metric] === undefined)
      warn(`reported no number "${metric}". A metric such as true or "1" never passes.`);
  } catch (error) {
    if (!(error instanceof MeasuringFault && error.derailed)) throw error;
    warn(`could not grade the expected answer.\n${error.log}`);
  }
}
