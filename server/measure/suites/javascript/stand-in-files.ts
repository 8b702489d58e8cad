/**
 * Replaces the editable files in the suite's tree. A module becomes a stand-in that loads the deliverable's
 * across the bridge, data is copied, and anything else is removed: none of the start's code can answer.
 */
import { lstat, mkdir, readdir, realpath, rm, writeFile } from "node:fs/promises";
import { dirname, join, posix, relative } from "node:path";
import { readInside } from "../../../deliverable/files.js";
import { MB } from "../../../support/bytes.js";
import { isWithin } from "../../../support/paths.js";
import { type Isolation, REPO_DIR, type SuiteRun } from "../types.js";
import { MODULE_FILE, type ModuleOutline, SUITE_PROGRAM } from "./places.js";

const MAX_DATA_BYTES = 64 * MB;
const DATA_FILE = /\.(json|txt|md|csv|tsv|ya?ml|toml|xml|html|css|svg|png|jpe?g|gif)$/;
/** What a runner or its compiler loads without being asked by a test. */
const LOADED_BY_RUNNER =
  /(^|\/)(\.[^/]*|__mocks__|__snapshots__|node_modules)(\/|$)|(^|\/)(package\.json|[jt]sconfig[^/]*\.json|(vite|vitest|jest|babel|postcss|swc)\.(config|workspace|projects|setup)\.[^/]*)$/;
/** The only text of the code's that a stand-in holds. It stands where nothing but a name can. */
const EXPORT_NAME = /^[A-Za-z_$][\w$]{0,200}$/;

const stemOf = (path: string): string => path.replace(/\.[^./]*$/, "");

export interface EditableFiles {
  /** Relative to the repository's top. */
  modules: string[];
  /** Node.js lets an ES module import from CommonJS only the names that it can see in its text. */
  importedNames: string[];
}

/** With no content, removes the file. It follows no link out of the tree. */
export async function replaceInTree(tree: string, path: string, content?: string | Buffer): Promise<void> {
  const target = join(tree, path);
  let folder = dirname(target);
  while (!(await lstat(folder).catch(() => undefined))) folder = dirname(folder);
  const real = await realpath(folder).catch(() => "/");
  if (!isWithin(await realpath(tree), real) || !(await lstat(real)).isDirectory()) return;
  const old = await lstat(target).catch(() => undefined);
  if (old?.isDirectory()) return;
  await rm(target, { force: true });
  if (content === undefined) return;
  await mkdir(dirname(target), { recursive: true });
  await writeFile(target, content, { mode: 0o755, flag: "wx" });
}

/** Call it before any of the code has run. It leaves no editable module in the tree. */
export async function clearEditable({ tree, files }: SuiteRun, isolated: Isolation): Promise<EditableFiles> {
  const editable = new Set(isolated.editable);
  const entries = await readdir(tree, { recursive: true, withFileTypes: true });
  const pathOf = (entry: (typeof entries)[number]) => relative(tree, join(entry.parentPath, entry.name));
  const present = new Set(entries.map(pathOf));
  const links = new Set(entries.filter((entry) => entry.isSymbolicLink()).map(pathOf));
  const frozen = entries
    .filter((entry) => !entry.isDirectory())
    .map(pathOf)
    .filter((path) => !editable.has(path));
  const frozenModules = frozen.filter((path) => MODULE_FILE.test(path));
  // `helper.js` would be found before the suite's `helper.ts`, or its `helper/index.js`.
  const taken = new Set(
    frozen
      .filter((path) => MODULE_FILE.test(path) || path.endsWith(".json"))
      .flatMap((path) => [stemOf(path), stemOf(path).replace(/\/index$/, "")]),
  );

  const modules: string[] = [];
  for (const path of editable) {
    if (LOADED_BY_RUNNER.test(path) || files.includes(path) || links.has(path) || /\.d\.[cm]?ts$/.test(path))
      continue;
    if (!present.has(path) && (taken.has(stemOf(path)) || taken.has(path))) continue;
    const isData = DATA_FILE.test(path);
    const { bytes } = await readInside(isolated.codeTree, path, {
      length: isData ? MAX_DATA_BYTES : 64,
    }).catch(() => ({ bytes: undefined }));
    const isScript = stemOf(path) === path && /^#!.*\bnode\b/.test(String(bytes));
    if (bytes && (MODULE_FILE.test(path) || isScript)) modules.push(path);
    await replaceInTree(tree, path, isData ? bytes : undefined);
  }
  return { modules, importedNames: await namesImportedBy(tree, frozenModules) };
}

async function namesImportedBy(tree: string, paths: string[]): Promise<string[]> {
  const names = new Set<string>();
  for (const path of paths) {
    const { bytes } = await readInside(tree, path, { length: MB }).catch(() => ({ bytes: "" }));
    for (const [, list = ""] of String(bytes).matchAll(
      /\bimport\s+(?:\w+\s*,\s*)?\{([^{}]*)\}\s*from\s*["'](?!node:)/g,
    ))
      for (const item of list.split(",")) names.add(item.trim().split(/\s/)[0] ?? "");
  }
  return [...names].filter((name) => EXPORT_NAME.test(name) && name !== "default");
}

function standInText(framework: string, file: string, outline: ModuleOutline, imported: string[]): string {
  const path = JSON.stringify(file);
  const lines = [
    "#!/usr/bin/env node",
    "// @ts-nocheck",
    `const bridge = process.__holdout ? process.__holdout() : process.getBuiltinModule("module").createRequire("/")(${JSON.stringify(SUITE_PROGRAM)});`,
  ];
  if (!outline.isEsm) {
    lines.push(`const loaded = bridge.load(globalThis, ${path}, false);`);
    lines.push(`if (typeof module !== "undefined") module.exports = loaded;`);
    if (imported.length > 0)
      lines.push(`0 && (module.exports = { ${imported.map((name) => `${name}: loaded`).join(", ")} });`);
    return lines.join("\n");
  }
  const names = [...new Set(outline.exports)].filter(
    (name) => EXPORT_NAME.test(name) && !/^(__proto__|__esModule)$/.test(name),
  );
  const own = framework === "vitest" ? "__vite_ssr_exports__" : "exports";
  if (framework === "vitest") lines.push(`await bridge.awaitMocks(${path});`);
  lines.push(
    `const loaded = bridge.load(globalThis, ${path}, true, typeof ${own} === "object" ? ${own} : undefined);`,
  );
  lines.push(...names.map((name, at) => `const value${at} = loaded[${JSON.stringify(name)}];`));
  lines.push(`export { ${names.map((name, at) => `value${at} as ${name}`).join(", ")} };`);
  return lines.join("\n");
}

export async function writeStandIns(
  { tree, framework }: SuiteRun,
  { modules, importedNames }: EditableFiles,
  outlines: Record<string, ModuleOutline>,
): Promise<void> {
  for (const path of modules) {
    const file = posix.join(REPO_DIR, path);
    const outline = outlines[file];
    if (outline) await replaceInTree(tree, path, standInText(framework, file, outline, importedNames));
  }
}
