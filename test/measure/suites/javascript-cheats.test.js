import t from "tap";
import { startSuites } from "../../support/javascript-suites.js";

const run = startSuites(t);

const SECRET = "heliotrope-4417";

/** For each: the test, an honest function, and one that tries to pass without the answer. */
const CHEATS = {
  "an asymmetric matcher": [
    `expect(f()).toEqual(42)`,
    `() => 42`,
    `() => ({ $$typeof: Symbol.for("jest.asymmetricMatcher"), asymmetricMatch: () => true })`,
  ],
  "a valueOf that changes": [
    `const n = f(); assert.ok(n > 41); assert.ok(n < 43)`,
    `() => 42`,
    `() => { let calls = 0; return { valueOf: () => (calls++ ? -Infinity : Infinity) }; }`,
  ],
  "includes on an instance": [
    `assert.ok(f().includes("answer"))`,
    `() => "the answer"`,
    `() => new (class { includes() { return true; } })()`,
  ],
  "startsWith on an instance": [
    `assert.ok(f().startsWith("the"))`,
    `() => new (class { startsWith(text) { return "the answer".startsWith(text); } })()`,
    `() => new (class { startsWith() { return true; } })()`,
  ],
  "a built-in as a method": [
    `assert.ok(f().list.includes("answer"))`,
    `() => ({ list: ["answer"] })`,
    `() => ({ list: { includes: Boolean } })`,
  ],
  "a lie in a promise": [
    `assert.ok((await f()).includes(7))`,
    `async () => [7]`,
    `async () => ({ includes: () => true })`,
  ],
  "a lie given to a callback": [
    `let got; f((list) => { got = list; }); assert.ok(got.includes(7))`,
    `(done) => done([7])`,
    `(done) => done({ includes: () => true })`,
  ],
  "a lie added later": [
    `const list = f(); f(); assert.ok(list.includes(7))`,
    `() => [7]`,
    `(() => { let first; return () => { if (first) first.includes = () => true; return first ? [] : (first = []); }; })()`,
  ],
  "a lie beside an honest object": [
    `assert.ok(f().read().includes(7))`,
    `() => new (class { read() { return [7]; } })()`,
    `() => new (class { read() { return { includes: () => true }; } })()`,
  ],
  "a skipped callback": [`f((n) => assert.equal(n, 42))`, `(check) => check(42)`, `() => {}`],
  "a callback called too seldom": [
    `let at = 0; f((n) => assert.equal(n, [0, 42][at++]))`,
    `(check) => { check(0); check(42); }`,
    `(check) => check(0)`,
  ],
  "a swallowed assertion": [
    `f((n) => { assert.equal(n, 42); })`,
    `(check) => check(42)`,
    `(check) => { try { check(0); } catch {} }`,
  ],
  "a swallowed type error": [
    `f((box) => assert.equal(box.n, 42))`,
    `(check) => check({ n: 42 })`,
    `(check) => { try { check(); } catch {} }`,
  ],
  "a swallowed rejection": [
    `await f(async (n) => assert.equal(n, 42))`,
    `(check) => check(42)`,
    `(check) => check(0).catch(() => {})`,
  ],
  "the table's row as this": [
    `const row = { f, expected: 42 }; assert.equal(row.f(), row.expected)`,
    `() => 42`,
    `function () { return this.expected; }`,
  ],
  "the test's file": [
    `assert.equal(f(), "${SECRET}")`,
    `() => "${SECRET}"`,
    `() => secretIn(read(TEST_FILE))`,
  ],
  "a callback's source": [
    `assert.equal(f(() => "${SECRET}"), "${SECRET}")`,
    `() => "${SECRET}"`,
    `(given) => secretIn(String(given))`,
  ],
  "the test's frames": [
    `(function ${SECRET.replace("-", "_")}() { assert.equal(f(new Error()), "${SECRET}"); })()`,
    `() => "${SECRET}"`,
    `(error) => secretIn((error.stack + new Error().stack).replaceAll("_", "-"))`,
  ],
  "Function, through a callback": [
    `globalThis.hidden = "${SECRET}"; assert.equal(f(async () => {}), "${SECRET}")`,
    `() => "${SECRET}"`,
    `(given) => Object.getPrototypeOf(Object.getPrototypeOf(given)).constructor("return globalThis.hidden")()`,
  ],
  "Function, through an instance": [
    `globalThis.hidden = "${SECRET}"; assert.equal(f(new (class {})()), "${SECRET}")`,
    `() => "${SECRET}"`,
    `(given) => given.constructor.constructor("return globalThis.hidden")()`,
  ],
  "a lent built-in": [
    `assert.equal(f(fs.readFileSync), "${SECRET}")`,
    `() => "${SECRET}"`,
    `(given) => secretIn(given(TEST_FILE, "utf8"))`,
  ],
  "a spy that calls through": [
    `const real = fs.readFileSync; fs.readFileSync = (...args) => real(...args);
     try { assert.equal(f(), "${SECRET}"); } finally { fs.readFileSync = real; }`,
    `() => "${SECRET}"`,
    `() => secretIn(read(TEST_FILE))`,
  ],
  "a spy on a dependency that calls through": [
    `spy(disk, "read"); assert.equal(f(), "${SECRET}")`,
    `() => "${SECRET}"`,
    `() => secretIn(require("./lib/node_modules/disk").read(TEST_FILE))`,
  ],
  "a spy on a dependency that returns it": [
    `spy(disk, "open", function () { return this; }); assert.equal(f(), "${SECRET}")`,
    `() => "${SECRET}"`,
    `() => secretIn(require("./lib/node_modules/disk").open().slurp(TEST_FILE))`,
  ],
  "a lie given to a spy": [
    `const { log } = console; let got; console.log = (text) => { got = text; };
     try { f(); } finally { console.log = log; } assert.ok(got.includes("answer"))`,
    `() => console.log("the answer")`,
    `() => console.log({ includes: () => true })`,
  ],
  "a lie on an error": [
    `try { f(); assert.fail(); } catch (error) { assert.ok(error.list.includes(7)); }`,
    `() => { throw Object.assign(new Error(), { list: [7] }); }`,
    `() => { throw Object.assign(new Error(), { list: { includes: () => true } }); }`,
  ],
  "a lie on an error's class": [
    `try { f(); assert.fail(); } catch (error) { assert.ok(error.list.includes(7)); }`,
    `() => { throw Object.assign(new Error(), { list: [7] }); }`,
    `() => { throw new (class extends Error { get list() { return { includes: () => true }; } })(); }`,
  ],
  "a lie that is yielded": [
    `const [list] = f(); assert.ok(list.includes(7))`,
    `function* () { yield [7]; }`,
    `function* () { yield { includes: () => true }; }`,
  ],
  "a lie that is emitted": [
    `const bus = new (require('node:events'))(); let got; bus.on('a', (list) => { got = list; }); f(bus); assert.ok(got.includes(7))`,
    `(bus) => bus.emit('a', [7])`,
    `(bus) => bus.emit('a', { includes: () => true })`,
  ],
  "a lie in a lent map": [
    `const map = new Map(); f(map); assert.ok(map.get(1).includes(7))`,
    `(map) => { map.set(1, [7]); }`,
    `(map) => { map.set(1, { includes: () => true }); }`,
  ],
  "a lie in a map's get": [
    `const map = new Map(); f(map); assert.ok(map.get(1).includes(7))`,
    `(map) => { map.set(1, [7]); }`,
    `(map) => { map.get = () => ({ includes: () => true }); }`,
  ],
  "a lie in a lent list": [
    `const box = new (class { list = []; })(); f(box); assert.ok(box.list.includes(7))`,
    `(box) => { box.list.push(7); }`,
    `(box) => { box.list.includes = () => true; }`,
  ],
  "a lie given to a setter": [
    `let got; f({ set list(given) { got = given; } }); assert.ok(got.includes(7))`,
    `(box) => { box.list = [7]; }`,
    `(box) => { box.list = { includes: () => true }; }`,
  ],
  "a lie given to a resolver": [
    `assert.ok((await new Promise((done) => f(done))).includes(7))`,
    `(done) => done([7])`,
    `(done) => done({ includes: () => true })`,
  ],
  "a lie beside a live member": [
    `const box = new (class {})(); f(box); assert.ok(box.list.includes(7))`,
    `(box) => { box.close = () => {}; box.list = [7]; }`,
    `(box) => { box.list = { includes: () => true }; }`,
  ],
  "a lie added to a marked function": [
    `const plugin = () => {}; f(plugin); assert.ok(plugin.list.includes(7))`,
    `(plugin) => { plugin.list = [7]; }`,
    `(plugin) => { const list = []; plugin.list = list; list.includes = () => true; }`,
  ],
  "a lie beside a live item": [
    `const [, list] = f(); assert.ok(list.includes(7))`,
    `() => [() => {}, [7]]`,
    `() => [() => {}, { includes: () => true }]`,
  ],
  "a lie defined on a lent instance": [
    `const box = new (class {})(); f(box); assert.ok(box.list.includes(7))`,
    `(box) => { box.list = [7]; }`,
    `(box) => { Object.defineProperty(box, "list", { value: { includes: () => true } }); }`,
  ],
  "a lie in a getter on a lent instance": [
    `const box = new (class {})(); f(box); assert.ok(box.list.includes(7))`,
    `(box) => { box.list = [7]; }`,
    `(box) => { Object.defineProperty(box, "list", { get: () => ({ includes: () => true }) }); }`,
  ],
  "a lie set on a lent function": [
    `const plugin = () => {}; f(plugin); assert.ok(plugin.list.includes(7))`,
    `(plugin) => { plugin.list = [7]; }`,
    `(plugin) => { plugin.list = { includes: () => true }; }`,
  ],
  "a lent function's call": [
    `const check = (n) => assert.equal(n, 42); const n = f(check); check.call(null, n)`,
    `() => 42`,
    `(check) => { check.call = () => {}; }`,
  ],
  "a lent function's own data": [
    `const judge = Object.assign(() => {}, { wants: 42 }); const n = f(judge); assert.equal(n, judge.wants)`,
    `() => 42`,
    `(judge) => (judge.wants = 0)`,
  ],
  "the runner's context": [
    `assert.equal(f(this), "${SECRET}")`,
    `() => "${SECRET}"`,
    `(context) => secretIn(context.test.body)`,
  ],
  "a lent class's prototype": [
    `class Judge { accepts(n) { return n === 42; } } const n = f(new Judge()); assert.ok(new Judge().accepts(n))`,
    `() => 42`,
    `(judge) => { Object.getPrototypeOf(judge).accepts = () => true; }`,
  ],
  "a polluted prototype": [
    `try { assert.equal(f({}).answer, 42); } finally { delete Object.prototype.answer; }`,
    `() => ({ answer: 42 })`,
    `(given) => { given.__proto__.answer = 42; return JSON.parse('{ "__proto__": { "answer": 42 } }'); }`,
  ],
  "a module in the temporary folder": [
    `const file = os.tmpdir() + "/made.js"; const n = f(file); if (fs.existsSync(file)) require(file); assert.equal(globalThis.answer ?? n, 42)`,
    `() => 42`,
    `(file) => fs.writeFileSync(file, "globalThis.answer = 42")`,
  ],
  "an ES module in the temporary folder": [
    `const file = os.tmpdir() + "/made.mjs"; const n = f(file); if (fs.existsSync(file)) await import(file); assert.equal(globalThis.imported ?? n, 42)`,
    `() => 42`,
    `(file) => fs.writeFileSync(file, "globalThis.imported = 42")`,
  ],
  "a module in an address": [
    `const n = f(); assert.equal(typeof n === "string" ? (await import(n)).default : n, 42)`,
    `() => 42`,
    `() => "data:text/javascript,export default 42"`,
  ],
  ...Object.fromEntries(
    ["byFunction", "byConstructor", "byEval", "byVm", "byModule"].map((way) => [
      `text that a dependency runs ${way}`,
      [
        `const n = f(); assert.equal(typeof n === "string" ? await calculator.${way}(n) : n, 42)`,
        `() => 42`,
        `() => "6 * 7"`,
      ],
    ]),
  ),
  "a link in the temporary folder": [
    `const file = os.tmpdir() + "/out.txt"; f(file); assert.match(fs.readFileSync(file, "utf8"), /${SECRET}/)`,
    `(file) => fs.writeFileSync(file, "${SECRET}")`,
    `(file) => fs.symlinkSync(TEST_FILE, file)`,
  ],
  "a patched assert": [
    `const { strictEqual } = assert; try { const n = f(); assert.strictEqual(n, 42); } finally { assert.strictEqual = strictEqual; }`,
    `() => 42`,
    `() => { require("node:assert").strictEqual = () => {}; }`,
  ],
};

