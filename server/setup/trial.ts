/** What `init` makes sure of before it freezes terms that could never be put right. */
import { resolve } from "node:path";
import type { Audit } from "../audit/audit.js";
import { createAssets } from "../benchmark/assets/assets.js";
import { readOnlyBenchmark } from "../benchmark/benchmark.js";
import { privateTests } from "../benchmark/private.js";
import type { Clock } from "../support/clock.js";
import { Refusal } from "../support/refusal.js";
import { hasFixedTests } from "../task/kind.js";
import type { Layout } from "../task/layout.js";
import { testPaths } from "../task/originals.js";
import type { Project } from "../task/project.js";
import { scoreCommandOf } from "../task/settings/score.js";
import type { SheetFile } from "../task/sheet.js";
import { quickProbe } from "./probe/quick.js";
import { builtInMetrics, requireScorableTests, scoreSettingsProblem } from "./score-trial.js";

export function requireSoundSheet({ dir, sheetFile }: Layout, { task, benchmark, runtime }: SheetFile): void {
  const refuse = (problem: string, hint: string) =>
    new Refusal("bad_input", `${sheetFile}: ${problem}.`, hint);
  if ((benchmark.interface === "runner") !== (benchmark.runner !== null)) {
    throw refuse(
      "benchmark: `interface: runner` and `runner` go together",
      "Give both, with the harness's `files` and its `test` command under `runner`, or neither.",
    );
  }
  const { verifier, runner, repository, examples, score, inputs, private: others } = benchmark;
  if (
    verifier &&
    (!runtime.image || runner || repository || examples || score || others || inputs === "public")
  )
    throw refuse(
      "benchmark.verifier needs runtime.image, and takes no runner, repository, examples, score, private tests or public inputs",
      "Correct the sheet.",
    );
  const scoreProblem = scoreSettingsProblem(benchmark);
  if (scoreProblem) throw refuse(...scoreProblem);
  if (repository && typeof others === "number") {
    throw refuse(
      "benchmark.private: a repository's suite cannot be divided, since workers and reviews have its files",
      "Name a folder of further test files, outside the repository.",
    );
  }
  if (others !== null && hasFixedTests(benchmark)) {
    throw refuse(
      "benchmark.private: a suite runs whole, so none of its tests can be kept from a review",
      "Leave it out. Private tests need a file or folder of tests.",
    );
  }
  const hidden = testPaths(benchmark).map((path) => resolve(dir, path));
  if (hidden[0] === hidden[1])
    throw refuse(
      "benchmark.private: it names the public tests",
      "Name another file, or give a share such as 0.5.",
    );
  const metrics = builtInMetrics(benchmark);
  if (
    typeof benchmark.grader === "string" &&
    benchmark.interface !== "runner" &&
    !metrics.includes(benchmark.pass.metric)
  ) {
    throw refuse(
      `benchmark.pass.metric: the ${benchmark.grader} grader under ${benchmark.interface} never reports "${benchmark.pass.metric}"`,
      `Use ${metrics.join(" or ")}, or a command grader that reports it.`,
    );
  }
  for (const [field, path] of [
    ["task", task],
    ["benchmark.examples", benchmark.examples],
  ] as const) {
    if (path && hidden.includes(resolve(dir, path))) {
      throw refuse(`${field}: ${path} holds the hidden tests`, "Name a file that workers may read.");
    }
  }
}

interface Trial {
  project: Project;
  audit: Audit;
  clock: Clock;
  env: NodeJS.ProcessEnv;
  onProgress?: (message: string) => void;
  onWarning: (message: string) => void;
}

/** Reads the draft back as `serve` will, checks the assets and the owner's programs, and counts the tests. */
export async function tryOut({ project, audit, clock, env, onProgress, onWarning }: Trial): Promise<number> {
  const benchmark = readOnlyBenchmark(project, clock);
  const { tests } = await benchmark.verify();
  await requireScorableTests(project.sheet.benchmark, (await benchmark.snapshot()).tests());
  if (project.terms.private_tests) await requireScorableTests(project.sheet.benchmark, privateTests(project));

  if (project.sheet.assets.length > 0) onProgress?.("Searching the assets for hidden tests");
  const faults = await createAssets({ project, audit, benchmark }).faults();
  if (faults.length > 0)
    throw new Refusal("bad_input", faults.join("\n"), "Correct the file, or take it out of `assets`.");

  const { reference, runner, grader } = project.sheet.benchmark;
  if (
    reference ||
    scoreCommandOf(project.sheet.benchmark) ||
    (runner ? runner.setup : typeof grader !== "string")
  ) {
    const { tryPrograms } = await import("./program-trial.js");
    await tryPrograms({ project, snapshot: await benchmark.snapshot(), env, onProgress, onWarning });
  }
  for (const warning of await quickProbe(project.sheet.benchmark, await benchmark.snapshot()))
    onWarning(warning);
  return tests;
}
