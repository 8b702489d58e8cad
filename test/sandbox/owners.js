import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "#server/support/package.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir } from "../support/files.js";

export const isRoot = process.getuid() === 0;
export const needsRoot = { skip: !isRoot && "needs root" };
/** For a test that changes mounts in a namespace of its own. */
export const needsMounts = { skip: spawnSync("unshare", ["--mount", "true"]).status !== 0 && "cannot mount" };
export const NOBODY = { uid: 65534, gid: 65534 };

/** The two kinds of user that may run a server. Only root can be both. */
export const USERS = [
  ["as root", needsRoot, {}],
  ["as an ordinary user", {}, isRoot ? NOBODY : {}],
];

export const LIMITS = { timeMs: 30_000, memoryMb: 128, processes: 32, outputBytes: 2 ** 20 };

export function openDir(t, files, mode = 0o755) {
  const dir = tempDir(t, files);
  chmodSync(dir, mode);
  return dir;
}

/** The built sandbox and a script that owns one, in `dir`. */
export function installInto(dir) {
  for (const part of ["package.json", "dist/server/sandbox", "dist/server/support"])
    cpSync(packagePath(part), join(dir, part), { recursive: true });
  cpSync(join(import.meta.dirname, "owner-process.js"), join(dir, "owner-process.js"));
  return dir;
}

export function startOwner(
  t,
  { user, options = {}, env, node = process.execPath, under = [], dir, stdio = [] } = {},
) {
  const script = join(dir ?? installInto(openDir(t)), "owner-process.js");
  const [program, ...args] = [...under, node, script, JSON.stringify(options)];
  const child = spawn(program, args, {
    ...user,
    cwd: "/",
    env: { ...cleanEnv(t, env), NODE_V8_COVERAGE: "" },
    stdio: ["ignore", "ignore", "inherit", "ipc", ...stdio],
    serialization: "advanced",
  });
  const exited = once(child, "exit");
  t.teardown(async () => {
    if (!child.connected) return;
    await ask("close")();
    child.disconnect();
    await exited;
  });

  const waiting = [];
  child.on("message", ({ call, value, error }) => waiting[call](value, error));
  const ask = (method) => (argument) =>
    new Promise((resolve, reject) => {
      const settle = (value, error) => (error ? reject(Object.assign(new Error(), error)) : resolve(value));
      child.send({ call: waiting.push(settle) - 1, method, argument });
    });

  async function run(command, { limits, ...more } = {}) {
    const result = await ask("run")({ command, limits: { ...LIMITS, ...limits }, ...more });
    return { ...result, stdout: result.stdout.toString() };
  }
  async function kill() {
    child.kill("SIGKILL");
    child.disconnect();
    await exited;
  }
  return { run, scratch: ask("scratch"), remove: ask("remove"), kill, pid: child.pid };
}

const procFile = (pid, name) => {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
};
const pids = () => readdirSync("/proc").filter((name) => /^\d+$/.test(name));

/** A `sleep` of a length of its own, and a way to count its copies on the host. */
export function markedSleep() {
  const seconds = `600.${Math.floor(Math.random() * 1e9)}`;
  const count = () => pids().filter((pid) => procFile(pid, "cmdline") === `sleep\0${seconds}\0`).length;
  return { sleep: `sleep ${seconds}`, count };
}

export const childrenOf = (parent) =>
  pids()
    .filter((pid) => procFile(pid, "status").includes(`\nPPid:\t${parent}\n`))
    .map((pid) => ({ pid: Number(pid), command: procFile(pid, "cmdline") }));
