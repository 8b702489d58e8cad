/** One sandbox, from its start until every process in it is dead. */
import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { type HelperSettings, type Instruction, type JobSpec, READY, type Report } from "../protocol.js";
import type { Outcome } from "../types.js";
import type { Pipes } from "./pipes.js";
import { unlessGone } from "./tree.js";
import { Watch } from "./watch.js";

const LOG_BYTES = 16 * 1024;

export class Job {
  readonly #spec: JobSpec;
  readonly #report: (report: Report) => void;
  readonly #stdin: Socket;
  readonly #stdout: Socket;
  readonly #output: Buffer[] = [];
  #outputBytes = 0;
  #log: Buffer = Buffer.alloc(0);
  /** The sandbox's first process. Killing it kills the rest; killing bubblewrap too early would not. */
  #pid: number | undefined;
  /** Absent until the sandbox is ready. */
  #watch: Watch | undefined;
  #outcome: Outcome = "exited";

  constructor(settings: HelperSettings, spec: JobSpec, pipes: Pipes, report: (report: Report) => void) {
    this.#spec = { ...spec, limits: { ...spec.limits } };
    this.#report = report;
    const bubblewrap = startBubblewrap(settings, spec, pipes);

    this.#stdin = new Socket({ fd: pipes.stdin.write, readable: false });
    this.#stdin.on("error", () => {}); // a command need not read its input
    if (spec.input !== undefined) this.#stdin.end(spec.input);
    this.#stdout = new Socket({ fd: pipes.stdout.read, writable: false });
    this.#stdout.on("data", (chunk: Buffer) => this.#takeStdout(chunk));
    const stderr = new Socket({ fd: pipes.stderr.read, writable: false });
    stderr.on("data", (chunk: Buffer) => this.#takeStderr(chunk));
    void this.#finish(bubblewrap, stderr);
  }

  obey(instruction: Instruction): void {
    switch (instruction.type) {
      case "stdin":
        this.#stdin.write(instruction.chunk, () => this.#report({ type: "stdin_taken" }));
        break;
      case "stdin_end":
        this.#stdin.end();
        break;
      case "stdout_taken":
        if (this.#watch) this.#watch.heldSince = Infinity;
        this.#stdout.resume();
        break;
      case "allow":
        this.#spec.limits.timeMs = instruction.timeMs;
        this.#watch?.stopwatch.allow(instruction.timeMs);
        break;
      case "extend":
        this.#watch?.stopwatch.extend(instruction.timeMs);
        break;
      case "stop":
        this.#end("stopped");
    }
  }

  #takeStdout(chunk: Buffer): void {
    this.#outputBytes += chunk.length;
    if (this.#outputBytes > (this.#spec.limits.outputBytes ?? Infinity)) this.#end("output");
    if (this.#outcome === "output" || this.#outcome === "stopped") return;
    if (this.#spec.input !== undefined) return void this.#output.push(chunk);
    this.#report({ type: "stdout", chunk });
    // What a dead command left in the pipe is little, and is passed on at once.
    if (this.#outcome !== "exited") return;
    this.#stdout.pause();
    if (this.#watch) this.#watch.heldSince = performance.now();
  }

  #takeStderr(chunk: Buffer): void {
    this.#log = Buffer.concat([this.#log.subarray(-LOG_BYTES), chunk]);
    if (this.#watch) return;
    const [ours = "", ...theirs] = this.#log.toString("latin1").split(READY);
    this.#pid = Number(/"child-pid": (\d+),/.exec(ours)?.[1]) || undefined;
    if (this.#outcome !== "exited") this.#kill();
    if (this.#pid === undefined || theirs.length === 0) return;
    this.#log = this.#log.subarray(ours.length + READY.length);
    this.#watch = new Watch(this.#pid, this.#spec, (limit) => this.#end(limit));
  }

  #end(outcome: Outcome): void {
    if (this.#outcome === "exited") this.#outcome = outcome;
    this.#kill();
    this.#stdout.resume();
  }

  #kill(): void {
    const pid = this.#pid;
    if (pid !== undefined) unlessGone(() => process.kill(pid, "SIGKILL"), true);
  }

  async #finish(bubblewrap: ChildProcess, stderr: Socket): Promise<void> {
    const stdoutClosed = closed(this.#stdout);
    const [exit] = await Promise.all([exitOf(bubblewrap), closed(stderr)]);
    this.#pid = undefined;
    this.#stdin.destroy();
    const elapsedMs = this.#watch?.stopwatch.elapsedMs ?? 0;
    await this.#watch?.finish();
    await stdoutClosed;

    const outcome = this.#outcome;
    const log = this.#log.subarray(-LOG_BYTES).toString();
    const fullFolder = this.#watch?.fullFolder;
    if (outcome !== "stopped" && (!this.#watch || typeof exit === "string")) {
      const complaint = typeof exit === "string" ? exit : log.replace(/\{[^}]*\}/, "");
      this.#report({ type: "fault", fault: { kind: "broken", complaint } });
    } else if (fullFolder && outcome !== "disk" && exit !== 0) {
      this.#report({ type: "fault", fault: { kind: "disk_full", path: fullFolder } });
    } else {
      const ending = { outcome, exitCode: outcome === "exited" ? Number(exit) : null, elapsedMs, log };
      this.#report({ type: "ended", ending, stdout: Buffer.concat(this.#output) });
    }
  }
}

function startBubblewrap(settings: HelperSettings, spec: JobSpec, pipes: Pipes): ChildProcess {
  const { stdin, stdout, stderr } = pipes;
  const seccomp = openSync(settings.seccompFile, "r");
  const stdio = [stdin.read, (spec.logStdout ? stderr : stdout).write, stderr.write, stderr.write, seccomp];
  const child = spawn(settings.bubblewrap, spec.args, { stdio });
  for (const fd of [stdin.read, stdout.write, stderr.write, seccomp]) closeSync(fd);
  return child;
}

const closed = (socket: Socket): Promise<unknown> => new Promise((resolve) => socket.once("close", resolve));

/** The command's exit code, or what befell bubblewrap itself, which no command can reach. */
const exitOf = (bubblewrap: ChildProcess): Promise<number | string> =>
  new Promise((resolve) => {
    bubblewrap.once("error", (error) => resolve(error.message));
    bubblewrap.once("exit", (code, signal) => resolve(code ?? `bubblewrap was ended by ${signal}.`));
  });
