/**
 * Runs trusted programs: git, Claude Code, the owner's commands. Untrusted ones go through
 * `sandbox/`. Each program leads a process group, so that ending it ends what it started.
 */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { MB } from "./bytes.js";
import { timerMs } from "./clock.js";

export interface ProcessOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Written to stdin, which is then closed. */
  input?: string | Uint8Array;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** How much of each stream's end is kept in the result. */
  keepBytes?: number;
  /** Ends it if this process dies first, however that happens. */
  killWithParent?: boolean;
}

export interface ProcessResult {
  /** Null when a signal ended it. */
  exitCode: number | null;
  timedOut: boolean;
  stdout: string;
  stderr: string;
}

export interface RunningProcess {
  child: ChildProcessWithoutNullStreams;
  /** Rejects if the program could not be started, or once `signal` has stopped it. */
  result: Promise<ProcessResult>;
  stop(): void;
}

const GRACE_MS = 2000;

export const runProcess = (argv: readonly string[], options: ProcessOptions = {}): Promise<ProcessResult> =>
  startProcess(argv, options).result;

export function startProcess(argv: readonly string[], options: ProcessOptions = {}): RunningProcess {
  const { cwd, env, input, timeoutMs, signal, keepBytes = 256 * MB } = options;
  signal?.throwIfAborted();
  const [program = "", ...args] = argv;
  const child = spawn(program, args, { cwd, env, detached: process.platform !== "win32" });
  if (options.killWithParent) killWithParent(child);
  const stdout = collectEnd(child.stdout, keepBytes);
  const stderr = collectEnd(child.stderr, keepBytes);
  child.stdin.on("error", () => {}); // a program need not read its input
  child.stdin.end(input);

  const timers: NodeJS.Timeout[] = [];
  const signalGroup = (name: NodeJS.Signals): void => {
    try {
      if (child.pid) process.kill(-child.pid, name);
    } catch {
      child.kill(name); // the group is gone, or the system has none
    }
  };
  const stop = (): void => {
    if (child.exitCode !== null || child.signalCode !== null) return;
    signalGroup("SIGTERM");
    timers.push(setTimeout(signalGroup, GRACE_MS, "SIGKILL"));
  };
  let timedOut = false;
  const timeOut = (): void => {
    timedOut = true;
    stop();
  };
  if (timeoutMs !== undefined) timers.push(setTimeout(timeOut, timerMs(timeoutMs)));
  signal?.addEventListener("abort", stop);

  child.once("exit", () => {
    signalGroup("SIGKILL");
    // A descendant that left the group could otherwise hold the pipes open for ever.
    timers.push(setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), GRACE_MS));
  });

  const result = new Promise<ProcessResult>((resolve, reject) => {
    child.once("error", reject);
    child.once("close", (exitCode) => {
      timers.forEach(clearTimeout);
      signal?.removeEventListener("abort", stop);
      if (signal?.aborted) reject(signal.reason);
      else resolve({ exitCode, timedOut, stdout: stdout(), stderr: stderr() });
    });
  });
  return { child, result, stop };
}

/** A shell waits for its stdin to close, which happens when this process dies, and then ends the child's group. */
function killWithParent(child: ChildProcessWithoutNullStreams): void {
  if (!child.pid) return;
  const script = 'read -r _; kill -15 "-$0" && sleep 1; kill -9 "-$0"';
  const watcher = spawn("/bin/sh", ["-c", script, String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watcher.on("error", () => {}); // Windows has neither the shell nor the group
  child.once("exit", () => watcher.kill());
}

function collectEnd(stream: NodeJS.ReadableStream, keepBytes: number): () => string {
  const chunks: Buffer[] = [];
  let bytes = 0;
  stream.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    bytes += chunk.length;
    while (chunks[0] && bytes - chunks[0].length >= keepBytes) bytes -= chunks.shift()?.length ?? 0;
  });
  return () => Buffer.concat(chunks).toString("utf8", Math.max(0, bytes - keepBytes));
}

/** Whether it ended as `sh` does when it cannot find or run a program. */
export const wasNotStarted = (exitCode: number | null): boolean => exitCode === 126 || exitCode === 127;
