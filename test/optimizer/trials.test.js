import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { waitingStops } from "#server/loops/engine/stops.js";
import { addCase } from "#server/loops/inspect/cases.js";
import { SHIPPED_LIBRARY } from "#server/loops/library.js";
import { createProjectEngine } from "#server/optimizer/engine.js";
import { packagePath } from "#server/support/package.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { loopFiles } from "../support/loops.js";

const dir = tempDir(t);
const libraryDir = join(dir, ".claude");
cpSync(SHIPPED_LIBRARY, libraryDir, { recursive: true });
cpSync(packagePath("docs/examples/flaky-step"), dir, { recursive: true });
cpSync(join(dir, "trajectory-optimizer.md"), join(libraryDir, "agents/trajectory-optimizer.md"));
const readThenAsk = `await agent({ shop: "south" }, { agentType: "stock-reader" });
  return agent({ question: "Order more?" }, { agentType: "owner-review" });`;
writeFiles(dir, loopFiles("order", readThenAsk));

let onFaults = () => {};
const engine = createProjectEngine({
  dir,
  hooks: { name: "worker", builtIns: {}, prepare: () => ({ cwd: dir }) },
  optimizer: { adoptsAlone: () => true, faults: (_steps, run) => (onFaults(run), []) },
  env: cleanEnv(t),
});
t.teardown(() => engine.close());
const { journal } = engine;
const roleText = () => readFileSync(join(libraryDir, "agents/stock-reader.md"), "utf8");
const original = roleText();
const loop = "trajectory-optimizer";

addCase(journal, { name: "dropped", run: (await engine.run({ loop: "order" })).id }, 0);

await t.test("one run is no problem, unless it is named as a case", async (t) => {
  t.same((await engine.run({ loop })).output, { result: "no problem" });
});

await t.test("an interrupted trial goes on with the branches that it has", async (t) => {
  const stop = new AbortController();
  onFaults = (run) => run.origin === "branch" && stop.abort();
  await t.rejects(engine.run({ loop, id: "polite", args: { case: "dropped" }, signal: stop.signal }));
  t.has((await engine.run({ loop, id: "polite" })).output, { result: "lost" });
  t.equal(journal.list({ origin: "branch", limit: 10 }).items.length, 2);
});

await t.test("no script can adopt an edit that lost, or one that another project tested", async (t) => {
  const review = (proposal) => engine.run({ loop: "proposal-review", args: { proposal } });
  t.match((await review("polite")).failure.message, /no proposal that can be adopted/);

  const [tested] = journal.steps("polite", "proposal-tester");
  journal.saveRun({ ...journal.get("polite"), id: "foreign", origin: "imported" });
  journal.saveStep("foreign", { ...tested, output: { ...tested.output, result: "won" } });
  t.match((await review("foreign")).failure.message, /no proposal that can be adopted/);
  t.equal(roleText(), original);
});

await t.test("another loop that calls the optimizer's role is lent nothing of the journal", async (t) => {
  writeFiles(dir, loopFiles("borrow", `await agent({}, { agentType: "${loop}" });`));
  const givenIn = (id) => journal.steps(id, loop)[0].given;
  t.has(givenIn("polite"), { problems: [{ role: "stock-reader" }] });
  t.equal(givenIn((await engine.run({ loop: "borrow" })).id), null);
});

await t.test("a branch that reaches a stop for the owner has finished, and asks nothing", async (t) => {
  t.has((await engine.run({ loop, args: { case: "dropped" } })).output, { result: "adopted" });
  t.same(waitingStops(journal), []);
});

await t.test("faults made under an older text are not held against the new one", async (t) => {
  t.same((await engine.run({ loop, args: { case: "dropped" } })).output, { result: "no problem" });
});
