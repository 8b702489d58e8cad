/** The server's side of the helper processes: started as they are needed, and replaced if they die. */
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { availableParallelism } from "node:os";
import { SYSTEM_PATH } from "./bubblewrap.js";
import {
  type FromHelper,
  type Instruction,
  isLast,
  type JobReport,
  type JobSpec,
  type ToHelper,
} from "./protocol.js";

interface Helper {
  process: ChildProcess;
  jobs: Map<number, (report: JobReport) => void>;
  gone: Promise<void>;
}

/** One helper keeps up with about this many cores running short commands. */
const CORES_PER_HELPER = 8;

export type Helpers = ReturnType<typeof createHelpers>;

/** Helpers hold `lifeline`, so that scratch space is removed only after their sandboxes are dead. */
export function createHelpers([program = "", ...args]: string[], lifeline: Socket) {
  const helpers = new Set<Helper>();
  const maxHelpers = Math.ceil(availableParallelism() / CORES_PER_HELPER);
  let lastJob = 0;

  function launch(): Helper {
    const process = spawn(program, args, {
      cwd: "/",
      env: { PATH: SYSTEM_PATH },
      stdio: ["ignore", "ignore", "pipe", "ipc", lifeline],
      serialization: "advanced",
      detached: true, // a signal to the server's group must leave it alive to clean up
    });
    let complaint = "";
    process.stderr?.on("data", (chunk: Buffer) => (complaint += chunk.toString()));
    process.on("error", (error) => (complaint += error.message));
    process.on("message", ({ job, ...report }: FromHelper) => deliver(helper, job, report));
    const gone = new Promise<void>((resolve) => {
      process.once("close", () => {
        helpers.delete(helper);
        const fault = { kind: "broken", complaint: complaint || "its helper process was ended." } as const;
        for (const job of helper.jobs.keys()) deliver(helper, job, { type: "fault", fault });
        resolve();
      });
    });
    const helper: Helper = { process, jobs: new Map(), gone };
    helpers.add(helper);
    return helper;
  }

  function leastBusy(): Helper {
    const [helper] = [...helpers].sort((a, b) => a.jobs.size - b.jobs.size);
    return helper && (helper.jobs.size < CORES_PER_HELPER || helpers.size >= maxHelpers) ? helper : launch();
  }

  return {
    /** The last report is `ended` or `fault`. Returns the way to instruct the job. */
    start(spec: JobSpec, onReport: (report: JobReport) => void): (instruction: Instruction) => void {
      const helper = leastBusy();
      const job = ++lastJob;
      helper.jobs.set(job, onReport);
      keepServerAlive(helper, true);
      // A message that cannot be sent means that the helper is gone, which its jobs hear of anyway.
      const send = (message: ToHelper): void => void helper.process.send(message, () => {});
      send({ job, type: "start", spec });
      return (instruction) => send({ job, ...instruction });
    },
    async close(): Promise<void> {
      const closing = [...helpers].map((helper) => {
        keepServerAlive(helper, true);
        helper.process.send({ type: "close" } satisfies ToHelper, () => {});
        return helper.gone;
      });
      await Promise.all(closing);
    },
  };
}

function deliver(helper: Helper, job: number, report: JobReport): void {
  const onReport = helper.jobs.get(job);
  if (isLast(report)) helper.jobs.delete(job);
  if (helper.jobs.size === 0) keepServerAlive(helper, false);
  onReport?.(report);
}

function keepServerAlive({ process }: Helper, busy: boolean): void {
  for (const handle of [process, process.channel, process.stderr as Socket])
    handle?.[busy ? "ref" : "unref"]();
}
