/**
 * `node scripts/bootstrap.js JOB` makes a fresh checkout ready for one of the JOBS below. It is plain
 * JavaScript with no dependencies, because it runs before anything is installed or compiled.
 * Each step first looks whether it has anything to do.
 */
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inSecondNpm, restoreGlobalFolder } from "./bootstrap/git-install.js";
import { ensureNpmPackages, ensureSqlite, ensureTypeScript } from "./bootstrap/npm.js";
import { ROOT, runOrStop, stop } from "./bootstrap/run.js";
import { ensureSystemPackages, SANDBOX, TEST_TOOLS } from "./bootstrap/system.js";

const JOBS = {
  prepare: inSecondNpm ? [] : [restoreGlobalFolder, ensureTypeScript, compile],
  build: [ensureNpmPackages, compile],
  archive: [ensureNpmPackages, ensureSqlite, compile],
  demo: [() => ensureSystemPackages({ ...SANDBOX, git: "git" }), ensureNpmPackages, ensureSqlite, compile],
  test: [() => ensureSystemPackages(SANDBOX, TEST_TOOLS), ensureNpmPackages, ensureSqlite, compile, buildTap],
};

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  stop(`Holdout needs Node 20.19 or later, and this is ${process.version}.`, "Install a newer Node.");
}
const steps = JOBS[process.argv[2]] ?? stop("No such job.", `Give one of: ${Object.keys(JOBS).join(", ")}.`);
for (const step of steps) step();

function compile() {
  runOrStop([process.execPath, "node_modules/typescript/bin/tsc"]);
  chmodSync(join(ROOT, "dist/clients/cli/main.js"), 0o755);
}

/** tap comes built with a TypeScript plugin that cannot load TypeScript 7; .taprc leaves it out. */
function buildTap() {
  const built = readFileSync(join(ROOT, "node_modules/@tapjs/test/test-built/dist/esm/index.js"), "utf8");
  if (built.includes('from "@tapjs/typescript"')) runOrStop(["node_modules/.bin/tap", "build"]);
}
