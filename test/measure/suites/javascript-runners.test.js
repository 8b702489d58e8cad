import t from "tap";
import { startSuites } from "../../support/javascript-suites.js";

const run = startSuites(t);

const LIBRARY = `
import yaml from "yaml";
export const parsed = (text) => yaml.parse(text);
export const mark = (plugin) => Object.assign(plugin, { [Symbol.for("meta")]: { id: 1 }, default: plugin }).default;
export const add = (a: number, b: number) => a + b;
export const later = (value: unknown, ms: number) => new Promise((done) => setTimeout(done, ms, value));
export const hang = () => { for (;;); };
export const die = () => process.kill(process.pid, "SIGKILL");
export class Shape {
  #sides: number;
  constructor(sides: number) { this.#sides = sides; }
  get sides() { return this.#sides; }
  name() { return "shape"; }
  describe() { return this.name() + " of " + this.#sides; }
}
export class ShapeError extends RangeError {}
export function refuse() { throw new ShapeError("no such shape"); }
export function sortInPlace(list: number[]) { list.sort(); return list; }
export const setting = () => process.env.COLOUR;
export const year = () => new Date().getUTCFullYear();
export const callWith = (callback: unknown) => callback.apply(null, [7]);
export const greet = () => console.log("hello");
`;
const NAMES =
  "add, later, hang, die, Shape, ShapeError, refuse, sortInPlace, setting, year, callWith, greet, parsed, mark";
const plainJavaScript = LIBRARY.replace(/: (number|unknown)(\[\])?/g, "");
const commonJs = `${plainJavaScript.replaceAll("export ", "").replace(/import .*/, 'const yaml = require("yaml");')}\nmodule.exports = { ${NAMES} };`;

/** Written so that every runner can run it. */
const commonTests = ({ after, todo }) => `
it("values", () => assert.strictEqual(add(1, 2), 3));
it("values", () => assert.strictEqual(add(1, 2), 4));
it("promises", async () => assert.deepStrictEqual(await later({ a: [1n, -0] }, 5), { a: [1n, -0] }));
describe("classes", () => {
  it("subclass", () => {
    class Square extends Shape { name() { return "square"; } }
    const square = new Square(4);
    assert.ok(square instanceof Shape);
    assert.deepStrictEqual([square.sides, square.describe()], [4, "square of 4"]);
  });
  it("errors", () => assert.throws(refuse, (error) => error instanceof ShapeError && error instanceof RangeError));
});
it("changes in place", () => {
  const list = [2, 1];
  assert.strictEqual(sortInPlace(list), list);
  assert.deepStrictEqual(list, [1, 2]);
});
it("callbacks", () => assert.strictEqual(callWith((n) => n + 1), 8));
it("keys", () => assert.strictEqual(callWith(() => createSecretKey("ab", "hex")).export().toString("hex"), "ab"));
it("a marked function", () => {
  const plugin = () => {};
  assert.strictEqual(mark(plugin), plugin);
  assert.strictEqual(plugin[Symbol.for("meta")].id, 1);
});
it("a spy on a dependency", () => {
  const stub = (holder, key, fake) => { holder[key] = fake; };
  const [real, seen] = [yaml.parse, []];
  stub(yaml, "parse", (text) => (seen.push(text), text === "a" ? "stubbed" : real(text)));
  const answers = [parsed("a"), parsed("7")];
  yaml.parse = real;
  assert.strictEqual([...answers, parsed("a"), ...seen].join(), "stubbed,7,a,a,7");
});
it("environment", () => { process.env.COLOUR = "red"; assert.strictEqual(setting(), "red"); });
describe("a failing hook", () => { ${after}(() => assert.fail("late")); it("fails its tests", () => {}); });
it.skip("skipped", () => {});
${todo}
`;
const COMMON = {
  values: "passed",
  "values #2": "failed",
  promises: "passed",
  "classes > subclass": "passed",
  "classes > errors": "passed",
  "changes in place": "passed",
  callbacks: "passed",
  keys: "passed",
  "a marked function": "passed",
  "a spy on a dependency": "passed",
  environment: "passed",
  "a failing hook > fails its tests": "failed",
  skipped: "skipped",
  todo: "skipped",
};

const mockingTests = (mocks) => `
${mocks}.mock("../src/store", () => ({ read: ${mocks}.fn(() => "mocked") }));
it("a mocked module", () => { expect(describeStore()).toBe("it holds mocked"); expect(read).toHaveBeenCalledWith("key"); });
it("fake timers", async () => {
  ${mocks}.useFakeTimers({ now: new Date("2001-06-01") });
  const result = later("done", 3600000);
  ${mocks}.advanceTimersByTime(3600000);
  expect(year()).toBe(2001);
  ${mocks}.useRealTimers();
  expect(await result).toBe("done");
});
it("the runner's spy on a dependency", () => {
  const parse = ${mocks}.spyOn(yaml, "parse").mockReturnValueOnce("once");
  expect([parsed("1"), parsed("2")]).toEqual(["once", 2]);
  expect(parse).toHaveBeenLastCalledWith("2");
  parse.mockRestore();
});
it("a spy on output", () => {
  const log = ${mocks}.spyOn(console, "log").mockImplementation(() => {});
  greet();
  expect(log).toHaveBeenCalledWith("hello");
});`;
const MOCKING = {
  "a mocked module": "passed",
  "fake timers": "passed",
  "the runner's spy on a dependency": "passed",
  "a spy on output": "passed",
};

