/** A repository's public tests on a public runner. They travel as one batch, whose outputs are their answers as JSON. */
import { writeFile } from "node:fs/promises";
import { valueText } from "../../../benchmark-store/test.js";
import type { Sandbox } from "../../sandbox/types.js";
import { layoutOf } from "../../task/layout.js";
import type { Limits } from "../../task/sheet.js";
import type { Batch, BatchResult, Pool } from "../batch/batch.js";
import { createCores } from "../cores.js";
import type { Executor } from "../executor.js";
import { suiteExecutor } from "../executor.js";
import type { Answer } from "../outcome.js";
import type { PublicSuite } from "../repository/public.js";
import { openRepository, type RepositoryTask } from "../repository/repository.js";
import type { Installed } from "../types.js";

/** The validator's side. */
export const remoteSuiteExecutor = (pool: Pool, installed: Installed, limits: Limits): Executor =>
  suiteExecutor(async (tests, signal) => {
    const batch: Batch = { interface: "jsonl", limits, inputs: tests.map(({ input }) => input), files: {} };
    const { outputs } = await pool.run(installed, batch, signal);
    return outputs.map((output) => JSON.parse(valueText(output ?? "")) as Answer);
  });

/** The runner's side. `stateDir` holds the start and the dependencies, and no hidden file. */
export async function openPublicSuite(
  sandbox: Sandbox,
  stateDir: string,
  { terms, plan }: PublicSuite,
  limits: Limits,
): Promise<RepositoryTask> {
  const files = layoutOf(stateDir, stateDir).repository;
  await writeFile(files.plan, JSON.stringify(plan));
  return openRepository({ sandbox, cores: createCores(() => limits.parallel), terms, files, limits });
}

export async function runSuiteBatch(
  repository: RepositoryTask,
  installed: Installed,
  { inputs }: Batch,
  signal: AbortSignal,
): Promise<BatchResult> {
  const answers = await repository.executorOf(installed).execute(
    inputs.map((input) => ({ input })),
    signal,
  );
  return { outputs: answers.map((answer) => JSON.stringify(answer)), failure: "silent", stderr: "" };
}
