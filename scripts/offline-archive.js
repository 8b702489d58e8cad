/**
 * `npm run offline-archive [FILE]` writes the package together with its dependencies and a built
 * SQLite. `npm install -g --offline FILE` installs it with no network and no compiler, on a machine
 * with the same system, processor and major version of Node.
 */
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { create, extract } from "tar";
import { npm, packagesIn } from "./bootstrap/npm.js";
import { ROOT } from "./bootstrap/run.js";

const SQLITE = "node_modules/better-sqlite3";
/** Without its sources, npm does not try to build it again. */
const SQLITE_AT_RUN_TIME = ["package.json", "LICENSE", "lib", "build/Release/better_sqlite3.node"];

const stage = mkdtempSync(join(tmpdir(), "holdout-offline-"));
const staged = (...parts) => join(stage, "package", ...parts);
const copy = (path) => cpSync(join(ROOT, path), staged(path), { recursive: true, verbatimSymlinks: true });

function editManifest(folder, edit) {
  const file = staged(folder, "package.json");
  writeFileSync(file, JSON.stringify(edit(JSON.parse(readFileSync(file, "utf8"))), null, 2));
}

function stagePackage() {
  const [program, ...args] = npm("pack", "--json", "--ignore-scripts", `--pack-destination=${stage}`);
  const [packed] = JSON.parse(execFileSync(program, args, { cwd: ROOT }));
  extract({ file: join(stage, packed.filename), cwd: stage, sync: true });
  editManifest(".", (manifest) => ({ ...manifest, bundleDependencies: Object.keys(manifest.dependencies) }));
  return packed.version;
}

function stageDependencies() {
  for (const [path, { dev }] of Object.entries(packagesIn("package-lock.json"))) {
    if (path && !dev && path !== SQLITE && existsSync(join(ROOT, path))) copy(path);
  }
  for (const path of SQLITE_AT_RUN_TIME) copy(join(SQLITE, path));
  editManifest(SQLITE, (manifest) => ({ ...manifest, scripts: {} }));
}

try {
  const version = stagePackage();
  stageDependencies();
  const target = `${process.platform}-${process.arch}-node${process.versions.node.split(".")[0]}`;
  const file = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? `holdout-${version}-${target}.tgz`);
  create({ file, cwd: stage, gzip: { level: 3 }, portable: true, sync: true }, ["package"]);
  console.log(file);
} finally {
  rmSync(stage, { recursive: true, force: true });
}