const requireAll = `const assert = require("node:assert"), yaml = require("yaml"), { createSecretKey } = require("node:crypto"); const { ${NAMES} } = require("../src/shapes.js");`;
const FRAMEWORKS = {
  mocha: {
    code: { "src/shapes.js": commonJs },
    file: "test/shapes.test.js",
    header: requireAll,
    tests: commonTests({ after: "after", todo: `it("todo");` }),
    expected: COMMON,
  },
  jasmine: {
    code: { "src/shapes.js": commonJs },
    file: "test/shapes.test.js",
    header: requireAll,
    tests: commonTests({ after: "afterAll", todo: `it("todo");` }).replace("it.skip", "xit"),
    expected: COMMON,
  },
  node: {
    code: { "src/shapes.mjs": plainJavaScript },
    file: "test/shapes.test.mjs",
    header: `import assert from "node:assert"; import yaml from "yaml"; import { createSecretKey } from "node:crypto"; import { after, describe, it } from "node:test"; import { ${NAMES} } from "../src/shapes.mjs";`,
    tests: `${commonTests({ after: "after", todo: `it.todo("todo", () => {});` })}
      it("parent", async (t) => { await t.test("child", () => {}); assert.equal(add(1, 1), 3); });`,
    expected: { ...COMMON, parent: "failed", "parent > child": "failed" },
  },
  jest: {
    code: {
      "src/shapes.js": commonJs,
      "src/store.js": `exports.read = () => "real";`,
      "src/report.js": `const { read } = require("@/store"); exports.describeStore = () => "it holds " + read("key");`,
    },
    settings: {
      "package.json": JSON.stringify({ jest: { moduleNameMapper: { "^@/(.*)": "<rootDir>/src/$1" } } }),
    },
    file: "test/shapes.test.js",
    header: requireAll,
    tests: `const { describeStore } = require("../src/report"), { read } = require("../src/store");
      ${commonTests({ after: "afterAll", todo: `it.todo("todo");` }).replace(/assert.deepStrictEqual/g, "assert.deepEqual")}${mockingTests("jest")}`,
    expected: { ...COMMON, ...MOCKING },
  },
  vitest: {
    code: {
      "src/shapes.ts": LIBRARY,
      "src/index.ts": `export * from "./shapes.js";`,
      "src/store.ts": `export const read = (key: string) => "real";`,
      "src/report.ts": `import { read } from "@/store"; export const describeStore = () => "it holds " + read("key");`,
    },
    settings: { "vitest.config.mjs": `export default { resolve: { alias: { "@": "/repo/src" } } };` },
    file: "test/shapes.test.ts",
    header: `import assert from "node:assert"; import yaml from "yaml"; import { createSecretKey } from "node:crypto"; import { afterAll, describe, expect, it, vi } from "vitest"; import { ${NAMES} } from "../src";`,
    tests: `import { describeStore } from "../src/report"; import { read } from "../src/store";
      ${commonTests({ after: "afterAll", todo: `it.todo("todo");` })}${mockingTests("vi")}`,
    expected: { ...COMMON, ...MOCKING },
  },
};

for (const [framework, { code, settings, file, header, tests, expected }] of Object.entries(FRAMEWORKS)) {
  await t.test(`${framework} gives the same results beside the code and apart from it`, async (t) => {
    const suite = {
      ...settings,
      [file]: `${header}\n${tests}\nit("dies", () => die()); it("goes on", () => {});`,
    };
    const [direct, isolated] = await Promise.all([
      run(framework, { suite, code }),
      run(framework, { suite, code, start: code }),
    ]);
    for (const { statuses, log } of [direct, isolated])
      t.same(statuses, { ...expected, dies: "crash", "goes on": "passed" }, "statuses", { log });
    t.equal(direct.byName.values.id, `${file}::values`);
  });
}

await t.test("a hang fails its own test, and a test that is not needed does not run", async (t) => {
  const { code, file, header } = FRAMEWORKS.mocha;
  const suite = {
    [file]: `${header} it("before", () => {}); it("hangs", () => hang()); it("unneeded", () => die()); it("after", () => {});`,
    "test/broken.test.js": `require("./missing"); it("never", () => {});`,
  };
  const only = [
    ...["before", "hangs", "after"].map((name) => `${file}::${name}`),
    "test/broken.test.js::never",
  ];
  const options = { suite, code, only, limits: { test_seconds: 1 } };
  for (const { statuses, log } of await Promise.all([
    run("mocha", options),
    run("mocha", { ...options, start: code }),
  ])) {
    t.same(statuses, { before: "passed", hangs: "time", after: "passed" });
    t.match(log, "Cannot find module './missing'");
  }
});
