import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run, runOrStop, say } from "./run.js";
import { COMPILER, ensureSystemPackages, missingFrom } from "./system.js";

/** The npm that started us, which on Windows cannot be started by its name. */
const NPM = process.env.npm_execpath?.endsWith("npm-cli.js")
  ? [process.execPath, process.env.npm_execpath]
  : ["npm"];

export const npm = (...args) => [...NPM, ...args];

/** Spelled out, because the settings of an npm that started us are inherited. */
const INSTALL = npm("install", "--global=false", "--include=dev", "--no-save", "--dry-run=false");

export function packagesIn(lockFile) {
  const path = join(ROOT, lockFile);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).packages : {};
}

export function ensureNpmPackages() {
  const installed = packagesIn("node_modules/.package-lock.json");
  const isThere = ([path, { version, optional }]) =>
    !path || optional || installed[path]?.version === version;
  if (Object.entries(packagesIn("package-lock.json")).every(isThere)) return;

  say("installing npm packages; compiling SQLite can take two minutes");
  withCompiler(INSTALL);
}

/** All that packing needs. With no scripts run, nothing is compiled and `prepare` does not start itself. */
export function ensureTypeScript() {
  if (!existsSync(join(ROOT, "node_modules/typescript"))) runOrStop([...INSTALL, "--ignore-scripts"]);
}

/** It is native code, so it must be built again after a change of Node, or an interrupted install. */
export function ensureSqlite() {
  const probe = 'new (require("better-sqlite3"))(":memory:")';
  if (spawnSync(process.execPath, ["--input-type=commonjs", "-e", probe], { cwd: ROOT }).status === 0) return;
  say("building SQLite for this Node, which can take two minutes");
  withCompiler(npm("rebuild"));
}

/** Most machines get SQLite ready built, so a compiler is installed only once it proves to be needed. */
function withCompiler(command) {
  if (missingFrom(COMPILER).length > 0) {
    if (run(command)) return;
    ensureSystemPackages(COMPILER);
  }
  runOrStop(command);
}
