/**
 * A waiting shell that starts one bubblewrap after another. It does two things that Node cannot. It forks
 * in a tenth of the time. And it makes real pipes, one for each here-document, whose other ends we open
 * through `/proc`: what Node calls a pipe is a socket, on which opening `/dev/stdin` fails.
 *
 * Its stdout is the status channel. Bubblewrap and the sandbox's first process report there, and both
 * have closed it in the sandbox before the command starts.
 */
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { type Peak, parsePeak } from "../peak.js";
import {
  type HelperSettings,
  type JobSpec,
  PEAK_FD,
  READY,
  READY_FD,
  SECCOMP_FD,
  STATUS_FD,
  shellWords,
} from "../protocol.js";
import { unlessGone } from "./tree.js";

export type LaunchStatus =
  /** The host's pid for the sandbox's first process. */
  { type: "pid"; pid: number } | { type: "ready" } | { type: "exit"; exitCode: number } | { type: "done" };

export type Pipes = Record<"stdin" | "stdout" | "stderr", Socket> & {
  /** Call it once, after `done`. */
  takePeak(): Peak | undefined;
};

const MAX_PEAK_BYTES = 64;

/** Lets go of the last command's pipes, and holds the next one's ends of new ones as 6 to 9. */
const RENEW = `renew() {
exec ${PEAK_FD}<<END 7<<END 8<<END 9<<END

END

END

END

END
read -r _ <&${PEAK_FD}; read -r _ <&7; read -r _ <&8; read -r _ <&9
exec ${PEAK_FD}>/proc/self/fd/${PEAK_FD} 8>/proc/self/fd/8 9>/proc/self/fd/9
echo done
}
renew
`;

export class Launcher {
  readonly #settings: HelperSettings;
  readonly #shell: ChildProcessByStdio<Writable, Readable, null>;
  #onStatus: (status: LaunchStatus) => void;

  static start(settings: HelperSettings): Promise<Launcher> {
    return new Promise((resolve) => {
      const launcher: Launcher = new Launcher(settings, () => resolve(launcher));
    });
  }

  private constructor(settings: HelperSettings, onStarted: () => void) {
    this.#settings = settings;
    this.#onStatus = onStarted;
    // The shell dies with us, and bubblewrap with the shell.
    this.#shell = spawn("setpriv", ["--pdeathsig", "KILL", "/bin/sh"], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.#shell.once("exit", () => process.exit(1));
    createInterface(this.#shell.stdout).on("line", (line) => this.#onStatus(statusOf(line)));
    this.#shell.stdin.write(RENEW);
  }

  /** Once `done` has been reported, every process in the sandbox is dead and the launcher is free. */
  launch({ args, logStdout, noLinks }: JobSpec, onStatus: (status: LaunchStatus) => void): Pipes {
    const open = (fd: number, mode: number): number => openSync(`/proc/${this.#shell.pid}/fd/${fd}`, mode);
    const peakFd = open(PEAK_FD, constants.O_RDONLY | constants.O_NONBLOCK);
    const pipes = {
      takePeak: () => takePeak(peakFd),
      stdin: new Socket({ fd: open(7, constants.O_WRONLY), readable: false }),
      stdout: new Socket({ fd: open(8, constants.O_RDONLY), writable: false }),
      stderr: new Socket({ fd: open(9, constants.O_RDONLY), writable: false }),
    };
    const { bubblewrap, filters } = this.#settings;
    const filter = noLinks ? filters.noLinks : filters.usual;
    const ours = `${STATUS_FD}>&1 ${READY_FD}>&1 ${SECCOMP_FD}<${shellWords([filter])}`;
    const theirs = `<&7 >&${logStdout ? 9 : 8} 2>&9 7<&- 8>&- 9>&-`;
    this.#onStatus = onStatus;
    this.#shell.stdin.write(`${shellWords([bubblewrap, ...args])} ${ours} ${theirs}; renew\n`);
    return pipes;
  }
}

function takePeak(fd: number): Peak | undefined {
  const buffer = Buffer.alloc(MAX_PEAK_BYTES);
  const length = unlessGone(() => readSync(fd, buffer), 0);
  closeSync(fd);
  return parsePeak(buffer.toString("utf8", 0, length));
}

function statusOf(line: string): LaunchStatus {
  if (line === READY) return { type: "ready" };
  if (line === "done") return { type: "done" };
  const told = JSON.parse(line) as { "child-pid": number } | { "exit-code": number };
  return "child-pid" in told
    ? { type: "pid", pid: told["child-pid"] }
    : { type: "exit", exitCode: told["exit-code"] };
}