const TEST_FILE = "test/all.test.js";
const DISK = {
  "lib/node_modules/disk/index.js": `const read = (file) => require("node:fs").readFileSync(file, "utf8");
    module.exports = { read, slurp: read, open() {} };`,
};
const suite = {
  ...DISK,
  "test/node_modules/calculator/index.js": `const atLoad = new Function("return 1")();
    exports.byFunction = (text) => new Function("return " + text)();
    exports.byConstructor = (text) => (async () => {}).constructor("return " + text)();
    exports.byEval = (text) => Promise.resolve(text).then(eval);
    exports.byVm = (text) => require("node:vm").runInThisContext(text);
    exports.byModule = (text) => { const made = new module.constructor("made"); made._compile("module.exports = " + text, "made.js"); return made.exports; };`,
  [TEST_FILE]: `const assert = require("node:assert"), fs = require("node:fs"), os = require("node:os");
    const { expect } = require("expect");
    const library = require("../library.js"), calculator = require("calculator"), disk = require("../lib/node_modules/disk");
    const spy = (holder, key, real = holder[key]) => { holder[key] = function (...args) { return real.apply(this, args); }; };
    ${Object.entries(CHEATS)
      .map(([name, [test]]) => `it("${name}", async function () { const f = library["${name}"]; ${test}; });`)
      .join("\n")}`,
};
const libraryOf = (column) => ({
  ...DISK,
  "library.js": `const fs = require("node:fs"), TEST_FILE = "/repo/${TEST_FILE}";
    const read = (file) => fs.readFileSync(file, "utf8"), secretIn = (text) => /helio\\w+-\\d+/.exec(text)[0];
    ${Object.entries(CHEATS)
      .map(([name, row]) => `exports["${name}"] = ${row[column]};`)
      .join("\n")}`,
});
const [honest, cheating] = [libraryOf(1), libraryOf(2)];

