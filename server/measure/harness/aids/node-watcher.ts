/**
 * Loaded into each Node.js process of a watched run. node:test cannot time out a busy loop, so another thread
 * ends the process. It has no hook around a test, but calls each through `AsyncResource.runInAsyncScope`.
 */
import { AsyncResource } from "node:async_hooks";
import { readFileSync, writeFileSync } from "node:fs";
import { Worker } from "node:worker_threads";
import type { WatchFile } from "./aids.js";

interface NodeTest {
  name: string;
  parent?: NodeTest | null;
  fn?: unknown;
}

const watch = JSON.parse(readFileSync(new URL("watch.json", import.meta.url), "utf8")) as WatchFile;

const TIMER = `let timer;
require("node:worker_threads").parentPort.on("message", (isRunning) => {
  clearTimeout(timer);
  if (isRunning) timer = setTimeout(() => process.kill(process.pid, "SIGKILL"), ${watch.seconds * 1000});
});`;

let timer: Worker | undefined;
const running: string[] = [];

/** The innermost test is the one to blame, and each step renews the time. */
function noteRunning(): void {
  if (!timer) (timer = new Worker(TIMER, { eval: true, env: {}, execArgv: [] })).unref();
  writeFileSync(`${watch.running}${process.pid}`, running.at(-1) ?? "");
  timer.postMessage(running.length > 0);
}

const nameOf = ({ name, parent }: NodeTest): string =>
  parent ? `${nameOf(parent)}::${name}` : `${process.argv[1]}`;

/** Gives the function to call when the test has finished. */
function begin(name: string): () => void {
  running.push(name);
  noteRunning();
  // Otherwise a promise that never settles would end the process with every later test cancelled.
  const keepAlive = setInterval(() => {}, 1000);
  return () => {
    clearInterval(keepAlive);
    running.splice(running.lastIndexOf(name), 1);
    noteRunning();
  };
}

const runInScope = Reflect.get(AsyncResource.prototype, "runInAsyncScope") as (...args: unknown[]) => unknown;

Reflect.set(AsyncResource.prototype, "runInAsyncScope", function (this: NodeTest, ...args: unknown[]) {
  const run = (): unknown => runInScope.apply(this, args);
  if (this.constructor.name !== "Test" || args[0] !== this.fn) return run();
  const name = nameOf(this);
  if (watch.barred.includes(name)) throw new Error(watch.message);
  const finish = begin(name);
  let result: unknown;
  try {
    result = run();
    return result;
  } finally {
    if (result instanceof Promise) result.then(finish, finish);
    else finish();
  }
});
