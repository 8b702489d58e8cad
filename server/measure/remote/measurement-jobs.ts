/**
 * A whole measurement as one job, and a trusted runner's way of doing it: with the task's frozen files, it
 * makes the measurer that the validator would have used. All this crosses the queue encrypted.
 */
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { LayerTest } from "../../../benchmark-store/test.js";
import { extractTar } from "../../deliverable/tree.js";
import type { Sandbox } from "../../sandbox/types.js";
import { MINUTE_MS } from "../../support/clock.js";
import { digestOf } from "../../support/digest.js";
import { createLeases, withLease } from "../../support/leases.js";
import { memoize } from "../../support/memoize.js";
import { layoutOf } from "../../task/layout.js";
import { createCores } from "../cores.js";
import { MeasuringFault } from "../fault.js";
import { createMeasurer, type Measurer } from "../measurer.js";
import type { TestResult } from "../outcome.js";
import type { Installed } from "../types.js";
import { type QueueLink } from "./connection.js";
import { withFetchedZip } from "./file-transfer.js";
import { createFileCache } from "./frozen-files.js";
import type { MeasurementJob, RunnerJob, RunnerReply } from "./messages.js";

/** Holds the frozen files that are not archives themselves, by their paths from the state folder. */
export const SUITE_ARCHIVE = "suite.tar";

interface Measured {
  usable: boolean;
  results: TestResult[];
}

/** Thousands of results may share one long log, so each log is sent once. */
type PackedReply =
  | { usable: boolean; results: [result: TestResult, log: number][]; logs: TestResult["stderr"][] }
  | { fault: ConstructorParameters<typeof MeasuringFault> };

const pack = (value: LayerTest[] | PackedReply): string => serialize(value).toString("base64");
const unpack = (packed: string): unknown => deserialize(Buffer.from(packed, "base64"));

export const packTests: (tests: LayerTest[]) => string = pack;

function packMeasured({ usable, results }: Measured): string {
  const logs = [...new Set(results.map(({ stderr }) => stderr))];
  const placeOf = new Map(logs.map((log, at) => [log, at]));
  return pack({
    usable,
    logs,
    results: results.map(({ stderr, ...rest }) => [rest, placeOf.get(stderr) as number]),
  });
}

/** Throws the harness's fault, as a measurement on this machine would. */
export function unpackMeasured(packed: string): Measured {
  const reply = unpack(packed) as PackedReply;
  if ("fault" in reply) throw new MeasuringFault(...reply.fault);
  const results = reply.results.map(([result, log]) => ({ ...result, stderr: reply.logs[log] }));
  return { usable: reply.usable, results };
}

interface MeasurementTaking {
  link: QueueLink;
  openSandbox: (wanted: MeasurementJob["task"]["sandbox"]) => Promise<Sandbox>;
  slots: number;
  name: string;
}

interface CachedTask {
  sandbox: Sandbox;
  /** Undefined while its files have yet to arrive. */
  measurer(): Promise<Measurer | undefined>;
}

/** Each task has a sandbox of its own, so closing that removes all that was made for the task. */
export function takeMeasurements({ link, openSandbox, slots, name }: MeasurementTaking) {
  const cores = createCores(() => slots);
  const tasks = createLeases<CachedTask>({
    idleMs: 60 * MINUTE_MS,
    maxIdle: 8,
    close: ({ sandbox }) => sandbox.close(),
    onError() {},
  });

  async function openTask({ sheet, files, ...task }: MeasurementJob["task"]): Promise<CachedTask> {
    const sandbox = await openSandbox(task.sandbox);
    const folderOf = createFileCache(link, sandbox);
    const open = memoize(async () => {
      const dir = (await folderOf(files)) as string;
      await extractTar(join(dir, SUITE_ARCHIVE), dir);
      return createMeasurer({ sandbox, cores, project: { ...layoutOf(dir, dir), sheet, reference: null } });
    });
    return { sandbox, measurer: async () => ((await folderOf(files)) ? open() : undefined) };
  }

  async function measureOn(
    measurer: Measurer,
    installed: Installed,
    job: MeasurementJob,
    signal: AbortSignal,
  ): Promise<string> {
    const groups: TestResult[][] = [];
    try {
      const { usable } = await measurer.measure(installed, [unpack(job.tests) as LayerTest[]], {
        signal,
        stopIfUnusable: job.stopIfUnusable,
        onResults: (some) => groups.push(some),
      });
      return packMeasured({ usable, results: groups.flat() });
    } catch (error) {
      if (!(error instanceof MeasuringFault)) throw error;
      return pack({ fault: [error.message, error.log, error.derailed] });
    } finally {
      await installed.dispose();
    }
  }

  const measure = (
    job: MeasurementJob,
    deliverable: RunnerJob["deliverable"],
    signal: AbortSignal,
  ): Promise<RunnerReply> =>
    withLease(
      tasks.acquire(digestOf(job.task), () => openTask(job.task)),
      async (task): Promise<RunnerReply> => {
        const measurer = await task.measurer();
        if (!measurer) return { kind: "needs_files" };
        const installed = await withFetchedZip(link, task.sandbox, deliverable, (zip) =>
          measurer.install({ ...deliverable, zip, worker: job.worker }, signal),
        );
        if (!installed) return { kind: "needs_zip" };
        if (installed.ok)
          return { kind: "measured", packed: await measureOn(measurer, installed, job, signal) };
        return { kind: "install_failed", message: `Runner ${name}: ${installed.reason}`, log: installed.log };
      },
    );

  return { measure, close: () => tasks.close() };
}
