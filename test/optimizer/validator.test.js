import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { FLAWED, MARKER, projectWith, proposal, TESTS } from "../review/fixture.js";
import { gate, loopFiles } from "../support/loops.js";
import { FINDING, startReviewedServer, writing } from "../support/reviewers.js";
import { until } from "../support/wait.js";
import { isEdited, proposing, RULE } from "./support.js";

t.setTimeout(300_000);

/** As few calls of a model as will do, so that the branches are quick. */
const SHORT = loopFiles(
  "short",
  `const call = (agentType, input = {}) => agent(input, { agentType });
  await call("installer");
  await call("measurer");
  if ((await call("test-extender")).tests.length > 0) {
    for (const ids of (await call("test-stager")).batches) await call("test-confirmer", { ids });
    await call("test-admitter");
  }
  await call("verdict-writer");
  await call("leak-scanner");
  return call("publisher");`,
  { side: "validator" },
);
const project = projectWith({ loop: "short", optimizer_usd: 5 });
const server = await startReviewedServer(t, { ...project, files: { ...project.files, ...SHORT } });
const { owner, cast, review, requestsOf } = server;
const { engine } = server.app;

const ROLE_FILE = join(server.dir, ".claude/agents/verdict-writer.md");
const roleText = () => readFileSync(ROLE_FILE, "utf8");
const original = roleText();
const leaky = (request) =>
  writing(isEdited(request) ? "Late letters stay small." : `It fails ${TESTS[4].input}`);

const optimizerRuns = () => engine.journal.list({ loop: "trajectory-optimizer", limit: 100 }).items;
const ended = (count) =>
  until(
    () =>
      optimizerRuns().length === count &&
      optimizerRuns()[0].ended_at &&
      engine.journal.get(optimizerRuns()[0].id),
  );
const stops = async () => (await owner.get("/v1/admin/stops")).body.stops;
async function answer({ run, digest }, decision) {
  const { status } = await owner.post(`/v1/admin/runs/${run}/answer`, { digest, decision });
  await engine.driving(run);
  return { status, run: engine.journal.get(run) };
}

await t.test("a leak in two reviews brings a proposal, which holds no review up", async (t) => {
  const reading = gate();
  const held = gate();
  const read = (part) => (request) => {
    const [{ run, step }] = request.input.problems[0].sightings;
    return { tool: "read_step", input: { run, step, part } };
  };
  cast({
    "verdict-writer": leaky,
    "trajectory-optimizer": [
      read("transcript"),
      (request) => (reading.open(), held.opened.then(() => proposing("leak")(request))),
    ],
  });
  await review(FLAWED);
  await review(FLAWED);
  await reading.opened;
  t.has(await review(FLAWED), { status: "tested" }, "published while the optimizer is at work");
  held.open();

  const { output } = await ended(1);
  t.has(output, { result: "won", role: "verdict-writer" });
  const { input, results, tools } = requestsOf("trajectory-optimizer").at(-1);
  t.match(input.problems, [{ role: "verdict-writer", kind: "leak", sightings: { length: 2 } }]);
  t.match(input.roles, [{ role: "test-extender" }, { evaluation: /first draft passes the leak gate/ }]);
  t.match(results[0].text, MARKER);
  t.same(
    tools.filter((name) => !/^mcp__holdout__(list|read)_/.test(name)),
    ["StructuredOutput"],
  );
  t.equal((await server.worker.get("/v1/submissions")).body.service.counted, 3, "branches publish nothing");
  t.equal(roleText(), original, "and it waits for the owner");
});

await t.test("an edit that quotes a hidden test is refused before any role is shown it", async (t) => {
  cast({
    "verdict-writer": leaky,
    "trajectory-optimizer": proposing("leak", `Never write ${TESTS[4].input}.`),
  });
  await review(FLAWED);
  t.match((await ended(2)).output, { result: "refused", why: /quotes a hidden test/ });
  t.match(requestsOf("trajectory-optimizer")[0].input.earlier, [{ result: "won", owner: "waiting" }]);
  t.equal(requestsOf("verdict-writer").length, 1);
});

await t.test(
  "only the digest that was shown installs the edit, and only on the text it was made from",
  async (t) => {
    const [stop, ...others] = await stops();
    t.same(others, []);
    t.match(
      stop.document,
      /won\n +incumbent finished with verdict-writer: leak.*\n.*"verdict":"valid".*\n +proposal +finished with no fault/,
    );
    t.match(stop.document, RULE);
    t.has(await answer({ ...stop, digest: "0".repeat(64) }, "approve"), { run: { status: "waiting" } });

    writeFileSync(ROLE_FILE, `${original}- The owner's own line.\n`);
    const { run } = await answer(stop, "approve");
    t.match(run.failure.message, /edited meanwhile/);
    t.notMatch(roleText(), RULE);

    writeFileSync(ROLE_FILE, original);
    await engine.run({ loop: "proposal-review", args: run.args });
    t.has((await answer((await stops())[0], "approve")).run.output, { adopted: true });
    t.equal(roleText().replace(` ${RULE}`, ""), original);
    t.match(roleText(), RULE);
  },
);

await t.test("retired layers count against their author, and the cap covers the branches", async (t) => {
  const extending = (input) => ({
    output: { findings: [FINDING], method: "Varied.", tests: [proposal(input)] },
  });
  for (const [layer, input] of [
    ["inc-001", "lazy"],
    ["inc-002", "dozy"],
  ]) {
    cast({ "test-extender": extending(input) });
    await review(FLAWED);
    await owner.post(`/v1/admin/layers/${layer}/retire`, { reason: "The task does not say so." });
  }
  t.equal(optimizerRuns().length, 2, "nothing had recurred, so nothing was started");

  cast({ "trajectory-optimizer": (request) => ({ ...proposing("layer_retired")(request), tokens: 1000 }) });
  const { output, usage } = await engine.run({
    loop: "trajectory-optimizer",
    params: { max_cost_usd: 0.025 },
  });
  t.match(requestsOf("trajectory-optimizer")[0].input.problems, [
    { role: "test-extender", sightings: [{ detail: /inc-002: The task does not say so/ }] },
    { role: "test-confirmer" },
  ]);
  t.has(output, { result: "unproven" }, { usage });
  t.ok(requestsOf("test-extender").length < 4, "the last branches were not paid for");

  const [stop] = await stops();
  t.match(stop, { question: /did not show that it helps/, document: /proposal +cut short/ });
  t.has((await answer(stop, "cancel")).run.output, { adopted: false });
  t.notMatch(readFileSync(join(server.dir, ".claude/agents/test-extender.md"), "utf8"), RULE);
});
