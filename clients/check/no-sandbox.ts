/**
 * Stands in for the sandbox on a machine that has none, such as a Mac, to run the user's own code.
 * It keeps the limits on time and output, and isolates nothing.
 */
import { spawn } from "node:child_process";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Transform } from "node:stream";
import type { Command, Ending, Running, Sandbox } from "../../server/sandbox/index.js";
import { timerMs } from "../../server/support/clock.js";
import { remove } from "../../server/support/paths.js";

const LOG_CHARACTERS = 16_384;

export function withoutSandbox(usersEnv: NodeJS.ProcessEnv): Sandbox {
  const env = Object.fromEntries(Object.entries(usersEnv).filter(([name]) => !name.startsWith("HOLDOUT_")));

  function start({ command, cwd, mounts = [], limits, logStdout, signal }: Command): Running {
    const [program = "", ...args] = typeof command === "string" ? ["sh", "-c", command] : command;
    const dir = mounts.find(({ target }) => target === cwd)?.source;
    const child = spawn(program, args, { cwd: dir, env, detached: process.platform !== "win32" });
    const startedAt = performance.now();
    let outcome: Ending["outcome"] = "exited";
    let log = "";
    let printedBytes = 0;
    let dueAt = 0;
    let timer: NodeJS.Timeout | undefined;

    function end(why: Ending["outcome"]): void {
      if (outcome === "exited") outcome = why;
      try {
        if (child.pid) process.kill(-child.pid, "SIGKILL");
      } catch {
        child.kill("SIGKILL"); // the group is gone, or the system has none
      }
    }
    function allow(timeMs: number): void {
      clearTimeout(timer);
      dueAt = performance.now() + timeMs;
      timer = setTimeout(end, timerMs(timeMs), "time").unref();
    }
    const stop = (): void => end("stopped");
    const addToLog = (chunk: Buffer): void => void (log = (log + chunk.toString()).slice(-LOG_CHARACTERS));

    // Nothing is mounted here, so an input that names a mounted file gets its real path.
    const stdin = new Transform({
      transform(chunk: Buffer, _encoding, done) {
        const mount = mounts.find(({ target }) => target !== cwd && chunk.includes(`${target}/`));
        done(null, mount ? chunk.toString().replaceAll(`${mount.target}/`, `${mount.source}/`) : chunk);
      },
    });
    stdin.pipe(child.stdin.on("error", () => stdin.resume()));
    child.stderr.on("data", addToLog);
    child.stdout.pause().on("data", (chunk: Buffer) => {
      if (logStdout) addToLog(chunk);
      else if ((printedBytes += chunk.length) > (limits.outputBytes ?? Infinity)) end("output");
    });
    allow(limits.timeMs);
    signal?.addEventListener("abort", stop);

    const ended = new Promise<Ending>((resolve, reject) => {
      child.once("error", reject).once("exit", () => end(outcome));
      child.once("close", (code) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", stop);
        if (signal?.aborted) return reject(signal.reason);
        const exitCode = outcome === "exited" ? (code ?? 1) : null;
        resolve({
          outcome,
          exitCode,
          log,
          elapsedMs: performance.now() - startedAt,
          wallMs: performance.now() - startedAt,
        });
      });
    });
    ended.catch(() => {}); // the caller may be reading stdout, and look here only afterwards
    const extend = (timeMs: number): void => allow(dueAt - performance.now() + timeMs);
    return { stdin, stdout: child.stdout, ended, allow, extend, stop };
  }

  return {
    start,
    scratchParent: tmpdir(),
    async run(command) {
      const { stdin, stdout, ended } = start(command);
      const chunks: Buffer[] = [];
      stdout.on("data", (chunk: Buffer) => command.logStdout || chunks.push(chunk)).resume();
      stdin.end(command.input ?? "");
      return { ...(await ended), stdout: Buffer.concat(chunks) };
    },
    async scratch() {
      const path = await mkdtemp(join(tmpdir(), "holdout-check-"));
      return { path, share: async () => {}, remove: () => remove(path) };
    },
    check: async () => {},
    probe: async () => [],
    close: async () => {},
  };
}
