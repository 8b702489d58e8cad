/**
 * Opens a validator's tasks when they are needed, and closes them when they are idle. There are three depths:
 *
 *     store   the database: budgets, submissions and results
 *     open    the benchmark, the engine and the rest are wired, so the task can be read
 *     ready   it has been verified and checked, and its queue runs
 *
 * A task is marked in the catalog before it becomes ready, and the mark goes when it closes with nothing left
 * to do. So after a crash only the marked tasks are looked at. A single project's task is never closed.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Home, TaskStore, Tasks, ValidatorParts } from "./api/context.js";
import { logEvents } from "./audit/audit.js";
import { openRunnerQueues, type RunnerQueues } from "./measure/remote/open.js";
import { openTaskStore } from "./open-store.js";
import { type OpenTask, openTask } from "./open-task.js";
import { sandboxSettings } from "./relay/project-sandbox.js";
import { createRelayedSandbox } from "./relay/relayed-sandbox.js";
import type { WaitingReview } from "./review/scheduler.js";
import type { Sandbox } from "./sandbox/types.js";
import { catalogEntryOf } from "./setup/collection/catalog-entry.js";
import { MINUTE_MS, timerMs } from "./support/clock.js";
import { requireLock } from "./support/database.js";
import { createJobs, type Job } from "./support/jobs.js";
import { createLeases, type Lease, withLease } from "./support/leases.js";
import { memoize } from "./support/memoize.js";
import type { CatalogEntry } from "./task/catalog.js";
import { kindOf } from "./task/kind.js";
import { openProject, type Project } from "./task/project.js";
import { hasUndelivered, prepareWebhook } from "./webhooks/webhooks.js";

export interface TaskHost extends Tasks {
  /** From now on, a task that is opened runs its jobs. Gives the host's own. */
  beginServing(): Job[];
  close(): Promise<void>;
}

interface HostedTask {
  task: OpenTask;
  makeReady(): Promise<void>;
  close(): Promise<void>;
}

const IDLE_MS = MINUTE_MS;
const MAX_IDLE = { tasks: 32, stores: 8 };

