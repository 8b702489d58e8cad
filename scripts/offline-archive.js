/**
 * `npm run offline-archive [FILE]` writes the package together with its dependencies and a built
 * SQLite. `npm install -g --offline FILE` installs it with no network and no compiler, on a machine
 * with the same system, processor and major version of Node.
 */
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { create, extract } from "tar";
import { npm, packagesIn } from "./bootstrap/npm.js";
import { ROOT } from "./bootstrap/run.js";

const SQLITE = "node_modules/better-sqlite3";
/** Without its sources, npm does not try to build it again. */
const SQLITE_AT_RUN_TIME = ["LICENSE", "lib", "build/Release/better_sqlite3.node"];

const stage = mkdtempSync(join(tmpdir(), "holdout-offline-"));
const staged = (...parts) => join(stage, "package", ...parts);
const readManifest = (dir) => JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));
const writeManifest = (dir, manifest) =>
  writeFileSync(join(dir, "package.json"), JSON.stringify(manifest, null, 2));

/** The archive follows links, which saves copying thousands of files. */
function link(path) {
  mkdirSync(dirname(staged(path)), { recursive: true });
  symlinkSync(join(ROOT, path), staged(path));
}

function stagePackage() {
  const [program, ...args] = npm("pack", "--json", "--ignore-scripts", `--pack-destination=${stage}`);
  const [packed] = JSON.parse(execFileSync(program, args, { cwd: ROOT }));
  extract({ file: join(stage, packed.filename), cwd: stage, sync: true });
  const manifest = readManifest(staged());
  writeManifest(staged(), { ...manifest, bundleDependencies: Object.keys(manifest.dependencies) });
  return packed.version;
}

function stageDependencies() {
  for (const [path, { dev, inBundle }] of Object.entries(packagesIn("package-lock.json"))) {
    const atTop = path.lastIndexOf("node_modules/") === 0;
    if (atTop && !dev && !inBundle && path !== SQLITE && existsSync(join(ROOT, path))) link(path);
  }
  for (const path of SQLITE_AT_RUN_TIME) link(join(SQLITE, path));
  writeManifest(staged(SQLITE), { ...readManifest(join(ROOT, SQLITE)), scripts: {} });
}

try {
  const version = stagePackage();
  stageDependencies();
  const target = `${process.platform}-${process.arch}-node${process.versions.node.split(".")[0]}`;
  const file = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? `holdout-${version}-${target}.tgz`);
  const filter = (path) => !path.endsWith(".map");
  // npm unpacks no hard link, and esbuild's program has two names. So tar must remember none.
  const linkCache = Object.assign(new Map(), { set() {} });
  const options = { cwd: stage, filter, linkCache, follow: true, gzip: { level: 1 }, portable: true };
  create({ ...options, file, sync: true }, ["package"]);
  console.log(file);
} finally {
  rmSync(stage, { recursive: true, force: true });
}
