/** Everything that a command can see and do, as bubblewrap's arguments. */
import { existsSync } from "node:fs";
import { totalmem } from "node:os";
import { MB } from "../support/bytes.js";
import { envArgs, ISOLATION, SYSTEM_PATH, systemArgs } from "./bubblewrap.js";
import { INNER_ID } from "./etc.js";
import { type HostPaths, NODE_BIN } from "./host-paths.js";
import { buildCacheLines, memoryEnv, packagesEnv } from "./language-env.js";
import { exitWithPeak } from "./peak.js";
import { IN_MEMORY, PEAK_FD, READY, READY_FD, SECCOMP_FD, STATUS_FD, shellWords } from "./protocol.js";
import type { Command, Mount, SandboxLimits, SandboxRuntime } from "./types.js";

const THREADS_PER_COMPANION = 8;
const HOST_BYTES = totalmem();
/** For each process. */
const MAX_OPEN_FILES = 4096;

/** A command line that is one program and its arguments, with nothing for a shell to interpret. */
const PLAIN_WORDS = /^[\w./-]+( +[\w./:=,+@-]+){0,100}$/;

/** Where a deliverable's folder is mounted. */
const APP_DIR = "/app";

/** The programs and libraries that a sandbox has: the host's, or an image's. */
export interface SandboxRoot {
  args: string[];
  /** An image's files, and the part of `args` that a writable copy of them needs too. */
  image?: { rootfs: string; additions: string[] };
  /** The host's paths that `args` name, beyond the system's. */
  paths: string[];
  env: Record<string, string>;
  /** The folders of PATH, given the owner's own PATH if there is one. */
  path: (given?: string) => string[];
  /** A deliverable's folder is mounted here too, and it starts here. */
  workdir?: string;
}

export const hostRoot = (etc: string): SandboxRoot => ({
  args: [...systemArgs(), "--ro-bind", etc, "/etc"],
  paths: [],
  env: {},
  path: (given = SYSTEM_PATH) => [NODE_BIN, given],
});

export function createProfile(
  runtime: SandboxRuntime,
  host: HostPaths,
  root: SandboxRoot,
): (command: Command) => string[] {
  const fixed = [
    ...ISOLATION,
    // Our shell is then process 1, so bubblewrap exits only after every other process in the sandbox is dead.
    "--as-pid-1",
    ["--hostname", "sandbox"],
    ["--json-status-fd", String(STATUS_FD), "--seccomp", String(SECCOMP_FD)],
    "--clearenv",
  ];
  const kernelFolders = ["--proc", "/proc", "--dev", "/dev", ...deviceArgs(runtime.devices)];
  return (given) => {
    const { command, cwd = "/tmp", mounts = [], limits } = inWorkdir(given, root);
    const tmp = mounts.find((mount) => mount.target === "/tmp");
    return [
      ...fixed,
      given.root
        ? [
            "--uid",
            "0",
            "--gid",
            "0",
            "--cap-drop",
            "ALL",
            ...given.root.args,
            ...(root.image?.additions ?? []),
          ]
        : ["--uid", INNER_ID, "--gid", INNER_ID, ...root.args],
      kernelFolders,
      ...IN_MEMORY.flatMap((path) => (path === tmp?.target ? mountArgs(tmp) : inMemory(path, limits))),
      ...host.args(),
      ...mounts.filter((mount) => mount !== tmp).flatMap(mountArgs),
      ["--remount-ro", "/dev", ...(given.root ? [] : ["--remount-ro", "/"])],
      ...envArgs(envOf(given, runtime, root)),
      ["/bin/sh", "-c", firstProcess(given), "sh", cwd, ...argvOf(command)],
    ].flat();
  };
}

function inWorkdir(command: Command, { workdir }: SandboxRoot): Command {
  const app = workdir && command.cwd === APP_DIR && command.mounts?.find(({ target }) => target === APP_DIR);
  if (!app || workdir === APP_DIR || workdir.startsWith(`${APP_DIR}/`)) return command;
  return { ...command, cwd: workdir, mounts: [...(command.mounts ?? []), { ...app, target: workdir }] };
}

function envOf(
  { env, limits, packagesDir, root: copy }: Command,
  runtime: SandboxRuntime,
  root: SandboxRoot,
): Record<string, string> {
  const path = [...runtime.path, ...root.path(runtime.env.PATH)];
  return {
    HOME: copy ? "/root" : "/tmp",
    LANG: "C.UTF-8",
    USER: copy ? "root" : "sandbox",
    ...memoryEnv(limits.memoryMb),
    ...(packagesDir && packagesEnv(packagesDir)),
    ...root.env,
    ...runtime.env,
    ...env,
    PATH: (env?.PATH ?? "$PATH").replace("$PATH", () =>
      (packagesDir ? [...path, `${packagesDir}/bin`] : path).join(":"),
    ),
  };
}

const inMemory = (path: string, { memoryMb }: SandboxLimits): string[] => [
  "--size",
  String(Math.ceil(memoryMb * MB)),
  "--tmpfs",
  path,
];

const mountArgs = ({ source, target, writable }: Mount): string[] => [
  writable ? "--bind" : "--ro-bind",
  source,
  target,
];

/** Drivers find their hardware through `/sys`. */
export const deviceArgs = (devices: readonly string[]): string[] => [
  ...devices.flatMap((device) => ["--dev-bind", device, device]),
  ...(devices.length > 0 && existsSync("/sys") ? ["--ro-bind", "/sys", "/sys"] : []),
];

/**
 * The only program between bubblewrap and the command. Limits are set here, inside the user namespace,
 * where processes count per sandbox. Nothing before READY depends on the command or its files, so a
 * command cannot make its own failure look like a sandbox that did not start.
 */
function firstProcess({ limits, companions = [], packagesDir }: Command): string {
  // Each thread reserves a stack of this size too, and the kernel refuses one larger than the host's memory.
  const stackKb = Math.floor(Math.min(limits.memoryMb * MB, HOST_BYTES / 2) / 1024);
  const withOurs = Math.floor(limits.processes) + 1 + companions.length * THREADS_PER_COMPANION;
  return [
    ...companions.map((argv) => `{ env -i ${shellWords(argv)} ${READY_FD}>&- & } | read -r _ || exit`),
    `{ ulimit -p ${withOurs} || ulimit -u ${withOurs}; } 2>/dev/null`, // dash, or bash
    `ulimit -n ${MAX_OPEN_FILES} 2>/dev/null`,
    `ulimit -S -s ${stackKb} 2>/dev/null`,
    "ulimit -c 0",
    "echo 1000 >/proc/self/oom_score_adj",
    `echo ${READY} >&${READY_FD}`,
    `exec ${READY_FD}>&-`,
    ...(packagesDir ? [buildCacheLines(packagesDir)] : []),
    `(cd "$1" && shift && "$@") ${PEAK_FD}>&-`,
    ...exitWithPeak(limits.memoryMb),
  ].join("\n");
}

function argvOf(command: Command["command"]): readonly string[] {
  if (typeof command !== "string") return command;
  return PLAIN_WORDS.test(command) ? command.split(/ +/) : ["/bin/sh", "-c", command];
}
