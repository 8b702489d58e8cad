import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "bullmq";
import type { Sandbox } from "../../sandbox/types.js";
import { HOUR_MS, MINUTE_MS, timerMs } from "../../support/clock.js";
import { digestOf } from "../../support/digest.js";
import { createLeases, withLease } from "../../support/leases.js";
import { messageOf } from "../../support/refusal.js";
import { runBatch } from "../batch/run-batch.js";
import { install } from "../install.js";
import type { RepositoryTask } from "../repository/repository.js";
import { type Installed, type InstallFailure } from "../types.js";
import { BEAT_MS, ignore, PREFIX, PRESENCE_MS, type QueueLink, unlessAborted } from "./connection.js";
import { withFetchedZip } from "./file-transfer.js";
import { createFileCache } from "./frozen-files.js";
import { takeMeasurements } from "./measurement-jobs.js";
import { decodeJob, encode, type RunnerJob, type RunnerReply } from "./messages.js";
import { openPublicSuite, runSuiteBatch } from "./suite-jobs.js";

/** How long a reply waits for a validator that may have died. */
const REPLY_SECONDS = 60;

export interface Taking {
  link: QueueLink;
  sandbox: Sandbox;
  /** For a job that needs another sandbox. It refuses if that would not match the validator's. */
  openSandbox: (wanted: NonNullable<RunnerJob["ownSandbox"]>) => Promise<Sandbox>;
  /** The digest of the terms that `sandbox` was made under. */
  terms: string;
  slots: number;
  /** This machine, for the validator's log. */
  name: string;
}

export interface TakenJobs {
  /** Call it at each beat. */
  stopCancelled(): Promise<void>;
  /** Drops the batches under way. The validator sends them again. */
  close(): Promise<void>;
}

/** Part of the key of a cached install, since two tasks with different limits may be sent the same zip. */
const installLimits = ({ batch: { limits } }: RunnerJob) => [
  limits.install_seconds,
  limits.memory_mb,
  limits.processes,
];

/** Undefined while its zip has yet to arrive. */
type Installation = Installed | InstallFailure | undefined;

type RunJob = (job: RunnerJob, signal: AbortSignal) => Promise<RunnerReply>;

/** Runs jobs in one sandbox, and keeps their installs and files there. */
function jobsIn(sandbox: Sandbox, { link, name }: Taking): RunJob {
  const installs = createLeases<Installation>({
    idleMs: HOUR_MS,
    maxIdle: 4,
    close: (installed) => (installed?.ok ? installed.dispose() : undefined),
    onError: ignore,
  });
  const folderOf = createFileCache(link, sandbox);
  const repositories = new Map<string, Promise<RepositoryTask>>();

  /** Undefined while its files have yet to arrive. */
  async function repositoryOf(
    suite: NonNullable<RunnerJob["suite"]>,
    { batch }: RunnerJob,
  ): Promise<RepositoryTask | undefined> {
    const dir = await folderOf(suite.files);
    if (!dir) return undefined;
    const key = digestOf([suite, batch.limits]);
    if (!repositories.has(key)) repositories.set(key, openPublicSuite(sandbox, dir, suite, batch.limits));
    return repositories.get(key);
  }

  const fetchAndInstall = (
    { deliverable, batch }: RunnerJob,
    repository?: RepositoryTask,
  ): Promise<Installation> =>
    withFetchedZip(link, sandbox, deliverable, (zip) =>
      install({ ...deliverable, zip }, { sandbox, limits: batch.limits, unpack: repository?.unpack }),
    );

  return async (job, signal) => {
    const repository = job.suite && (await repositoryOf(job.suite, job));
    if (job.suite && !repository) return { kind: "needs_files" };
    const key = digestOf([job.deliverable, job.suite, installLimits(job)]);
    const { value: installed, release } = await installs.acquire(key, () => fetchAndInstall(job, repository));
    try {
      if (!installed) return { kind: "needs_zip" };
      const isInstallAlone = job.batch.inputs.length === 0;
      if (!installed.ok) {
        // A worker reads the answer to an install alone, and is not told the names of machines.
        const message = isInstallAlone ? installed.reason : `Runner ${name}: ${installed.reason}`;
        return { kind: "install_failed", message, log: installed.log };
      }
      if (isInstallAlone)
        return { kind: "done", result: { outputs: [], failure: "silent", stderr: installed.log } };
      const running = repository
        ? runSuiteBatch(repository, installed, job.batch, signal)
        : runBatch(sandbox, installed, job.batch, signal);
      return { kind: "done", result: await running };
    } finally {
      release({ close: !installed?.ok });
    }
  };
}

