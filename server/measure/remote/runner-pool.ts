/**
 * Sends jobs to other machines. Of a batch, only inputs go out and only raw outputs come back: grading stays
 * here. A whole measurement goes only to a queue that is encrypted.
 */
import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Logger } from "pino";
import type { Sandbox } from "../../sandbox/types.js";
import { sha256 } from "../../support/digest.js";
import type { Project } from "../../task/project.js";
import type { Batch, Pool } from "../batch/batch.js";
import { createCores, holdMsOf } from "../cores.js";
import { MeasuringFault } from "../fault.js";
import type { Deliverable } from "../types.js";
import { BEAT_MS, connect, ignore, PRESENCE_MS, type QueueAddress, unlessAborted } from "./connection.js";
import { createDispatcher } from "./dispatch.js";
import { sendFile } from "./file-transfer.js";
import { sendFiles } from "./frozen-files.js";
import { createImageSender } from "./image-transfer.js";
import { describeRunners, type LiveRunner, liveRunners } from "./live-runners.js";
import {
  type MeasurementJob,
  type RunnerJob,
  type RunnerReply,
  type RunnerTerms,
  systemOf,
} from "./messages.js";
import { NO_RUNNER } from "./no-runner.js";

/** Another runner may well succeed where one is at fault. */
const MAX_FAULTS = 5;

export interface RunnerQueueOptions {
  address: QueueAddress;
  /** Whether this is the queue of the public runners, which a validator can do without. */
  isPublic?: boolean;
  /** The validator's folder. */
  home: { stateDir: string; sheet: Pick<Project["sheet"], "limits"> };
  /** The one that runners must match before they take any job. */
  sandbox: Sandbox;
  /** What `sandbox` was made with. Runners make theirs the same. */
  sandboxOptions: () => RunnerTerms["sandbox"];
  env: NodeJS.ProcessEnv;
  log: Pick<Logger, "info" | "warn">;
}

/** A task that sends jobs. */
export interface RunnerPoolOptions {
  project: Pick<Project, "sheet" | "stateDir">;
  /** Goes with every job. */
  suite?: RunnerJob["suite"];
  sandbox: Sandbox;
  sandboxOptions: RunnerTerms["sandbox"];
}

export interface RunnerPool extends Pool {
  /** Those that were connected at the last beat. */
  runners(): LiveRunner[];
  /** Only installs it on a runner. `failure` says why that did not work. */
  install(deliverable: Deliverable, signal: AbortSignal): Promise<{ failure?: string; log: string }>;
  /** Gives a trusted runner's packed reply. `filesDir` holds the files that the job lists. */
  measure(
    deliverable: Deliverable,
    job: MeasurementJob,
    filesDir: string,
    signal: AbortSignal,
  ): Promise<string>;
}

interface Work extends Pick<RunnerJob, "batch" | "measurement"> {
  /** Where its frozen files are, if not in the task's state folder. */
  filesDir?: string;
}

export interface RunnerQueue extends Pick<RunnerPool, "runners"> {
  poolFor(task: RunnerPoolOptions): RunnerPool;
  close(): void;
}

