/** The one place where a validator's parts are wired together. */
import type { Logger } from "pino";
import { type Access, createAccess } from "./api/access.js";
import { type Audit, createAudit } from "./audit/audit.js";
import { withAuthoring } from "./authoring/side.js";
import { type Assets, createAssets } from "./benchmark/assets/assets.js";
import { createBenchmark } from "./benchmark/benchmark.js";
import type { Benchmark } from "./benchmark/types.js";
import { commandFrom } from "./loops/claude/command.js";
import { createEngine, type Engine } from "./loops/engine.js";
import { libraryDirOf } from "./loops/library.js";
import { createMeasurer, type Measurer } from "./measure/measurer.js";
import { openQueuePool } from "./measure/queue/open.js";
import { referenceAsker } from "./measure/reference.js";
import { createResults, type Results } from "./measure/results/results.js";
import { withOptimizer } from "./optimizer/optimizer.js";
import { sandboxSettings } from "./relay/project-sandbox.js";
import { createRelayedSandbox } from "./relay/relayed-sandbox.js";
import { validatorHost } from "./review/authoring-host.js";
import { followReviews, validatorOptimizerHost } from "./review/optimizer-host.js";
import { createQueue, type Queue } from "./review/queue.js";
import { createReviewer, type Reviewer } from "./review/reviewer.js";
import { createReviewSide } from "./review/side.js";
import { createWorkbenches } from "./review/workbench.js";
import type { Sandbox } from "./sandbox/types.js";
import { createReservations, type Reservations } from "./submissions/reservations.js";
import { createSubmissions, type Submissions } from "./submissions/submissions.js";
import { createUploads, type Uploads } from "./submissions/uploads.js";
import { createZips, type Zips } from "./submissions/zips.js";
import type { Clock } from "./support/clock.js";
import { tryLock } from "./support/database.js";
import { silentLog } from "./support/log.js";
import { Refusal } from "./support/refusal.js";
import { openProject, type Project } from "./task/project.js";
import { type Budgets, createBudgets } from "./workers/budgets.js";
import { createWorkers, type Workers } from "./workers/workers.js";

export interface AppOptions {
  dir: string;
  /** Where secrets and programs are looked up. None of it reaches a sandbox. */
  env: NodeJS.ProcessEnv;
  clock?: Clock;
  log?: Logger;
}

export interface App {
  project: Project;
  clock: Clock;
  log: Logger;
  audit: Audit;
  access: Access;
  workers: Workers;
  budgets: Budgets;
  sandbox: Sandbox;
  measurer: Measurer;
  results: Results;
  benchmark: Benchmark;
  assets: Assets;
  submissions: Submissions;
  reservations: Reservations;
  uploads: Uploads;
  zips: Zips;
  engine: Engine;
  reviewer: Reviewer;
  queue: Queue;
  /** Runs the optimizer after each review, until `signal` aborts. */
  optimize: (signal: AbortSignal) => Promise<void>;
  close: () => Promise<void>;
}

/** Opens a project for this process alone. Nothing listens or is reviewed until `serve` says so. */
export async function openApp({ dir, env, clock = Date.now, log = silentLog() }: AppOptions): Promise<App> {
  const project = openProject(dir);
  const { db, sheet, stateDir } = project;
  const lock = tryLock(project.lockFile);
  if (!lock) {
    project.close();
    throw new Refusal(
      "busy",
      `Another Holdout process is using ${project.dir}.`,
      "Stop it first: a project has one server.",
    );
  }

  const audit = createAudit({ db, clock });
  const workers = createWorkers({ db, audit, clock });
  const budgets = createBudgets({ db, clock, workers, allowance: sheet });
  const access = createAccess({ workers, callsPerMinute: sheet.server.calls_per_minute });

  const sandboxOptions = sandboxSettings(project);
  const sandbox = createRelayedSandbox(sandboxOptions, env);
  const remote = await openQueuePool({ project, sandbox, sandboxOptions, env, log });
  const measurer = createMeasurer({ sandbox, project, remote });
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
  const reservations = createReservations({ db, audit, clock, submissions, budgets, limits });
  const zips = createZips({ db, audit, clock, layout: project, submissions });
  const uploads = createUploads({ layout: project, submissions, reservations, limits, benchmark });

  const { claude, concurrency } = sheet.review;
  const services = { project, benchmark, sandbox, measurer, results, submissions, clock };
  const workbenches = createWorkbenches(services);
  const side = withAuthoring(createReviewSide(services, workbenches), validatorHost(services, env));
  const optimizerHost = validatorOptimizerHost(services, () => engine);
  const engine: Engine = createEngine({
    stateDir,
    libraryDir: libraryDirOf(project.dir),
    side: withOptimizer(side, optimizerHost),
    env,
    claude: commandFrom(project.dir, claude),
    clock,
    log,
  });
  const reviewer = createReviewer({ ...services, engine, workbenches });
  const queue = createQueue({ db, audit, log, submissions, zips, reviewer, benchmark, concurrency });

  async function close(): Promise<void> {
    await engine.close();
    await measurer.close();
    remote?.close();
    await sandbox.close();
    project.close();
    lock?.release();
  }

  await benchmark.start().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    project,
    clock,
    log,
    audit,
    access,
    workers,
    budgets,
    sandbox,
    measurer,
    results,
    benchmark,
    assets,
    submissions,
    reservations,
    uploads,
    zips,
    engine,
    reviewer,
    queue,
    optimize: followReviews(optimizerHost, { project, audit, log }),
    close,
  };
}
