import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { startSandbox } from "../support/measuring.js";
import { until } from "../support/wait.js";
import { markedSleep } from "./owners.js";

const sandbox = startSandbox(t);
const limits = { timeMs: 30_000, memoryMb: 128, processes: 16 };

await t.test("a long stream passes through whole and in order", async (t) => {
  const lines = Array.from({ length: 100_000 }, (_, at) => `${at}\n`);
  const running = sandbox.start({ command: "cat", limits });
  for (const line of lines) running.stdin.write(line);
  running.stdin.end();
  t.ok((await text(running.stdout)) === lines.join(""));
  t.has(await running.ended, { exitCode: 0 });
});

await t.test("output that is not read holds the command back, and costs it no time", async (t) => {
  const running = sandbox.start({ command: "head -c 8M /dev/zero", limits: { ...limits, timeMs: 600 } });
  await until(() => running.stdout.readableLength > 0);
  await sleep(900);
  t.ok(running.stdout.readableLength < 2 ** 20);
  t.equal((await buffer(running.stdout)).length, 8 * 2 ** 20);
  t.has(await running.ended, { exitCode: 0 });
});

await t.test("a dialogue's time can be renewed", async (t) => {
  const running = sandbox.start({ command: "cat", limits });
  running.stdin.write("ping");
  t.equal(String(await once(running.stdout, "data")), "ping");
  running.allow(50);
  t.has(await running.ended, { outcome: "time" });
});

await t.test("a command that is stopped at any moment of its start leaves nothing", async (t) => {
  const { sleep: command, count } = markedSleep();
  const outcomes = new Set();
  for (let delayMs = 0; delayMs < 15; delayMs++) {
    const running = sandbox.start({ command, limits });
    await sleep(delayMs);
    running.stop();
    outcomes.add((await running.ended).outcome);
  }
  t.same([...outcomes], ["stopped"]);
  t.equal(count(), 0);
});

await t.test("an abort, or closing, rejects once the command is dead", async (t) => {
  const { sleep: command, count } = markedSleep();
  const [other, abort] = [startSandbox(t), new AbortController()];
  const aborted = t.rejects(sandbox.run({ command, limits, signal: abort.signal }), { message: "enough" });
  const closed = t.rejects(other.run({ command, limits }), { code: "sandbox_unavailable" });
  await until(() => count() === 2);
  abort.abort(new Error("enough"));
  await Promise.all([other.close(), aborted, closed]);
  t.equal(count(), 0);
});

await t.test("the runtimes found are the sandbox's own", async (t) => {
  t.has(await sandbox.probe(), [{ name: "node", version: process.versions.node }]);
});