export function connectRunnerQueue(options: RunnerQueueOptions): RunnerQueue {
  const { address, isPublic, home, sandbox, sandboxOptions, env, log } = options;

  const isOptional = isPublic || address.cipher !== undefined;
  const link = connect(address, env, (news) => isOptional || log.warn(news));
  const { redis, keys } = link;
  const dispatcher = createDispatcher(link);
  const images = createImageSender(link, env);
  const oneUploadAtATime = pLimit(1);
  const warned = new Set<string>();
  let closed = false;
  let runners: LiveRunner[] = [];
  let lastRunnerAt = performance.now();
  const slots = (): number =>
    Math.max(
      1,
      runners.reduce((sum, runner) => sum + runner.slots, 0),
    );
  /** The queue is first come, first served, so workers take their turns here and no job waits there. */
  const cores = createCores(slots);
  /** The digest of our terms, once the queue is ours. */
  let termsDigest: string | undefined;

  function warnOnce(news: string): void {
    if (!warned.has(news)) log.warn(news);
    warned.add(news);
  }

  async function publishTerms(): Promise<void> {
    const terms: RunnerTerms = {
      project: sha256(home.stateDir),
      sandbox: images.forRunners(sandboxOptions()),
      parallel: Math.ceil(home.sheet.limits.parallel),
      system: await systemOf(sandbox),
    };
    const present = await link.getText(keys.terms);
    if (present && (JSON.parse(present) as RunnerTerms).project !== terms.project) {
      termsDigest = undefined;
      return warnOnce(
        `Another project is using the queue "${address.name}". Give this one its own queue.name.`,
      );
    }
    const json = JSON.stringify(terms);
    await link.setText(keys.terms, json, PRESENCE_MS);
    if (!termsDigest) await dispatcher.drain();
    termsDigest = sha256(json);
  }

  async function listRunners(): Promise<void> {
    const before = describeRunners(runners);
    runners = await liveRunners(link);
    cores.refill();
    if (runners.length === 0) {
      if (!isOptional && performance.now() - lastRunnerAt > PRESENCE_MS) warnOnce(NO_RUNNER);
      return;
    }
    lastRunnerAt = performance.now();
    warned.delete(NO_RUNNER);
    if (describeRunners(runners) !== before) log.info(describeRunners(runners));
  }

  async function beat(): Promise<void> {
    while (!closed) {
      images.sendWanted().catch(ignore);
      await Promise.all([publishTerms(), listRunners(), dispatcher.findLost()]).catch(ignore);
      await sleep(BEAT_MS, null, { ref: false });
    }
  }

  /** Hidden inputs stay here until there is someone to take them. */
  async function untilRunners(signal: AbortSignal): Promise<string> {
    while (!termsDigest || runners.length === 0) await sleep(BEAT_MS, null, { signal });
    return termsDigest;
  }

  /** Sends it again until a runner has done it. */
  async function send(
    task: RunnerPoolOptions,
    { zip, sha256, adapter, worker }: Deliverable,
    { batch, measurement, filesDir }: Work,
    signal: AbortSignal,
  ): Promise<RunnerReply> {
    const { suite } = task;
    const { runtime, services } = images.forRunners(task.sandboxOptions);
    const ownSandbox =
      task.sandbox === sandbox
        ? undefined
        : { settings: { runtime, services }, system: await systemOf(task.sandbox) };
    const deliverable = { sha256, adapter, bytes: (await stat(zip)).size };
    // A `stdio` test ends by itself, and is given a moment for that. Its job may still include an install.
    const seconds = batch.limits.test_seconds + (batch.interface === "stdio" ? 1 : 0);
    const holdMs = holdMsOf(seconds, runtime?.devices);
    const upload = (sending: () => Promise<void>) => unlessAborted(oneUploadAtATime(sending), signal);
    const uploadZip = () => upload(() => sendFile(link, zip, deliverable));
    // No runner has this deliverable yet, and the job is too large to send twice.
    if (measurement) await uploadZip();
    const isInstallAlone = batch.inputs.length === 0 && !measurement;
    for (let faults = 0; ; ) {
      const job = {
        terms: await untilRunners(signal),
        deliverable,
        batch,
        suite,
        ownSandbox,
        measurement,
        holdMs,
      };
      const reply = await cores.inSlot(() => dispatcher.send(job, signal), { worker, holdMs, signal });
      if (reply.kind === "done" || reply.kind === "measured") return reply;
      if (reply.kind === "install_failed" && isInstallAlone) return reply;
      if (reply.kind === "needs_zip") await uploadZip();
      else if (reply.kind === "needs_files") {
        const files = (measurement?.task ?? suite)?.files ?? {};
        await upload(() => sendFiles(link, filesDir ?? task.project.stateDir, files));
      } else if ("message" in reply) {
        log.warn(reply.message);
        // A deliverable chooses whether its install fails, so that cannot be free.
        if (++faults === MAX_FAULTS)
          throw new MeasuringFault(reply.message, reply.log, reply.kind === "install_failed");
        await sleep(BEAT_MS, null, { signal });
      }
    }
  }

  const connected = (): LiveRunner[] => (redis.status === "ready" ? runners : []);

  void beat();
  return {
    runners: connected,
    poolFor: (task) => ({
      slots,
      runners: connected,
      async run({ deliverable }, batch, signal) {
        const reply = await send(task, deliverable, { batch }, signal);
        if (reply.kind === "done" && reply.result.outputs.length === batch.inputs.length) return reply.result;
        throw new Error("A runner gave the wrong number of outputs.");
      },
      async install(deliverable, signal) {
        const reply = await send(task, deliverable, { batch: emptyBatch(task) }, signal);
        if ("message" in reply) return { failure: reply.message, log: reply.log };
        return { log: reply.kind === "done" ? reply.result.stderr : "" };
      },
      async measure(deliverable, measurement, filesDir, signal) {
        if (!address.cipher) throw new Error("Only trusted runners can be given a measurement.");
        const reply = await send(
          task,
          deliverable,
          { batch: emptyBatch(task), measurement, filesDir },
          signal,
        );
        if (reply.kind === "measured") return reply.packed;
        throw new Error("A trusted runner gave no measurement.");
      },
    }),
    close() {
      closed = true;
      dispatcher.close();
      redis.disconnect();
    },
  };
}

/** By itself, it asks for the install alone, whose failure is then an answer. */
const emptyBatch = ({ project }: RunnerPoolOptions): Batch => ({
  interface: "stdio",
  limits: project.sheet.limits,
  inputs: [],
  files: {},
});
