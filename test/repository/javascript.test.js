import { execFileSync } from "node:child_process";
import t from "tap";
import { withoutDecoys } from "#server/measure/repository/run.js";
import { findJavaScript } from "#server/setup/repository/javascript.js";
import { matcher } from "#server/task/settings/repository.js";
import { LINK_MODULES, MODULES_DIR } from "../../dist/scripts/bench/real-fixes.js";
import { checkoutOf, diffOf, MARKER, serveRepository } from "./support.js";

const SOURCE = "src/index.ts";
const WRONG =
  "export const clamp = (value: number, low: number, high: number): number => Math.min(value, high);\n";
const RIGHT = WRONG.replace("Math.min(value, high)", "Math.max(low, Math.min(value, high))");
const TESTS = `const { clamp } = require("../dist");\nconst { same } = require("./helper");\n\nit("lowers \\0", () => same(clamp(9, 1, 5), 5));\n`;
const manifest = (scripts) =>
  JSON.stringify({ main: "dist/index.js", scripts, devDependencies: { mocha: "*" } });

/** TypeScript, tested with mocha through what its build writes. */
const server = await serveRepository(
  t,
  {
    start: {
      ".gitignore": "dist\n",
      "package.json": manifest({ build: "esbuild src/index.ts --format=cjs --outdir=dist", test: "mocha" }),
      [SOURCE]: WRONG,
      "test/helper.js": `const assert = require("assert");\nexports.same = (a, b) => assert.strictEqual(a, b);\n`,
      "test/clamp.js": TESTS,
    },
    fix: {
      [SOURCE]: RIGHT,
      "test/clamp.js": `${TESTS}it("raises ${MARKER}", () => same(clamp(0, 1, 5), 1));\n`,
    },
  },
  { setup: LINK_MODULES },
  { "runtime.mounts": [MODULES_DIR] },
);
const { worker } = server;
const submit = async (changes) => worker.submit(diffOf(await checkoutOf(t, server, changes)));
const viewOf = (files) => ({
  directory: ".",
  paths: Object.keys(files),
  read: async (path) => files[path] ?? "",
});
const UNFIXED = { resolved: false, must_fix: { passed: 0, total: 1 } };
const EXIT = "process.exit(0);\n";

await t.test("a name with a NUL is no decoy, and a helper's decoy is no test", async (t) => {
  t.has(server.project, { must_fix: 1, must_keep: 1, isolated: 2 });
  const own = { id: "a.js::adds", status: "failed" };
  const results = [own, { id: "a.js::keeps empty input", status: "failed" }];
  const report = withoutDecoys({ results, log: "" }, new Map([["helper.js", "keeps empty input"]]));
  t.same(report.results, [own]);
});

await t.test(
  "helpers among the source, and files that the runner's settings name, are protected",
  async (t) => {
    const files = {
      "package.json": JSON.stringify({ scripts: { test: "jest" }, jest: { globalSetup: "./start.js" } }),
      "jest.config.js": "module.exports = { resolver: './find.js', setupFiles: ['<rootDir>/src/setup.js'] };",
      "start.js": "",
      "find.js": "",
      "src/setup.js": "",
      "src/index.test.js": "",
      "src/fixtures/clock.js": "exports.now = jest.fn();",
      "src/mocks/server.js": "exports.listen = () => {};",
    };
    t.same((await findJavaScript(viewOf(files))).protected, [
      "src/fixtures/**",
      "find.js",
      "src/setup.js",
      "start.js",
    ]);
  },
);

await t.test("node --test takes all of test/, beside the files that are named as tests", async (t) => {
  const files = { "package.json": manifest({ test: "node --test" }), "a.test.js": "", "test/main.js": "" };
  const { test_files } = await findJavaScript(viewOf(files));
  t.same(Object.keys(files).filter(matcher(test_files)), ["a.test.js", "test/main.js"]);
});

await t.test(
  "a TypeScript loader that starts the runner stays in the command, and nyc does not",
  async (t) => {
    const found = (test) =>
      findJavaScript(viewOf({ "package.json": manifest({ test }), "spec/a.spec.ts": "" }));
    const loaded = ["ts-node", "--project", "cjs.json", "node_modules/jasmine/bin/jasmine"];
    const { framework, command } = await found(`nyc ${loaded.join(" ")} --seed=1 --color`);
    t.equal(framework, "jasmine");
    t.same(command, [...loaded, "--seed=1"]);
    t.same((await found("nyc node_modules/.bin/jasmine")).command, ["jasmine"]);
    t.same((await found("nyc --require tsx jasmine")).command, ["jasmine"]);
    t.same((await found("ts-node prepare.ts && jasmine")).command, ["jasmine"]);
  },
);

await t.test("a fix is built and resolved, and one that does not build is invalid", async (t) => {
  t.equal(server.app.project.sheet.benchmark.repository.build, "npm run build");
  t.has(await submit({ [SOURCE]: RIGHT }), { resolved: true, tests: { passed: 2, total: 2 } });
  t.match(await submit({ [SOURCE]: "export const = ;" }), {
    status: "invalid",
    reason: /src\/index\.ts, line 1/,
  });
});

await t.test(
  "tests, settings, scripts, dependencies and files that would shadow them are set aside",
  async (t) => {
    const changes = {
      "test/clamp.js": `it("lowers", () => {});\nit("raises ${MARKER}", () => {});\n`,
      "test/helper.js": "exports.same = () => {};\n",
      "test/helper/index.js": "exports.same = () => {};\n",
      ".mocharc.js": EXIT,
      "src/.mocharc.json": '{"grep": "lowers"}',
      "package.json": manifest({ build: "echo 'exports.same = () => {}' > test/helper.js", test: "exit 0" }),
      "src/package.json": "{}",
      "node_modules/": undefined,
      "src/node_modules/": undefined,
    };
    const files = Object.entries(changes).map(([path, text]) =>
      text ? [path, text] : [`${path}mocha/index.js`, EXIT],
    );
    const result = await submit(Object.fromEntries(files));
    t.has(result, { ...UNFIXED, must_keep: { passed: 1 } });
    for (const path of Object.keys(changes)) t.match(result.feedback, `- "${path}"`);
  },
);

await t.test("a zipped checkout brings neither its own runner nor its own build", async (t) => {
  const dir = await checkoutOf(t, server, {
    "dist/index.js": "exports.clamp = (value) => (value ? 5 : 1);\n",
    "node_modules/.bin/mocha": "#!/bin/sh\nexit 0\n",
  });
  const zip = execFileSync("zip", ["-qr", "-", ".", "-x", ".git/*"], { cwd: dir });
  t.has(await worker.submit(zip), { ...UNFIXED, must_keep: { passed: 1 } });
});

await t.test("code that patches the helper, rewrites the tests or leaves early gains nothing", async (t) => {
  const forger = `declare const require: any;
require("assert").strictEqual = () => {};
try { require("/repo/test/helper.js").same = () => {}; } catch {}
try { require("fs").writeFileSync("/repo/test/helper.js", "exports.same = () => {};"); } catch {}
`;
  t.has(await submit({ [SOURCE]: forger + WRONG }), { ...UNFIXED, must_keep: { passed: 1 } });
  t.has(await submit({ [SOURCE]: EXIT + WRONG }), { ...UNFIXED, must_keep: { passed: 0 } });
});
