/**
 * Reads large outputs in a process of its own. What a deliverable prints can take seconds and a gigabyte to
 * parse. There it delays no request, and if it uses up that process's memory, the server goes on. A thread
 * would not do: V8 ends the whole process when `JSON.parse` runs out of memory.
 */
import { type ChildProcess, fork } from "node:child_process";
import { on, once } from "node:events";
import { join } from "node:path";
import pLimit from "p-limit";
import { CHUNK_BYTES } from "../../support/bytes.js";
import { yieldAlone } from "../../support/turns.js";
import type { FromReader, JOBS, ToReader } from "./main.js";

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
function markIdle(child: ChildProcess): void {
  child.unref();
  child.channel?.unref();
  idle = setTimeout(() => {
    reader = undefined;
    child.kill();
  }, IDLE_MS).unref();
}

/** One large message would hold up the server while it is copied, so both ways go in pieces. */
async function sendJob(
  child: ChildProcess,
  job: keyof Jobs,
  args: unknown[],
  signal: AbortSignal,
): Promise<unknown> {
  const replies = on(child, "message", { signal }) as AsyncIterable<[FromReader]>;
  // A message that cannot be sent means that the reader has ended, which `ask` hears of.
  const send = (message: ToReader) => new Promise((sent) => child.send(message, sent));
  const isLong = (arg: unknown): arg is string => typeof arg === "string" && arg.length > CHUNK_BYTES;
  for (const [at, arg] of args.entries()) {
    for (let start = 0; isLong(arg) && start < arg.length; start += CHUNK_BYTES) {
      await yieldAlone();
      await send({ at, piece: arg.slice(start, start + CHUNK_BYTES) });
    }
  }
  await send({ job, args: args.map((arg) => (isLong(arg) ? null : arg)) });

  const items: unknown[] = [];
  for await (const [reply] of replies) {
    if ("item" in reply) {
      items.push(reply.item);
      continue;
    }
    markIdle(child);
    if ("error" in reply) throw reply.error;
    return "result" in reply ? reply.result : items;
  }
}

function ask(job: keyof Jobs, args: unknown[]): Promise<unknown> {
  clearTimeout(idle);
  const child = (reader ??= startReader());
  child.ref();
  child.channel?.ref();
  const listeners = new AbortController();
  const { signal } = listeners;
  const ended = once(child, "exit", { signal }).then(([code, killedBy]) => {
    if (killedBy !== "SIGABRT" && killedBy !== "SIGTRAP")
      throw new Error(`The process that reads large outputs ended (${killedBy ?? code}).`);
  });
  return Promise.race([sendJob(child, job, args, signal), ended]).finally(() => listeners.abort());
}

/** Gives undefined if the job ran out of memory, which is the doing of whoever wrote the text. */
export const inReader = <Name extends keyof Jobs>(name: Name, ...args: Parameters<Jobs[Name]>) =>
  oneAtATime(() => ask(name, args)) as Promise<Awaited<ReturnType<Jobs[Name]>> | undefined>;