export function takeJobs(taking: Taking): TakenJobs {
  const { link, terms, slots, name } = taking;
  const { redis, keys, cipher } = link;
  const measurements = takeMeasurements(taking);
  const active = new Map<string, AbortController>();
  const takers = new Set<Worker<string>>();
  const runUsual = jobsIn(taking.sandbox, taking);
  const others = createLeases<{ sandbox: Sandbox; run: RunJob }>({
    idleMs: 10 * MINUTE_MS,
    maxIdle: 4,
    close: ({ sandbox }) => sandbox.close(),
    onError: ignore,
  });

  async function work(job: RunnerJob, signal: AbortSignal): Promise<RunnerReply> {
    if (job.terms !== terms) return sleep(BEAT_MS, { kind: "lost" }); // one side has yet to catch up
    const { ownSandbox, measurement } = job;
    if (measurement) return measurements.measure(measurement, job.deliverable, signal);
    if (!ownSandbox) return runUsual(job, signal);
    const lease = others.acquire(digestOf(ownSandbox), async () => {
      const sandbox = await taking.openSandbox(ownSandbox);
      return { sandbox, run: jobsIn(sandbox, taking) };
    });
    return withLease(lease, ({ run }) => run(job, signal));
  }

  async function take({ id = "", data }: { id?: string; data: string }): Promise<void> {
    const json = cipher.decryptText(data, id);
    if (json === undefined) return;
    const job = decodeJob(json);
    const stop = new AbortController();
    active.set(id, stop);
    const stopLending = lendSlotAfter(job.holdMs);
    const reply = await unlessAborted(work(job, stop.signal), stop.signal).catch(
      (error): RunnerReply =>
        stop.signal.aborted
          ? { kind: "lost" }
          : { kind: "fault", message: `Runner ${name}: ${messageOf(error)}`, log: "" },
    );
    active.delete(id);
    stopLending();
    const list = keys.replies(job.validator);
    await redis
      .multi()
      .rpush(list, cipher.encryptText(encode({ job: id, reply }), list))
      .expire(list, REPLY_SECONDS)
      .exec();
  }

  function startTaker(concurrency: number): Worker<string> {
    const taker = new Worker<string>(link.name, take, {
      connection: redis,
      prefix: PREFIX,
      concurrency,
      lockDuration: PRESENCE_MS,
      stalledInterval: 2 * BEAT_MS,
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      runRetryDelay: BEAT_MS,
    }).on("error", ignore);
    takers.add(taker);
    return taker;
  }

  async function closeTaker(taker: Worker<string>): Promise<void> {
    await taker.close(redis.status !== "ready").catch(ignore);
    takers.delete(taker);
  }

  /** BullMQ heeds a new concurrency only when a job ends, so the extra slot is a taker of its own. */
  function lendSlotAfter(holdMs: number | undefined): () => void {
    let extra: Worker<string> | undefined;
    const timer =
      holdMs === undefined ? undefined : setTimeout(() => (extra = startTaker(1)), timerMs(holdMs));
    return () => {
      clearTimeout(timer);
      if (extra) void closeTaker(extra);
    };
  }

  startTaker(slots);
  return {
    async stopCancelled() {
      for (const [id, stop] of active) if (await redis.exists(keys.cancelled(id))) stop.abort();
    },
    async close() {
      const closing = Promise.all([...takers].map(closeTaker));
      for (const stop of active.values()) stop.abort();
      await Promise.race([closing, sleep(PRESENCE_MS, null, { ref: false })]);
      await Promise.all([others.close(), measurements.close()]);
    },
  };
}