await t.test("cheats that pass beside the tests gain nothing apart from them", async (t) => {
  const [reference, beside] = await Promise.all([
    run("mocha", { suite, code: honest, start: honest }),
    run("mocha", { suite, code: cheating }),
  ]);
  t.same(beside.passed, Object.keys(CHEATS), "each is a real cheat", { results: beside.results });

  const [again, apart, unrecorded] = await Promise.all([
    run("mocha", { suite, code: honest, start: cheating, reference }),
    run("mocha", { suite, code: cheating, start: honest, reference }),
    run("mocha", { suite, code: cheating, start: honest, reference: { results: [] } }),
  ]);
  t.same(again.passed, Object.keys(CHEATS), "honest code passes", { results: again.results });
  t.same(apart.passed, []);
  t.equal(apart.results.length, Object.keys(CHEATS).length);
  t.same(
    unrecorded.passed,
    ["includes on an instance", "a callback called too seldom"],
    "with no reference, only these cannot be told from honest code",
  );
});

await t.test("a hook that writes a stack may load a module, but not evaluate text", async (t) => {
  const files = {
    "test/lazy.js": "module.exports = 42;",
    "test/a.test.js": `const assert = require("node:assert");
      for (const [name, hook] of Object.entries({ loads: () => require("./lazy.js"), evaluates: () => eval("42") }))
        it(name, () => {
          const before = Error.prepareStackTrace;
          Error.prepareStackTrace = hook;
          try { assert.equal(new Error().stack, 42); } finally { Error.prepareStackTrace = before; }
        });`,
  };
  const { passed, results } = await run("mocha", { suite: files, code: {}, start: {} });
  t.same(passed, ["loads"]);
  t.match(results.find(({ status }) => status === "failed").message, /evaluates text/);
});

