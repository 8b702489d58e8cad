/**
 * Every measurement goes one way: install, shuffle, execute in batches, grade, record. A kind of task
 * supplies only the two parts that differ: how a deliverable is unpacked, and how it is given tests.
 */
import type { Sandbox } from "../sandbox/types.js";
import { isSuite } from "../task/kind.js";
import type { Project } from "../task/project.js";
import { repositoryOf } from "../task/settings/repository.js";
import { verifierOf } from "../task/settings/verifier.js";
import type { Pool } from "./batch/batch.js";
import { createLocalPool } from "./batch/run-batch.js";
import type { Cores } from "./cores.js";
import { type Executor, poolExecutor } from "./executor.js";
import { createHarness, type Harness } from "./harness/harness.js";
import type { Unpacker } from "./install.js";
import { openRepository, type RepositoryTask } from "./repository/repository.js";
import type { Installed } from "./types.js";
import { openVerifier } from "./verifier/verifier.js";

export interface Method {
  /** By default, a deliverable is a zip with a USAGE.md. */
  unpack?: Unpacker;
  /** For one measurement of this many tests. */
  executorOf(installed: Installed, tests: number): Executor;
  close?(): Promise<void>;
  /** For what only that kind of task can do. */
  repository?: RepositoryTask;
  harness?: Harness;
}

export interface MethodOptions {
  sandbox: Sandbox;
  project: Pick<Project, "sheet" | "harnessDir" | "downloadsFile" | "reference" | "repository">;
  /** Where deliverables run, if not on this machine. */
  remote?: Pool;
  /** The same for a repository's suite. */
  remoteSuite?: (installed: Installed) => Executor;
}

/** `batchCores` are for jobs that serve many tests, and so could keep other workers waiting for long. */
export function openMethod(
  { sandbox, project, remote, remoteSuite }: MethodOptions,
  { cores, batchCores }: { cores: Cores; batchCores: Cores },
): Method {
  const { sheet } = project;
  const terms = sheet.benchmark;
  const common = { sandbox, cores: batchCores, limits: sheet.limits };

  const suite = repositoryOf(terms);
  if (suite) {
    const repository = openRepository({ ...common, terms: suite, files: project.repository });
    return { ...repository, repository, executorOf: remoteSuite ?? repository.executorOf };
  }

  const script = verifierOf(terms);
  if (script) {
    const verifier = openVerifier({ ...common, terms: script, files: project });
    return { ...verifier, executorOf: (installed) => verifier.executorOf(installed, batchCores) };
  }

  if (terms.runner) {
    const harness = createHarness({ ...common, runner: terms.runner, dir: project.harnessDir });
    return {
      harness,
      executorOf: (installed, tests) => harness.executorOf(installed, isSuite(terms) ? tests : undefined),
    };
  }

  // Time spent waiting for a busy service is added to a test's.
  const mayRunLong = terms.interface === "jsonl" || Object.keys(sheet.services).length > 0;
  const local = createLocalPool(sandbox, mayRunLong ? batchCores : cores);
  // What the reference prints is an expected answer, so it never leaves this machine.
  return {
    executorOf: (installed) =>
      poolExecutor(isReference(project, installed) ? local : (remote ?? local), installed, sheet),
  };
}

export const isReference = ({ reference }: Pick<Project, "reference">, { deliverable }: Installed): boolean =>
  deliverable.zip === reference?.zip;
