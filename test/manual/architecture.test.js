import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { tempDir } from "../support/files.js";
import { pageText } from "../support/manual.js";

/** The folders that the map lists directly under `top`, in its order. */
function mapped(top) {
  const [lines] = new RegExp(`(?<=^${top}/.*\\n)( .*\\n)+`, "m").exec(pageText("docs/architecture.md"));
  return lines.match(/(?<=^ {2})[\w-]+(?=\/)/gm);
}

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

await t.test("the map lists every folder, and no other", async (t) => {
  for (const top of ["server", "clients"]) {
    const folders = readdirSync(packagePath(top), { withFileTypes: true }).filter((entry) =>
      entry.isDirectory(),
    );
    t.same(mapped(top).sort(), folders.map(({ name }) => name).sort(), top);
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
      imports.flatMap(({ path, isAllowed }) => (isAllowed ? [] : path)).sort(),
    );
  },
);

await t.test("the linter refuses a cycle of types within a folder", async (t) => {
  const files = {
    "server/task/a.ts": 'import type { B } from "./b.js";\nexport type A = B[];\n',
    "server/task/b.ts": 'import type { A } from "./a.js";\nexport type B = A[];\n',
  };
  t.same(await breaking(t, "no-cycle", files), Object.keys(files));
});
