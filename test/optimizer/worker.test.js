import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { parse, stringify } from "yaml";
import { workerOptimizer } from "#clients/worker/optimizer.js";
import { openWorker } from "#clients/worker/worker.js";
import { writeFiles } from "../support/files.js";
import { git, gitRepo } from "../support/git.js";
import { loopFiles } from "../support/loops.js";
import { startModel } from "../support/model.js";
import { startServer } from "../support/server.js";
import { makeWorker, READY } from "../support/worker.js";
import { isEdited, proposing, RULE } from "./support.js";

t.setTimeout(300_000);

const ROLE = ".claude/agents/implementer.md";
const STUCK = { output: { ready: false, summary: "It does not compile." } };
const BUILD = loopFiles(
  "build",
  `await agent({}, { agentType: "round-opener" }); return agent({}, { agentType: "implementer" });`,
  { side: "worker" },
);

const model = await startModel(t, {});
const dir = gitRepo(t, { "notes.txt": "Committed.\n", ...BUILD });
const worker = await makeWorker(t, await startServer(t), model, {
  dir,
  sheet: { loop: "build", optimizer_usd: 5 },
});
writeFiles(dir, { "notes.txt": "Staged.\n" });
git(dir, "add", "notes.txt");
const head = git(dir, "rev-parse", "HEAD");
const roleText = () => readFileSync(join(dir, ROLE), "utf8");

async function twoRounds(t, roles) {
  Object.assign(model.roles, roles);
  const { exitCode, stderr } = await worker.run("--rounds", "2");
  t.equal(exitCode, 0, { stderr });
  return stderr;
}

await t.test("a failure of the optimizer changes no round", async (t) => {
  const said = await twoRounds(t, { implementer: STUCK, "trajectory-optimizer": { status: 401 } });
  t.match(said, /round-002[^]*trajectory-optimizer-\w+ +Claude Code is not signed in/);
});

await t.test("an edit that wins on one run of two is not adopted", async (t) => {
  const underEdit = [READY, STUCK];
  const said = await twoRounds(t, {
    implementer: (request) => (isEdited(request) ? underEdit.shift() : STUCK),
    "trajectory-optimizer": proposing("unfinished"),
  });
  t.match(said, /"result":"lost"/);
  t.same(underEdit, []);
  t.notMatch(roleText(), RULE);
  t.equal(git(dir, "rev-parse", "HEAD"), head);
});

await t.test("one that wins on both is committed alone, with its evidence", async (t) => {
  const said = await twoRounds(t, { implementer: (request) => (isEdited(request) ? READY : STUCK) });
  t.match(said, /"result":"adopted"/);
  t.match(roleText(), RULE);
  t.equal(git(dir, "diff", "--name-only", head, "HEAD"), ROLE);
  t.equal(git(dir, "diff", "--numstat", "HEAD~1", "HEAD"), `1\t1\t${ROLE}`, "so it can be reverted");
  t.match(
    git(dir, "log", "-1", "--format=%B"),
    /^Revise implementer[^]*round-006.*: won[^]*round-005.*: won/,
  );
  t.equal(git(dir, "status", "--porcelain", "--untracked-files=no"), "M  notes.txt");
});

await t.test("without optimizer_usd, a recurring problem is named and nothing is spent on it", async (t) => {
  const sheet = readFileSync(join(dir, "holdout.yaml"), "utf8");
  writeFiles(dir, { "holdout.yaml": stringify({ ...parse(sheet), optimizer_usd: undefined }) });
  model.requests.length = 0;
  const said = await twoRounds(t, { implementer: STUCK });
  t.match(said, /implementer has made the fault "unfinished" in 2 recent runs.* set optimizer_usd/);
  t.same(
    model.requests.map(({ role }) => role),
    ["implementer", "implementer"],
  );
});

await t.test("the owner's unfinished edit and secrets stay out of commits", async (t) => {
  const host = workerOptimizer(await openWorker(dir, model.env));
  const change = () => ({ path: "agents/implementer.md", before: roleText(), after: "Edited." });
  t.ok(await host.adoptsAlone(change()));
  writeFiles(dir, { [ROLE]: `${roleText()}- A line of the owner's.\n` });
  t.notOk(await host.adoptsAlone(change()));
  await host.commit(change(), "Approved by the owner");
  t.match(git(dir, "log", "-1", "--format=%s"), /^Revise/);
  t.match(host.objection(`Sign in with ${model.env.ANTHROPIC_API_KEY}.`), /secret/);
});

await t.test("what came of an idea and a build is traced to its author", async (t) => {
  const idea = (title) => ({ title });
  const steps = [
    ["blank-ideator", idea("Old")],
    ["informed-ideator", idea("Bold")],
    [
      "idea-assessor",
      { dropped: [{ slot: 1, reason: "Tried before." }] },
      { ideas: [{ slot: 1, title: "Old" }] },
    ],
    ["worker-memory", { idea: idea("Bold") }],
    ["implementer", READY.output],
    ["submitter", { fault: "No compiler.", submission: {} }],
    ["worker-memory", { result: "set aside" }],
  ].map(([role, output, input], at) => ({ role, output, input, key: `${at}`, started_tick: at }));
  const host = workerOptimizer(await openWorker(dir, model.env));
  const found = (steps) => host.faults(steps).map(({ role, kind }) => `${role} ${kind}`);
  t.same(found(steps), [
    "implementer dry_run_failed",
    "blank-ideator idea_dropped",
    "informed-ideator idea_failed",
    "idea-assessor idea_failed",
  ]);
  const barred = (step) => (/submitter|memory/.test(step.role) ? { ...step, performer: "barred" } : step);
  t.same(found(steps.map(barred)), ["blank-ideator idea_dropped"], "a branch only repeats the rest");
});