export function createTaskHost(validator: Omit<ValidatorParts, "tasks">, env: NodeJS.ProcessEnv): TaskHost {
  const { home, catalog, scheduler, clock, log } = validator;
  const onError = (error: unknown): void => log.error({ err: error }, "a task did not close cleanly");
  const idle = { onError, idleMs: IDLE_MS };
  /** For each task that has been opened: gives the number of its last audit event. */
  const lastEvents = new Map<string, () => number>();

  function closeStore({ taskName, audit, project }: TaskStore): void {
    const last = audit.end();
    lastEvents.set(taskName, () => last);
    if (home.collection) project.close();
  }

  const stores = createLeases<TaskStore>({ ...idle, maxIdle: MAX_IDLE.stores, close: closeStore });
  const sandboxes = createLeases<Sandbox>({ ...idle, maxIdle: 0, close: (sandbox) => sandbox.close() });
  const hosted = createLeases<HostedTask>({
    ...idle,
    maxIdle: MAX_IDLE.tasks,
    isBusy: ({ task }) => task.isBusy(),
    close: (one) => one.close(),
  });
  /** Closed tasks with something to do that no offer to the scheduler stands for. */
  const toResume = new Set<string>();
  let queues: RunnerQueues | undefined;
  /** For closed tasks whose private tests fall due at a deadline. */
  const finalTimers = new Map<string, NodeJS.Timeout>();
  let serving = false;

  function newStore(name: string): TaskStore {
    const project = home.project ?? openProject((catalog.find(name) as CatalogEntry).dir, home.collection);
    try {
      catalog.record(catalogEntryOf(project));
      const hasPublicRunner = (): boolean =>
        kindOf(project.sheet.benchmark).publicRunners && Boolean(queues?.public.runners().length);
      const store = openTaskStore(project, validator, hasPublicRunner);
      lastEvents.set(name, () => store.audit.end());
      return store;
    } catch (error) {
      if (home.collection) project.close();
      throw error;
    }
  }

  const acquireStore = (name: string): Promise<Lease<TaskStore>> =>
    stores.acquire(name, () => newStore(name));

  /** Tasks with the same runtime share one sandbox, and so its helper processes and its checks. */
  function acquireSandbox({ dir, sheet }: Project | Home): Promise<Lease<Sandbox>> {
    const { runtime, services } = sandboxSettings({ dir, sheet, hiddenPaths: [] });
    return sandboxes.acquire(JSON.stringify({ runtime, services }), () => {
      const sandbox = createRelayedSandbox({ runtime, services }, env, catalog.hiddenPaths);
      return { ...sandbox, check: memoize(() => sandbox.check()) };
    });
  }

  const connectQueues = memoize(async () => {
    if (!home.sheet.queue.url) return undefined;
    const { value: sandbox } = await acquireSandbox(home);
    const sandboxOptions = () => sandboxSettings({ ...home, hiddenPaths: catalog.hiddenPaths() });
    return (queues = await openRunnerQueues(home.sheet.queue, { home, sandbox, sandboxOptions, env, log }));
  });

  async function host(name: string): Promise<HostedTask> {
    const undo: (() => void | Promise<void>)[] = [];
    async function close(): Promise<void> {
      for (const step of undo.toReversed()) await Promise.resolve().then(step).catch(onError);
    }

    try {
      const store = await acquireStore(name);
      undo.push(() => store.release({ close: true }));
      const { project, audit } = store.value;
      if (home.collection) undo.push(requireLock(project).release);
      const sandbox = await acquireSandbox(project);
      undo.push(() => sandbox.release());
      const task = await openTask(store.value, sandbox.value, await connectQueues(), validator, env);
      const taskLog = home.collection ? log.child({ task: name }) : log;
      const jobs = createJobs(taskLog);
      undo.push(task.close, () => noteWhatIsLeft(task), jobs.stop);

      if (serving && home.collection) jobs.start(logEvents(audit, taskLog));
      const source = { audit, clock, log: taskLog, env, project, collection: home.collection && home.name };
      if (serving) jobs.start(...project.sheet.webhooks.map((hook) => prepareWebhook(hook, source)));
      const makeReady = memoize(async () => {
        if (!serving) return task.benchmark.start();
        await task.prepare();
        catalog.setNeedsResume(name, true);
        jobs.start(...task.jobs);
      });
      return { task, makeReady, close };
    } catch (error) {
      await close();
      throw error;
    }
  }

  function noteWhatIsLeft(task: OpenTask): void {
    const undelivered = hasUndelivered(task.project);
    const finalAt = task.finals.dueAt();
    clearTimeout(finalTimers.get(task.taskName));
    if (finalAt !== undefined) {
      const { taskName } = task;
      finalTimers.set(taskName, setTimeout(() => toResume.add(taskName), timerMs(finalAt - clock())).unref());
    }
    if (undelivered) toResume.add(task.taskName);
    catalog.setNeedsResume(task.taskName, undelivered || finalAt !== undefined || task.hasUnfinishedWork());
  }

  async function acquire(name: string, depth: "open" | "ready"): Promise<Lease<OpenTask>> {
    const { value, release } = await hosted.acquire(name, () => host(name));
    try {
      if (depth === "ready") await value.makeReady();
      return { value: value.task, release };
    } catch (error) {
      release({ close: true }); // so that the next try reads the corrected sheet
      throw error;
    }
  }

  /** One task's failure stops no other, and is tried again later. */
  async function whenReady(name: string, work?: (task: OpenTask) => Promise<void>): Promise<void> {
    try {
      if (catalog.find(name)?.served) await withLease(acquire(name, "ready"), (task) => work?.(task));
      else scheduler.offer(name, []);
    } catch (error) {
      log.error({ err: error, task: name }, "the task cannot be served");
      scheduler.offer(name, []);
      toResume.add(name);
    }
  }

  const review = ({ task, id }: WaitingReview, signal: AbortSignal): Promise<void> =>
    whenReady(task, ({ queue }) => queue.review(id, signal));

  async function resume(signal: AbortSignal): Promise<void> {
    await connectQueues();
    for (const name of catalog.needingResume()) toResume.add(name);
    while (!signal.aborted) {
      for (const name of Array.from(toResume)) {
        toResume.delete(name);
        if (!signal.aborted) await whenReady(name, async ({ queue }) => queue.offer());
      }
      await sleep(IDLE_MS, undefined, { signal });
    }
  }

  return {
    acquire,
    acquireStore,
    runners: () =>
      queues && {
        hidden: queues.hidden.runners(),
        public: queues.public.runners(),
        trusted: queues.trusted?.runners(),
      },
    lastEvent: (name) => lastEvents.get(name)?.(),
    withStore: (name, use) => withLease(acquireStore(name), use),
    beginServing() {
      serving = true;
      return [(signal) => scheduler.run(review, signal), resume];
    },
    async close() {
      await hosted.close();
      queues?.hidden.close();
      queues?.public.close();
      queues?.trusted?.close();
      await Promise.all([sandboxes.close(), stores.close()]);
    },
  };
}
