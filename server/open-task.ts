/** Wires the rest of a task around its store: the benchmark, the measurer, the engine and the queue. */
import { removeUnfinished } from "../benchmark-store/durable-file.js";
import type { TaskParts, TaskStore, ValidatorParts } from "./api/context.js";
import { type Assets, createAssets } from "./benchmark/assets/assets.js";
import { createBenchmark } from "./benchmark/benchmark.js";
import { createFinals } from "./contest/finals.js";
import { commandFrom } from "./loops/index.js";
import { referenceAsker } from "./measure/ask-reference.js";
import { withinCores } from "./measure/cores.js";
import { createMeasurer } from "./measure/measurer.js";
import type { RunnerQueues } from "./measure/remote/open.js";
import { openPublicRunners } from "./measure/remote/public-runners.js";
import { onTrustedRunners } from "./measure/remote/trusted-runners.js";
import { followRevisions } from "./measure/revised.js";
import { createProjectEngine } from "./optimizer/engine.js";
import { sandboxSettings } from "./relay/project-sandbox.js";
import { validatorAuthoring } from "./review/authoring.js";
import { createReviewHooks } from "./review/engine-hooks.js";
import { followReviews, validatorOptimizer } from "./review/optimizer.js";
import { createReviewQueue } from "./review/queue.js";
import { createRemeasure } from "./review/remeasure.js";
import { createReviewer } from "./review/reviewer.js";
import { createWorkbenches } from "./review/workbench.js";
import { findImage } from "./sandbox/image/root.js";
import { linkImage } from "./sandbox/image/store.js";
import type { Sandbox } from "./sandbox/types.js";
import { catalogEntryOf } from "./setup/collection/catalog-entry.js";
import { withStrengthening } from "./setup/probe/strengthen.js";
import { createUploads } from "./submissions/uploads.js";
import type { Job } from "./support/jobs.js";
import type { Project } from "./task/project.js";

export interface OpenTask extends TaskParts {
  /** Refuses unless the task can be served, and clears away what a crash left. */
  prepare(): Promise<void>;
  /** What runs for as long as the task takes work. */
  jobs: Job[];
  /** Whether a run is under way, such as the optimizer's after a review. */
  isBusy(): boolean;
  /** Whether a review or a run would be left unfinished by closing now. */
  hasUnfinishedWork(): boolean;
  close: () => Promise<void>;
}

export async function openTask(
  store: TaskStore,
  sandbox: Sandbox,
  queues: RunnerQueues | undefined,
  validator: Omit<ValidatorParts, "tasks">,
  env: NodeJS.ProcessEnv,
): Promise<OpenTask> {
  const { taskName, project, audit, submissions, sealing, reservations, zips, results } = store;
  const { db, sheet } = project;
  const { clock, scheduler, home } = validator;
  const log = home.collection ? validator.log.child({ task: taskName }) : validator.log;
  const cores = withinCores(validator.cores, () => sheet.limits.parallel);
  const sandboxOptions = sandboxSettings(project);
  const remote = queues?.hidden.poolFor({ project, sandbox, sandboxOptions });
  const measurerFor = (revised: Project) => createMeasurer({ sandbox, project: revised, remote, cores });
  const measurer = followRevisions(project, (revised) =>
    onTrustedRunners(measurerFor(revised), queues?.trusted, { project: revised, sandbox, sandboxOptions }),
  );
  const publicRunners = await openPublicRunners(queues?.public, { project, sandbox, sandboxOptions, cores });
  const benchmark = createBenchmark({
    project,
    audit,
    clock,
    askReference: referenceAsker({ project, measurer }),
    findPublic: (tests) => assets.findPublic(tests),
  });
  const assets: Assets = createAssets({ project, audit, benchmark });
  const uploads = createUploads({
    layout: project,
    submissions,
    reservations,
    limits: sheet.limits,
    benchmark,
  });

  const services = { project, benchmark, sandbox, measurer, results, submissions, sealing, clock };
  const installs = validator.keptInstalls.of(measurer);
  const workbenches = createWorkbenches(services, installs.forReview, scheduler.countAsReview);
  const engine = createProjectEngine({
    dir: project.dir,
    hooks: withStrengthening(createReviewHooks(services, workbenches), services),
    authoring: validatorAuthoring(services, env),
    optimizer: validatorOptimizer(services),
    env,
    claude: commandFrom(project.dir, sheet.review.claude),
    clock,
    log,
  });
  const reviewer = createReviewer({ ...services, engine, workbenches, installs, publicRunners });
  const queue = createReviewQueue({ ...services, db, audit, log, zips, reviewer, scheduler, task: taskName });
  const measureAgain = createRemeasure(services, engine.journal);
  const remeasure: typeof measureAgain = (...request) =>
    measureAgain(...request).finally(scheduler.countAsReview());
  const finals = createFinals({ ...store, ...services, remeasure });
  const isMeasuring = (): boolean => Boolean(submissions.countByStatus().reviewing) || finals.isMeasuring();
  const runningRuns = () => engine.journal.list({ status: "running", limit: 100 }).items;
  /** So that the first submission need not wait for a repository's dependencies. It would meet any failure itself. */
  const warmUp: Job = async () => {
    await measurer.repository?.setting().catch(() => undefined);
  };

  return {
    ...store,
    sandbox,
    benchmark,
    assets,
    uploads,
    engine,
    reviewer,
    queue,
    measurer,
    finals,
    async amend(request) {
      const { amendTerms } = await import("./setup/amend.js");
      const amendment = await amendTerms({ ...services, remeasure, measurerFor, isMeasuring, env }, request);
      validator.catalog.record(catalogEntryOf(project)); // its new originals are hidden too
      return amendment;
    },
    jobs: [
      finals.follow,
      warmUp,
      reviewer.recover,
      queue.offerReviews,
      followReviews(engine, { project, audit, log }),
    ],
    async prepare() {
      project.requireSameTerms();
      await removeUnfinished(project.stateDir);
      const checks = [sandbox.check(), benchmark.start(), reviewer.check(), zips.sweep(), project.readTask()];
      await Promise.allSettled(checks); // so that none is still at work when a failure closes the task
      await Promise.all(checks);
      // The project may have been moved or restored, and pruning must still know that it uses its image.
      const image = sandboxOptions.runtime?.image;
      if (!image) return;
      await linkImage(await findImage(image, env), project.imageFile).catch((error: unknown) =>
        log.warn({ err: error }, "the image could not be marked as in use"),
      );
    },
    isBusy: () => finals.isMeasuring() || runningRuns().some(({ id }) => engine.driving(id) !== undefined),
    hasUnfinishedWork() {
      const { queued = 0, reviewing = 0 } = submissions.countByStatus();
      return queued + reviewing + runningRuns().length > 0;
    },
    async close() {
      await finals.close();
      await engine.close();
      await installs.close();
      await measurer.close();

      await publicRunners?.close();
    },
  };
}
