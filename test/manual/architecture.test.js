import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { tempDir } from "../support/files.js";
import { codeIn } from "../support/manual.js";

/** Every folder in the map, as a path, in its order. Each level is indented by two spaces. */
function readMap() {
  const [map] = codeIn("docs/architecture.md", { heading: "The folders", language: "" });
  const path = [];
  return [...map.matchAll(/^( *)([\w-]+)\//gm)].map(([, indent, name]) => {
    path.splice(indent.length / 2, Infinity, name);
    return path.join("/");
  });
}

const MAP = readMap();

/** The folders that the map lists directly under `parent`. */
const mapped = (parent) => MAP.filter((path) => dirname(path) === parent).map((path) => basename(path));

/** `library/` holds no code. */
const ORDER = mapped("server").filter((folder) => folder !== "library");

/** Lints `files` under the project's rules, and gives those that break `rule`. */
async function breaking(t, rule, files) {
  const dir = tempDir(t);
  copyFileSync(packagePath(".oxlintrc.json"), join(dir, ".oxlintrc.json"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
  const oxlint = [process.execPath, packagePath("node_modules/oxlint/bin/oxlint"), "--format=json"];
  const { exitCode, stdout } = await runProcess(oxlint, { cwd: dir, env: {} });
  t.equal(exitCode, 1, "the linter fails");
  const found = JSON.parse(stdout).diagnostics.filter(({ code }) => code.includes(rule));
  return found.map(({ filename }) => filename).sort();
}

await t.test("where the map lists a folder's folders, it lists every one and no other", async (t) => {
  const parents = new Set(["server", "clients", ...MAP.map(dirname)]);
  parents.delete(".");
  for (const parent of parents) {
    const folders = readdirSync(packagePath(parent), { withFileTypes: true }).filter((entry) =>
      entry.isDirectory(),
    );
    t.same(mapped(parent).sort(), folders.map(({ name }) => name).sort(), parent);
  }
});

await t.test(
  "the linter refuses exactly the imports that go against the map's order, even of a type",
  async (t) => {
    const imports = ORDER.flatMap((from, at) =>
      ORDER.map((to, toAt) => ({
        path: `server/${from}/uses-${to}.ts`,
        text: `import type { A } from "../${to}/index.js";\nexport type B = A;\n`,
        isAllowed: toAt <= at,
      })).toSpliced(at, 1),
    );
    const files = Object.fromEntries(imports.map(({ path, text }) => [path, text]));
    t.same(
      await breaking(t, "no-restricted-imports", files),
      imports.flatMap(({ path, isAllowed }) => (isAllowed ? [] : String(path))).sort(),
    );
  },
);

await t.test("the linter lets clients import only the listed parts of the server", async (t) => {
  const importing = (from, modules) =>
    modules.map((module) => [
      `${from}/uses-${module.replaceAll("/", "-")}.ts`,
      `import type { A } from "${relative(from, "server")}/${module}.js";\nexport type B = A;\n`,
    ]);
  const listed = ["support/refusal", "loops/index", "sandbox/index", "measure/measurer"];
  const unlisted = [
    ...ORDER.map((folder) => `${folder}/unlisted`),
    "loops/engine/step",
    "sandbox/bubblewrap",
    "host",
  ].filter((module) => !/^(support|protocol|task|wiki)\//.test(module));
  const folders = ["clients/sdk", "clients/cli/commands"];
  const allowed = folders.flatMap((from) => importing(from, listed));
  const refused = folders.flatMap((from) => importing(from, unlisted));
  refused.push(["clients/sdk/alias.ts", 'import type { A } from "#server/host.js";\nexport type B = A;\n']);
  t.same(
    await breaking(t, "no-restricted-imports", Object.fromEntries([...allowed, ...refused])),
    Object.keys(Object.fromEntries(refused)).sort(),
  );
});

await t.test("the linter refuses a cycle of types within a folder", async (t) => {
  const files = {
    "server/task/a.ts": 'import type { B } from "./b.js";\nexport type A = B[];\n',
    "server/task/b.ts": 'import type { A } from "./a.js";\nexport type B = A[];\n',
  };
  t.same(await breaking(t, "no-cycle", files), Object.keys(files));
});
