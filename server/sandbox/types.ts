import type { Readable, Writable } from "node:stream";

/** What every sandbox gets beyond the system's programs. Paths are absolute. */
export interface SandboxRuntime {
  mounts: readonly string[];
  path: readonly string[];
  env: Readonly<Record<string, string>>;
  devices: readonly string[];
  /** The root file system, in place of the host's system folders. */
  image?: FrozenImage;
}

export interface FrozenImage {
  digest: string;
  /** The paths in it that no sandbox may see. */
  hidden: readonly string[];
  /** Where `init` unpacked it, and where it can be fetched again. */
  dir?: string;
  source?: string;
}

export interface SandboxOptions {
  runtime?: Partial<SandboxRuntime>;
  /** Files and folders that no sandbox may see, even under a mounted path. They need not exist. */
  hiddenPaths?: readonly string[];
  /** More of them, asked for at each start. It must give the same array for as long as nothing has changed. */
  moreHiddenPaths?: () => readonly string[];
  /** The server's environment, for `PATH` (to find bubblewrap) and `TMPDIR`. None of it reaches a sandbox. */
  env: NodeJS.ProcessEnv;
}

export interface Mount {
  /** A scratch folder, or something in one that no sandbox has been able to write. */
  source: string;
  target: string;
  writable?: boolean;
}

export interface SandboxLimits {
  /** Elapsed time, less what the command spent waiting for a core. */
  timeMs: number;
  /** Of all its processes together, with the files in `/tmp`, `/var/tmp` and `/dev/shm`. */
  memoryMb: number;
  /** Threads count too. */
  processes: number;
  /** Of stdout. Leave it out to count a stream yourself. */
  outputBytes?: number;
  /** What the writable mounts may hold together. Give it whenever there is one. Filling the disk passes it too. */
  diskMb?: number;
}

/** What a command may reach through the relay. Without this, nothing. */
export type NetworkAccess =
  | { as: "install" }
  /** The cap on calls is the cap for one test, times `tests`. */
  | { as: "deliverable" | "grader"; tests: number };

export interface Command {
  /** An `sh` command line, or an argv. */
  command: string | readonly string[];
  /** `/tmp` unless given. */
  cwd?: string;
  /** In place of the read-only image. The command is then user 0, with no privileges, and `diskMb` covers this too. */
  root?: WritableImage;
  /** A mount at `/tmp` takes the place of the empty one in memory. */
  mounts?: readonly Mount[];
  /** In its `PATH`, `$PATH` stands for the usual one. */
  env?: Readonly<Record<string, string>>;
  /** A folder in a mount, where pip, Cargo and Go keep what they install. For a deliverable alone: Python runs code from it. */
  packagesDir?: string;
  limits: SandboxLimits;
  access?: NetworkAccess;
  /** Programs of ours that run beside it. It starts, and so does its time, once each has printed a line. */
  companions?: readonly (readonly string[])[];
  /** Sends stdout to the log too, as for an install, where no limit on output applies. */
  logStdout?: boolean;
  /** It cannot make symbolic links. For a command that shares a writable folder with a more trusted one. */
  noLinks?: boolean;
  signal?: AbortSignal;
}

/** It ended by itself, passed the limit named (`calls`: to a service), or was ended by `stop`. */
export type ExitReason = "exited" | "time" | "memory" | "output" | "disk" | "calls" | "stopped";

export interface Ending {
  outcome: ExitReason;
  /** Null unless it `exited`. 128 + N when signal N ended it. */
  exitCode: number | null;
  /** As counted against `timeMs`, from when the sandbox was ready. */
  elapsedMs: number;
  /** The same span by the clock, with no wait forgiven. */
  wallMs: number;
  /** What it was seen to hold, if it passed the memory limit. */
  memoryBytes?: number;
  /** The last 16 KB of stderr. */
  log: string;
}

export interface RunResult extends Ending {
  stdout: Buffer;
}

export interface Running {
  /** Never fails: what the command does not read is dropped. */
  stdin: Writable;
  /** Read it to its end, or call `stop`. The command's clock stands still while it waits for you. */
  stdout: Readable;
  /** Settles once all its processes are dead and all of stdout has been pushed. */
  ended: Promise<Ending>;
  /** Gives it `timeMs` from now, in place of what it had left. One message: call it per chunk, not per line. */
  allow(timeMs: number): void;
  /** Adds to the time it has left, for a delay that was ours. */
  extend(timeMs: number): void;
  stop(): void;
}

/** A private folder on disk. It is removed by `remove`, by `close`, or when this process dies. */
export interface Scratch {
  path: string;
  /** Hands what you wrote in it to the sandbox's user. Call it before the folder is mounted. */
  share(): Promise<void>;
  /** Follows no link, and is not stopped by permissions or depth. */
  remove(): Promise<void>;
}

/** A copy of the image for one command, and no second one: that would start among links that the first has made. */
export interface WritableImage extends Pick<Scratch, "remove"> {
  /** Holds at least the files that the command wrote. */
  path: string;
  /** For bubblewrap. */
  args: string[];
}

export interface FoundRuntime {
  /** The command, such as `python3`. */
  name: string;
  version: string;
}

/**
 * Whatever a command does is a result. `run` and `ended` reject only when `signal` aborts or the fault is
 * ours (Refusals `sandbox_unavailable`, `disk_full`, `unreachable`), which a command cannot bring about.
 */
export interface Sandbox {
  run(command: Command & { input?: string | Uint8Array }): Promise<RunResult>;
  start(command: Command): Running;
  /** A new folder: empty, or a shared copy of the trusted folder `copyOf`. */
  scratch(copyOf?: string): Promise<Scratch>;
  /** Copies what the image has in its WORKDIR into a deliverable's folder, but for the names that are taken. */
  addWorkdir?(dir: string): Promise<void>;
  /** The path of an archive of its image, less the hidden paths. Absent where it has none. */
  packImage?: () => Promise<string>;
  /** Absent without an image. `layer` is a shared scratch folder that is laid over it. */
  writableImage?(layer?: string): Promise<WritableImage>;
  /** The folder on the host under which scratch folders are made. */
  scratchParent: string;
  /** Starts Node.js in one sandbox. If that fails, the Refusal says why and what fixes it. */
  check(): Promise<void>;
  /** The languages and build tools that really run in a sandbox. Found once, then remembered. */
  probe(): Promise<FoundRuntime[]>;
  /** Ends every command and removes all scratch space. */
  close(): Promise<void>;
}
