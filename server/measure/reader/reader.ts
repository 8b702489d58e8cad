/**
 * Reads large outputs in a process of its own. What a deliverable prints can take seconds and a gigabyte to
 * parse. There it delays no request, and if it uses up that process's memory, the server goes on. A thread
 * would not do: V8 ends the whole process when `JSON.parse` runs out of memory.
 */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import pLimit from "p-limit";
import type { JOBS, JobReply } from "./main.js";

type Jobs = typeof JOBS;

const HEAP_MB = 768;
const IDLE_MS = 2000;

const oneAtATime = pLimit(1);
let reader: ChildProcess | undefined;
let idle: NodeJS.Timeout | undefined;

function startReader(): ChildProcess {
  const child = fork(join(import.meta.dirname, "main.js"), {
    env: {},
    execArgv: [`--max-old-space-size=${HEAP_MB}`],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    detached: true, // so that Ctrl-C reaches the server alone
  });
  return child.once("exit", () => {
    if (reader === child) reader = undefined;
  });
}

/** An idle reader keeps no command from ending, and soon gives its memory back. */
function rest(child: ChildProcess): void {
  child.unref();
  child.channel?.unref();
  idle = setTimeout(() => {
    reader = undefined;
    child.kill();
  }, IDLE_MS).unref();
}

function ask(request: unknown[]): Promise<unknown> {
  clearTimeout(idle);
  const child = (reader ??= startReader());
  child.ref();
  child.channel?.ref();
  const listeners = new AbortController();
  const { signal } = listeners;
  const replied = once(child, "message", { signal }).then(([reply]: JobReply[]) => {
    rest(child);
    if (reply?.error) throw reply.error;
    return reply?.result;
  });
  const ended = once(child, "exit", { signal }).then(([code, killedBy]) => {
    if (killedBy !== "SIGABRT" && killedBy !== "SIGTRAP")
      throw new Error(`The process that reads large outputs ended (${killedBy ?? code}).`);
  });
  child.send(request);
  return Promise.race([replied, ended]).finally(() => listeners.abort());
}

/** Gives undefined if the job ran out of memory, which is the doing of whoever wrote the text. */
export const inReader = <Name extends keyof Jobs>(name: Name, ...args: Parameters<Jobs[Name]>) =>
  oneAtATime(() => ask([name, ...args])) as Promise<Awaited<ReturnType<Jobs[Name]>> | undefined>;
