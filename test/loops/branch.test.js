import t from "tap";
import { openStops } from "#server/loops/engine/stops.js";
import { comparisonOf, saveBranches } from "#server/loops/inspect/branch.js";
import { addCase, failuresByDay } from "#server/loops/inspect/cases.js";
import { recordingOf } from "#server/loops/inspect/recording.js";
import { replay } from "#server/loops/inspect/replay.js";
import { DAY_MS } from "#server/support/clock.js";
import { loopFiles, roleFile, startEngine } from "../support/loops.js";
import { startModel } from "../support/model.js";

async function branchRun(engine, request) {
  const ended = [];
  for (const { id, loop } of saveBranches(engine, request)) ended.push(await engine.run({ id, loop }));
  return ended.map((run) => comparisonOf(run, engine.journal.steps(run.id)));
}

await t.test("each variant goes on from the same state, and none has effects", async (t) => {
  const calls = [];
  const noted =
    (role) =>
    (input, { mode }) => (calls.push(`${role} ${mode}`), { input });
  const body = `const [, { input }] = await parallel([() => agent(1, { agentType: "read" }), () => agent(2, { agentType: "read" })]);
    const scaled = await agent(input * args.params.factor, { agentType: "scale" });
    await agent({ question: "Publish?" }, { agentType: "owner-review" });
    await agent(scaled.input, { agentType: "publish" });
    return scaled.input;`;
  const { engine } = startEngine(t, {
    files: loopFiles("main", body, { parameters: [{ name: "factor", type: "integer", default: 10 }] }),
    roles: { read: noted("read"), scale: noted("scale"), publish: { effects: true, run: noted("publish") } },
  });
  const request = { loop: "main", id: "r1" };
  const [{ digest }] = openStops(engine.journal, await engine.run(request));
  engine.answer("r1", digest, { decision: "approve", notes: "" });
  await engine.run(request);
  const before = recordingOf(engine.journal, "r1");
  calls.length = 0;

  const variants = [{ label: "incumbent" }, { label: "triple", params: { factor: 3 } }];
  const branches = await branchRun(engine, { id: "r1", step: "scale", variants });
  t.has(branches, [
    { label: "incumbent", status: "done", output: 20, barred: [{ role: "publish", input: 20 }] },
    { label: "triple", status: "done", output: 6, barred: [{ role: "publish", input: 6 }] },
  ]);
  t.same(calls, ["scale branch", "scale branch"]);
  t.same(recordingOf(engine.journal, "r1"), before);
  t.equal((await replay(recordingOf(engine.journal, branches[1].id))).status, "match");

  const [late] = await branchRun(engine, { id: "r1", step: "publish", variants: [variants[1]] });
  t.equal(late.output, 6, "an inherited step whose input the variant changes is done again");

  const runs = () => engine.journal.list({ limit: 100 }).items.length;
  const count = runs();
  const refused = (more, code) =>
    t.rejects(branchRun(engine, { id: "r1", step: "2", variants, ...more }), { code });
  await refused({ step: "9" }, "not_found");
  await refused({ step: undefined }, "bad_input");
  await refused({ id: late.id }, "wrong_state");
  await refused({ variants: [...variants, { label: "typo", params: { fator: 1 } }] }, "bad_input");
  await refused({ variants: [{ label: "broken", roles: { scale: "No front matter." } }] }, "bad_input");
  t.equal(runs(), count, "a refused request records no branch");
});

await t.test(
  "a changed role is compared with the incumbent by outcome, errors, turns and cost",
  async (t) => {
    const careful = ({ body }) => JSON.stringify(body.system).includes("Count first.");
    const model = await startModel(t, {
      poet: (request) =>
        careful(request)
          ? { output: { lines: 3 } }
          : request.turn
            ? { text: "No." }
            : { output: { lines: "three" } },
    });
    const role = roleFile("poet", { lines: { type: "integer" } });
    const { engine } = startEngine(t, {
      ...model,
      roles: {},
      files: { ...loopFiles("main", `return agent({}, { agentType: "poet" });`), ...role },
    });
    await engine.run({ loop: "main", id: "r1" });

    const variants = [
      { label: "incumbent" },
      { label: "careful", roles: { poet: `${Object.values(role)[0]}\nCount first.` } },
    ];
    const [incumbent, variant] = await branchRun(engine, { id: "r1", variants });
    t.has(incumbent, { status: "failed", failure: { kind: "no_output" }, errors: 2 });
    t.has(variant, { status: "done", output: { lines: 3 }, errors: 0, usage: { turns: 1 } });
    t.ok(variant.usage.cost_usd > 0 && variant.usage.cost_usd < incumbent.usage.cost_usd);
  },
);

await t.test("failures are counted by kind and day, without branches", async (t) => {
  let now = Date.parse("2030-01-01T12:00:00Z");
  const { engine } = startEngine(t, {
    files: { ...loopFiles("main", "null.field;"), ...loopFiles("fine", "") },
    clock: () => now,
  });
  await engine.run({ loop: "main" });
  now += DAY_MS;
  for (const id of ["a", "b", "c"]) await engine.run({ loop: "main", id });
  await engine.run({ loop: "fine", id: "fine" });
  await branchRun(engine, { id: "a", variants: [{ label: "again" }] });
  addCase(engine.journal, { name: "typo", run: "c", kind: "careless" }, now);

  const today = [
    { day: "2030-01-02", kind: "script_error", count: 2 },
    { day: "2030-01-02", kind: "careless", count: 1 },
  ];
  t.same(failuresByDay(engine.journal, { days: 1 }, now), today);
  t.same(failuresByDay(engine.journal, { days: 2 }, now), [
    ...today,
    { day: "2030-01-01", kind: "script_error", count: 1 },
  ]);
  t.same(failuresByDay(engine.journal, { days: 2, loop: "fine" }, now), []);
  t.throws(() => addCase(engine.journal, { name: "typo", run: "a" }, now), { code: "already_exists" });
  t.throws(() => addCase(engine.journal, { name: "other", run: "fine" }, now), { code: "wrong_state" });
});
