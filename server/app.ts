/** Where everything is wired together: a validator, and the task that it hosts. */
import type { Logger } from "pino";
import { createAccess } from "./api/access.js";
import type { App, TaskParts, ValidatorParts } from "./api/context.js";
import { type Audit, createAudit } from "./audit/audit.js";
import { type Assets, createAssets } from "./benchmark/assets/assets.js";
import { createBenchmark } from "./benchmark/benchmark.js";
import { commandFrom } from "./loops/index.js";
import { createCores } from "./measure/cores.js";
import { createMeasurer } from "./measure/measurer.js";
import { openQueuePool } from "./measure/queue/open.js";
import { openPublicRunners } from "./measure/queue/public-runners.js";
import { referenceAsker } from "./measure/reference.js";
import { createResults } from "./measure/results/results.js";
import { createProjectEngine } from "./optimizer/engine.js";
import { sandboxSettings } from "./relay/project-sandbox.js";
import { createRelayedSandbox } from "./relay/relayed-sandbox.js";
import { validatorAuthoring } from "./review/authoring.js";
import { followReviews, validatorOptimizer } from "./review/optimizer.js";
import { createQueue } from "./review/queue.js";
import { createReviewer } from "./review/reviewer.js";
import { createReviewSide } from "./review/side.js";
import { createWorkbenches } from "./review/workbench.js";
import { createReservations } from "./submissions/reservations.js";
import { createSealing } from "./submissions/sealing.js";
import { createSubmissions } from "./submissions/submissions.js";
import { createUploads } from "./submissions/uploads.js";
import { createZips } from "./submissions/zips.js";
import type { Clock } from "./support/clock.js";
import { tryLock } from "./support/database.js";
import { silentLog } from "./support/log.js";
import { Refusal } from "./support/refusal.js";
import { openProject, type Project } from "./task/project.js";
import { createBudgets } from "./workers/budgets.js";
import { createExposure } from "./workers/exposure.js";
import { createWorkers } from "./workers/workers.js";

export interface ValidatorOptions {
  dir: string;
  /** Where secrets and programs are looked up. None of it reaches a sandbox. */
  env: NodeJS.ProcessEnv;
  clock?: Clock;
  log?: Logger;
}

interface Task extends TaskParts {
  /** Runs the optimizer after each review, until `signal` aborts. */
  optimize: (signal: AbortSignal) => Promise<void>;
  close: () => Promise<void>;
}

export type Validator = App & Task;

/** Opens a project for this process alone. Nothing listens or is reviewed until `serve` says so. */
export async function openValidator({
  dir,
  env,
  clock = Date.now,
  log = silentLog(),
}: ValidatorOptions): Promise<Validator> {
  const project = openProject(dir);
  const { db, sheet } = project;
  const lock = tryLock(project.lockFile);
  const release = (): void => {
    project.close();
    lock?.release();
  };
  try {
    if (!lock)
      throw new Refusal(
        "busy",
        `Another Holdout process is using ${project.dir}.`,
        "Stop it first: a project has one server.",
      );
    const audit = createAudit({ db, clock });
    const workers = createWorkers({ db, audit, clock });
    const access = createAccess({ workers, callsPerMinute: sheet.server.calls_per_minute });
    const parts = {
      clock,
      log,
      workers,
      access,
      exposure: createExposure({ db, clock }),
      cores: createCores(() => sheet.limits.parallel),
    };
    const task = await openTask(project, audit, parts, env);
    return { ...parts, ...task, close: () => task.close().then(release) };
  } catch (error) {
    release();
    throw error;
  }
}

async function openTask(
  project: Project,
  audit: Audit,
  { clock, log, workers, exposure, cores }: ValidatorParts,
  env: NodeJS.ProcessEnv,
): Promise<Task> {
  const { db, sheet } = project;
  const budgets = createBudgets({ db, clock, workers, allowance: sheet });
  const sandboxOptions = sandboxSettings(project);
  const sandbox = createRelayedSandbox(sandboxOptions, env);
  const remote = await openQueuePool({ project, sandbox, sandboxOptions, env, log });
  const measurer = createMeasurer({ sandbox, project, remote, cores });
  const publicRunners = await openPublicRunners({ project, sandbox, sandboxOptions, env, log, cores });
  const results = createResults({ db });
  const benchmark = createBenchmark({
    project,
    audit,
    clock,
    askReference: referenceAsker({ project, measurer }),
    findPublic: (tests) => assets.findPublic(tests),
  });
  const assets: Assets = createAssets({ project, audit, benchmark });

  const { limits } = sheet;
  const submissions = createSubmissions({ db, audit, clock, layout: project });
  const hasPublicRunner = (): boolean => Boolean(publicRunners?.connected().length);
  const sealing = createSealing({ db, exposure, sheet, hasPublicRunner });
  const reservations = createReservations({ db, audit, clock, submissions, budgets, sealing, limits });
  const zips = createZips({ db, audit, clock, layout: project, submissions });
  const uploads = createUploads({
    takesChanges: sheet.benchmark.repository !== null,
    layout: project,
    submissions,
    reservations,
    limits,
    benchmark,
  });

  const { claude, concurrency } = sheet.review;
  const services = { project, benchmark, sandbox, measurer, results, submissions, sealing, clock };
  const workbenches = createWorkbenches(services);
  const engine = createProjectEngine({
    dir: project.dir,
    hooks: createReviewSide(services, workbenches),
    authoring: validatorAuthoring(services, env),
    optimizer: validatorOptimizer(services),
    env,
    claude: commandFrom(project.dir, claude),
    clock,
    log,
  });
  const reviewer = createReviewer({ ...services, engine, workbenches, publicRunners });
  const queue = createQueue({ db, audit, log, submissions, sealing, zips, reviewer, benchmark, concurrency });

  async function close(): Promise<void> {
    await engine.close();
    await measurer.close();
    remote?.close();
    await publicRunners?.close();
    await sandbox.close();
  }

  await benchmark.start().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const optimize = followReviews(engine, { project, audit, log });
  const stored = {
    project,
    audit,
    budgets,
    results,
    benchmark,
    assets,
    submissions,
    sealing,
    publicRunners,
    reservations,
    uploads,
    zips,
  };
  return { ...stored, sandbox, remote, engine, reviewer, queue, optimize, close };
}
