import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { saveBranches } from "#server/loops/inspect/branch.js";
import { addCase } from "#server/loops/inspect/cases.js";
import { recordingOf } from "#server/loops/inspect/recording.js";
import { replay } from "#server/loops/inspect/replay.js";
import { cli } from "../support/cli.js";
import { loopFiles, startEngine } from "../support/loops.js";

const body = `await agent({}, { agentType: "note" });
if (args.ask) await agent({ question: "Go on?" }, { agentType: "owner-review" });
if (args.fail) throw new Error("No.");`;

await t.test("pruning frees old runs, and keeps what is still read", async (t) => {
  let now = Date.parse("2020-01-01");
  const { engine, dir, open } = startEngine(t, {
    files: loopFiles("main", body),
    roles: { note: () => ({}) },
    clock: () => now,
  });
  async function run(id, request) {
    await engine.run({ loop: "main", id, ...request });
    engine.journal.addTranscript(id, "1", randomBytes(100_000).toString("hex"));
  }
  const branch = (id) => saveBranches(engine, { id, step: "1", variants: [{ label: "same" }] })[0].id;

  await run("plain", { task: "A task that only this run had." });
  await run(branch("plain"));
  await run("review", { subject: "s001" });
  await run("paid");
  const paid = engine.journal.get("paid");
  engine.journal.saveRun({ ...paid, usage: { ...paid.usage, cost_usd: 1 } });
  await run("waiting", { args: { ask: true } });
  await run("case", { args: { fail: true } });
  addCase(engine.journal, { name: "kept", run: "case" }, now);
  await run("parent");
  now = Date.now();
  const recent = branch("parent");
  await run(recent);
  await engine.close();

  const size = () => statSync(join(dir, ".holdout/runs.db")).size;
  const before = size();
  const prune = async (...flags) =>
    (await cli(t, ["run", "prune", "--older-than-days", "30", "--json", ...flags], { cwd: dir })).json();
  t.same(await prune("--dry-run"), { deleted: 2, trimmed: 3 });
  t.equal(size(), before);
  t.same(await prune(), { deleted: 2, trimmed: 3 });
  t.ok(size() < before - 400_000, "the file shrinks");

  const { journal } = open();
  const left = journal.list({ limit: 100 }).items.map(({ id }) => [id, journal.transcript(id, "1") !== ""]);
  t.same(Object.fromEntries(left), {
    review: false,
    paid: false,
    parent: false,
    waiting: true,
    case: true,
    [recent]: true,
  });
  t.equal((await replay(recordingOf(journal, "review"))).status, "match");
  t.equal(journal.db.prepare("SELECT count(*) FROM snapshots WHERE text LIKE 'A task%'").pluck().get(), 0);
});
