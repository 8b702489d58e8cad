/** Everything that a command can see and do, as bubblewrap's arguments. */
import { existsSync } from "node:fs";
import { MB } from "../support/bytes.js";
import { envArgs, ISOLATION, SYSTEM_PATH, systemArgs } from "./bubblewrap.js";
import { INNER_ID } from "./etc.js";
import { type HostPaths, NODE_BIN } from "./host-paths.js";
import { READY, READY_FD, SECCOMP_FD, STATUS_FD, shellWords } from "./protocol.js";
import type { Command, Limits, Mount, Runtime } from "./types.js";

const THREADS_PER_COMPANION = 8;
/** For each process. It bounds what pipes can hold in the kernel, where no look finds it. */
const MOST_OPEN_FILES = 4096;

/** A command line that is one program and its arguments, with nothing for a shell to interpret. */
const PLAIN_WORDS = /^[\w./-]+( +[\w./:=,+@-]+){0,100}$/;

export function createProfile(
  runtime: Runtime,
  host: HostPaths,
  etc: string,
): (command: Command) => string[] {
  const fixed = [
    ...ISOLATION,
    // The first process is then bubblewrap's own child, whose end it sees only once all the rest are dead.
    "--as-pid-1",
    ["--uid", INNER_ID, "--gid", INNER_ID, "--hostname", "sandbox"],
    ["--json-status-fd", String(STATUS_FD), "--seccomp", String(SECCOMP_FD)],
    ...systemArgs(),
    ["--ro-bind", etc, "/etc", "--proc", "/proc", "--dev", "/dev"],
    ...deviceArgs(runtime.devices),
    "--clearenv",
    ...envArgs({ HOME: "/tmp", LANG: "C.UTF-8", USER: "sandbox", ...runtime.env }),
    ...envArgs({ PATH: [...runtime.path, NODE_BIN, runtime.env.PATH ?? SYSTEM_PATH].join(":") }),
  ];
  return ({ command, cwd = "/tmp", mounts = [], env = {}, limits, companions = [] }) => {
    const tmp = mounts.find((mount) => mount.target === "/tmp");
    return [
      ...fixed,
      ...inMemory("/dev/shm", limits),
      ...(tmp ? mountArgs(tmp) : inMemory("/tmp", limits)),
      ...host.args(),
      ...mounts.filter((mount) => mount !== tmp).flatMap(mountArgs),
      ["--remount-ro", "/dev", "--remount-ro", "/"],
      ...envArgs(env),
      ["/bin/sh", "-c", firstProcess(limits, companions), "sh", cwd, ...argvOf(command)],
    ].flat();
  };
}

const inMemory = (path: string, { memoryMb }: Limits): string[] => [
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
function firstProcess({ processes }: Limits, companions: readonly (readonly string[])[]): string {
  const withOurs = Math.floor(processes) + 1 + companions.length * THREADS_PER_COMPANION;
  return [
    ...companions.map(
      (argv) => `{ /usr/bin/env -i ${shellWords(argv)} ${READY_FD}>&- & } | read -r _ || exit`,
    ),
    `{ ulimit -p ${withOurs} || ulimit -u ${withOurs}; } 2>/dev/null`, // dash, or bash
    `ulimit -n ${MOST_OPEN_FILES} 2>/dev/null`,
    "ulimit -c 0",
    "echo 1000 >/proc/self/oom_score_adj",
    `echo ${READY} >&${READY_FD}`,
    `exec ${READY_FD}>&-`,
    '(cd "$1" && shift && "$@")',
    "exit",
  ].join("\n");
}

function argvOf(command: Command["command"]): readonly string[] {
  if (typeof command !== "string") return command;
  return PLAIN_WORDS.test(command) ? command.split(/ +/) : ["/bin/sh", "-c", command];
}
