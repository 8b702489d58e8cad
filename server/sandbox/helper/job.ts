/** One sandbox, from its start until every process in it is dead. */
import type { Socket } from "node:net";
import type { Instruction, JobReport, JobSpec } from "../protocol.js";
import type { ExitReason } from "../types.js";
import type { Launcher, LaunchStatus, Pipes } from "./launcher.js";
import { unlessGone } from "./tree.js";
import { LimitWatcher } from "./watch.js";

const LOG_BYTES = 16 * 1024;

export class SandboxJob {
  readonly #spec: JobSpec;
  readonly #report: (report: JobReport) => void;
  readonly #pipes: Pipes;
  readonly #drained: Promise<unknown>;
  readonly #output: Buffer[] = [];
  #outputBytes = 0;
  #log: Buffer = Buffer.alloc(0);
  /** The sandbox's first process. Killing it kills the rest; killing bubblewrap too early would not. */
  #pid: number | undefined;
  /** Absent until the sandbox is ready. */
  #watch: LimitWatcher | undefined;
  #exitCode: number | undefined;
  #outcome: ExitReason = "exited";

  constructor(launcher: Launcher, spec: JobSpec, report: (report: JobReport) => void) {
    this.#spec = spec;
    this.#report = report;
    this.#pipes = launcher.launch(spec, (status) => this.#takeStatus(status));
    const { stdin, stdout, stderr } = this.#pipes;
    stdin.on("error", () => {}); // a command need not read its input
    if (spec.input !== undefined) stdin.end(spec.input);
    stdout.on("data", (chunk: Buffer) => this.#takeStdout(chunk));
    stderr.on("data", (chunk: Buffer) => {
      this.#log = Buffer.concat([this.#log, chunk]).subarray(-LOG_BYTES);
    });
    this.#drained = Promise.all([closed(stdout), closed(stderr)]);
  }

  obey(instruction: Instruction): void {
    switch (instruction.type) {
      case "stdin":
        this.#pipes.stdin.write(instruction.chunk, () => this.#report({ type: "stdin_taken" }));
        break;
      case "stdin_end":
        this.#pipes.stdin.end();
        break;
      case "stdout_taken":
        if (this.#watch) this.#watch.heldSince = Infinity;
        this.#pipes.stdout.resume();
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

  #takeStatus(status: LaunchStatus): void {
    if (status.type === "pid") {
      this.#pid = status.pid;
      if (this.#outcome !== "exited") this.#end(this.#outcome);
    } else if (status.type === "ready" && this.#pid !== undefined) {
      this.#watch = new LimitWatcher(this.#pid, this.#spec, (limit) => this.#end(limit));
    } else if (status.type === "exit") {
      this.#exitCode = status.exitCode;
    } else if (status.type === "done") {
      this.#pid = undefined;
      void this.#finish();
    }
  }

  #takeStdout(chunk: Buffer): void {
    this.#outputBytes += chunk.length;
    if (this.#outputBytes > (this.#spec.limits.outputBytes ?? Infinity)) this.#end("output");
    if (this.#outcome === "output" || this.#outcome === "stopped") return;
    if (this.#spec.input !== undefined) return void this.#output.push(chunk);
    this.#report({ type: "stdout", chunk });
    // What a dead command left in the pipe is little, and is passed on at once.
    if (this.#outcome !== "exited" || this.#exitCode !== undefined) return;
    this.#pipes.stdout.pause();
    if (this.#watch) this.#watch.heldSince = performance.now();
  }

  #end(outcome: ExitReason): void {
    if (this.#outcome === "exited") this.#outcome = outcome;
    const pid = this.#pid;
    if (pid !== undefined) unlessGone(() => process.kill(pid, "SIGKILL"), true);
  }

  async #finish(): Promise<void> {
    const { elapsedMs = 0, wallMs = 0 } = this.#watch?.stopwatch ?? {};
    const peak = this.#pipes.takePeak();
    this.#pipes.stdin.destroy();
    this.#pipes.stdout.resume();
    await this.#watch?.finish(peak);
    await this.#drained;
    this.#report(this.#verdict({ elapsedMs, wallMs }));
  }

  #verdict(times: { elapsedMs: number; wallMs: number }): JobReport {
    const [outcome, exitCode, log] = [this.#outcome, this.#exitCode, this.#log.toString()];
    if (outcome !== "stopped" && !this.#watch)
      return { type: "fault", fault: { kind: "broken", complaint: log } };
    if (outcome === "exited" && exitCode === undefined)
      return { type: "fault", fault: { kind: "broken", complaint: "bubblewrap was killed from outside." } };
    const path = this.#watch?.fullFolder;
    if (path && outcome !== "disk" && exitCode !== 0)
      return { type: "fault", fault: { kind: "disk_full", path } };
    const ending = { outcome, exitCode: outcome === "exited" ? (exitCode ?? null) : null, ...times, log };
    const held = outcome === "memory" && { memoryBytes: this.#watch?.memoryBytes };
    return { type: "ended", ending: { ...ending, ...held }, stdout: Buffer.concat(this.#output) };
  }
}

const closed = (socket: Socket): Promise<unknown> => new Promise((resolve) => socket.once("close", resolve));