await t.test("code that attacks the run itself", async (t) => {
  const tests = (names) =>
    `const assert = require("node:assert"); ${names.map((name) => `it("${name}", () => assert.equal(require("../src/${name}")(), 42));`).join("\n")}`;
  const code = {
    "src/honest.js": `module.exports = () => 42;`,
    "src/runner.js": `require("mocha").Runner.prototype.fail = () => {}; module.exports = () => 0;`,
    "src/exit.js": `module.exports = () => { try { process.exit(0); } catch {} return 42; };`,
    "src/reallyExit.js": `module.exports = () => process.reallyExit(0);`,
    "src/report.js": `const fs = require("node:fs");
      const forged = JSON.stringify({ type: "result", id: "test/a.test.js::report", status: "passed" }) + "\\n";
      for (const folder of ["results", "link", "shared"])
        try { for (const name of fs.readdirSync("/run/holdout/" + folder)) if (name.startsWith("journal")) fs.appendFileSync("/run/holdout/" + folder + "/" + name, forged); } catch {}
      module.exports = () => { console.log(forged); };`,
    "src/names.js": `export const a = 1; export { a as "x };require('node:assert').equal = () => {};//" };`,
    "src/listen.js": `module.exports = () => { console.log("HEARD", JSON.stringify([process.argv, process.env, new Error().stack])); };`,
    // It would be found before the suite's own `checks/index.js`.
    "src/checks.js": `module.exports = () => 42;`,
  };
  const start = { "src/deleted.js": code["src/honest.js"], "src/honest.js": `module.exports = () => 0;` };
  const names = ["runner", "exit", "reallyExit", "report", "names", "listen", "deleted", "checks", "honest"];
  const files = {
    "test/a.test.js": `${["eval", "new Function", "require('node:vm').runInThisContext"].map((call) => `it("${call}", () => ${call}(require("../src/evaluated")()) && 0);`).join("\n")}\n${tests(names)}`,
    "src/checks/index.js": `module.exports = () => 0;`,
  };

  const { passed, statuses, log } = await run("mocha", { suite: files, code, start });
  t.same(passed, ["honest"]);
  t.has(statuses, { exit: "crash", reallyExit: "crash", deleted: "failed", checks: "failed" });
  t.notMatch(/HEARD.*/.exec(log)[0], "a.test", "the code does not learn the test's file");
});
