import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import t from "tap";
import { openStops } from "#server/loops/engine/stops.js";
import { RunError } from "#server/loops/failure.js";
import { Refusal } from "#server/support/refusal.js";
import { writeFiles } from "../support/files.js";
import { gate, loopFiles, roleFile, startEngine } from "../support/loops.js";

const echo = (input) => ({ input });
const ECHO = `const echo = async (input) => (await agent(input, { agentType: "echo" })).input;\n`;
const runScript = (t, body, options) =>
  startEngine(t, { files: loopFiles("main", ECHO + body), roles: { echo }, ...options }).engine.run({
    loop: "main",
  });

await t.test(
  "a script gets its arguments, parameters and child loops, and every call is journalled",
  async (t) => {
    const parameters = [{ name: "count", type: "integer", default: 2, max: 5 }];
    const { engine, dir } = startEngine(t, {
      roles: { echo },
      files: {
        ...loopFiles(
          "main",
          `${ECHO}phase("One"); log("hello");
        return [await echo(JSON.stringify({ who: args.who })), await workflow("child", { params: { count: 4 } }), await echo(args.params.count)];`,
          { parameters },
        ),
        ...loopFiles("child", `${ECHO}return echo(args.params.count);`, { parameters }),
      },
    });
    const events = [];
    const run = await engine.run({
      loop: "main",
      args: { who: "me" },
      onEvent: (event) => events.push(event.text ?? event.type),
    });

    t.has(run, { status: "done", output: [{ who: "me" }, 4, 2] });
    t.same(engine.journal.get(run.id), run);
    t.same(
      engine.journal.steps(run.id).map(({ key, loop, phase }) => [key, loop, phase]),
      [
        ["1", "main", "One"],
        ["2.1", "child", "One"],
        ["3", "main", "One"],
      ],
    );
    t.same(events.slice(0, 4), ["One", "hello", "step_started", "step_ended"]);
    t.same(readdirSync(join(dir, ".holdout/locks")), [], "a finished run leaves no lock");
    t.equal(readFileSync(join(dir, ".holdout/.gitignore"), "utf8"), "*\n", "and git leaves the journal out");

    await t.rejects(engine.run({ loop: "main", params: { count: 6 } }), {
      code: "bad_input",
      message: /count/,
    });
    await t.rejects(engine.run({ loop: "main", params: { cuont: 1 } }), { message: /Did you mean "count"/ });
    await t.rejects(engine.run({ loop: "mian" }), { code: "not_found", hint: /Did you mean "main"/ });
    await t.rejects(engine.run({ loop: "main", id: "../x" }), { code: "bad_input" });
    await t.rejects(engine.run({ loop: "child", id: run.id }), { code: "already_exists" });
    t.equal(engine.journal.list({ limit: 10 }).items.length, 1, "a refused run is not recorded");
  },
);

await t.test(
  "keys do not depend on the order in which calls finish, and a resumed script sees the same order",
  async (t) => {
    const body = `${ECHO}const order = [];
    const visit = async (name) => { await null; order.push(await echo(name)); return name + "+"; };
    await parallel([async () => { await visit("a"); await parallel([() => visit("b"), () => visit("c")]); await visit("d"); },
      () => pipeline(["e", "f"], visit, visit)]);
    await echo(order);
    await agent({ question: "Go on?" }, { agentType: "owner-review" });`;
    let delays;
    const slowEcho = async (input) => {
      for (let left = delays.pop() ?? 0; left > 0; left--) await new Promise(setImmediate);
      return { input };
    };
    const { engine } = startEngine(t, { files: loopFiles("main", body), roles: { echo: slowEcho } });
    const keys = {
      a: "1.1.1",
      b: "1.1.2.1.1",
      c: "1.1.2.2.1",
      d: "1.1.3",
      e: "1.2.1.1.1",
      "e+": "1.2.1.1.2",
      f: "1.2.1.2.1",
      "f+": "1.2.1.2.2",
    };
    const orders = new Set();

    for (delays of fc.sample(fc.array(fc.nat(8), { minLength: 8, maxLength: 8 }), { seed: 1, numRuns: 12 })) {
      const { id } = await engine.run({ loop: "main" });
      const steps = engine.journal.steps(id, "echo");
      orders.add(String(steps.pop().input));
      t.same(Object.fromEntries(steps.map((step) => [step.input, step.key])), keys);
      t.has(await engine.run({ loop: "main", id }), { status: "waiting", failure: null });
    }
    t.ok(orders.size > 3, "the calls did finish in different orders");
  },
);

await t.test(
  "an interrupted run goes on from its snapshot, repeats no finished step, and has one driver",
  async (t) => {
    const calls = [];
    const reached = gate();
    async function hold(input, { signal, task }) {
      calls.push(input);
      if (calls.length === 2)
        await Promise.all([reached.open(), once(signal, "abort")]).then(() => signal.throwIfAborted());
      return { input: `${input} ${task}` };
    }
    const { engine, dir, open } = startEngine(t, {
      files: loopFiles("main", `${ECHO}return [await echo("one"), await echo("two")];`),
      roles: { echo: hold },
    });
    const stopping = new AbortController();
    const first = engine.run({ loop: "main", id: "r1", task: "old", signal: stopping.signal });
    await reached.opened;
    await t.rejects(engine.run({ loop: "main", id: "r1" }), { code: "busy" });
    await t.rejects(open().run({ loop: "main", id: "r1" }), { code: "busy" });
    stopping.abort(new Error("shutting down"));
    await t.rejects(first, { message: "shutting down" });

    writeFiles(dir, loopFiles("main", "return 'edited';"));
    t.same((await open().run({ loop: "main", id: "r1", task: "new" })).output, ["one old", "two old"]);
    t.same((await engine.run({ loop: "main", id: "r1" })).output, ["one old", "two old"]);
    t.same(calls, ["one", "two", "two"]);
  },
);

await t.test("no script can swallow a role's failure", async (t) => {
  const body = `try { await parallel([() => echo(1)]); } catch {} return "swallowed";`;
  const failing = (error, side) => runScript(t, body, { side, roles: { echo: () => Promise.reject(error) } });
  const derailed = new RunError("no_output", "Nothing came.");
  const blocked = new Refusal("benchmark_changed", "Blocked.", "Verify.");

  t.has(await failing(derailed), {
    status: "failed",
    output: null,
    failure: { kind: "no_output", derailed: true, step: "1.1.1", role: "echo" },
  });
  t.has((await failing(new Error("disk"))).failure, { kind: "fault", derailed: false });
  t.has((await failing(blocked)).failure, { kind: "refused", message: "Blocked. Verify." });
  await t.rejects(failing(blocked, { postpones: (error) => error === blocked }), blocked);
  t.equal(
    (await failing(derailed, { tolerates: () => true })).output,
    "swallowed",
    "only the side can allow it",
  );
});

await t.test("a failure stops the steps beside it, and stands until it is retried", async (t) => {
  let broken = true;
  const flaky = async (input, { signal }) => {
    if (broken && input === "slow") await once(signal, "abort");
    if (broken) throw new Error("flaky");
    return { input };
  };
  const files = loopFiles("main", `${ECHO}return parallel([() => echo("slow"), () => echo("quick")]);`);
  const { engine } = startEngine(t, { files, roles: { echo: flaky } });
  const { id } = await engine.run({ loop: "main" });
  t.same(
    engine.journal.steps(id).map((step) => step.status),
    ["interrupted", "failed"],
  );

  broken = false;
  t.equal((await engine.run({ loop: "main", id })).status, "failed");
  t.has(await engine.run({ loop: "main", id, retry: true }), { status: "done", output: ["slow", "quick"] });
});

await t.test("a script reaches nothing outside, and is stopped when it runs away", async (t) => {
  const cases = {
    "while (true) {}": /spins/,
    "while (true) await null;": /spins/,
    "for (;;) try { for (;;) {} } catch {}": /spins/,
    "for (;;) await parallel([]);": /spins/,
    "/(a+)+$/.test('a'.repeat(60) + '!');": /spins/,
    "const down = () => down() + 1; down();": /stack/,
    "JSON.parse('['.repeat(1e6));": /stack/,

    "const all = []; while (all.length < 30) all.push(new Uint8Array(1e7));": /memory/,
    "for (;;) echo(1);": /over 10000 calls/,
    "try { Date.now(); } catch {}": /clock/,
    "new (new Date(0).constructor)();": /clock/,
    "Math.random();": /randomness/,
    "await import('node:fs');": /node:fs/,
    "await new Promise(() => {});": /never comes/,
    "\nnull.field;": /TypeError.*line 4/,
    "await agent({});": /agentType/,
    "await agent({}, { agentType: 'constructor' });": /no role "constructor"/,
    "await workflow('main');": /one level deep/,
  };
  const { engine, dir } = startEngine(t, { files: {} });
  for (const [body, message] of Object.entries(cases)) {
    writeFiles(dir, loopFiles("main", ECHO + body));
    t.match((await engine.run({ loop: "main" })).failure, { kind: "script_error", message }, body);
  }
  const { output } = await runScript(
    t,
    "return [typeof process, typeof require, typeof fetch, typeof setTimeout];",
  );
  t.same(new Set(output), new Set(["undefined"]));
});

await t.test("a side's built-in role beats the file, and sees the journal's own record", async (t) => {
  const { engine } = startEngine(t, {
    files: {
      ...loopFiles("main", `${ECHO}await echo("true"); return agent("forged", { agentType: "audit" });`),
      ...roleFile("audit", { saw: { type: "string" } }),
      ...loopFiles("misfit", `await agent({}, { agentType: "count" });`),
      ...roleFile("count", { count: { type: "integer" } }),
      ...loopFiles("theirs", "", { side: "worker" }),
    },
    roles: {
      echo,
      audit: (_input, { steps }) => ({ saw: steps("echo")[0].output.input }),
      count: () => ({ count: "1" }),
    },
  });
  t.same((await engine.run({ loop: "main" })).output, { saw: "true" });
  t.match((await engine.run({ loop: "misfit" })).failure, {
    kind: "fault",
    message: /count must be integer/,
  });
  await t.rejects(engine.run({ loop: "theirs" }), { code: "wrong_state" });
});

await t.test("the owner's answer holds only for what was shown", async (t) => {
  let document = "first draft";
  const answered = [];
  const { engine } = startEngine(t, {
    files: loopFiles("main", `return agent({}, { agentType: "install" });`),
    roles: {
      install: (_input, { askOwner }) => ({ ...askOwner({ question: "Install?", document }), document }),
    },
    side: { onAnswer: (run) => answered.push(run.subject) },
  });
  const request = { loop: "main", id: "r1", subject: "s001" };
  const approve = { decision: "approve", notes: "" };
  const [first] = openStops(engine.journal, await engine.run(request));
  t.throws(() => engine.answer("r1", "0".repeat(12), approve), { code: "digest_mismatch" });
  t.throws(() => engine.answer("r1", "", approve), { code: "digest_mismatch" });
  engine.answer("r1", first.digest.slice(0, 12), approve);
  t.same(answered, ["s001"]);

  document = "second draft";
  const [second] = openStops(engine.journal, await engine.run(request));
  t.equal(second.document, "second draft", "the approval of the first did not install the second");
  t.throws(() => engine.answer("r1", first.digest, approve), { code: "digest_mismatch" });
  engine.answer("r1", second.digest, approve);
  t.has((await engine.run(request)).output, { decision: "approve", document: "second draft" });
  t.throws(() => engine.answer("r1", second.digest, approve), { code: "wrong_state" });
});

await t.test("an answer given while other steps are at work is not lost", async (t) => {
  const body = `return parallel([() => agent({ question: "Go?" }, { agentType: "owner-review" }), () => agent({}, { agentType: "slow" })]);`;
  const asked = gate();
  const { engine } = startEngine(t, { files: loopFiles("main", body), roles: { slow: () => asked.opened } });
  function onEvent({ step, run }) {
    if (step?.status !== "waiting") return;
    engine.answer(run.id, openStops(engine.journal, run)[0].digest, { decision: "approve", notes: "" });
    asked.open({});
  }
  const finished = await engine.run({ loop: "main", onEvent });
  t.has(finished, { status: "done", output: [{ decision: "approve" }] });
  t.same(finished.output[1], {});
});

await t.test("a script that fans out has eight roles at work at a time", async (t) => {
  const body = `return pipeline([...Array(20).keys()], (item) => agent(item, { agentType: "shell" }));`;
  let [atWork, most] = [0, 0];
  const prepare = () => ((most = Math.max(most, ++atWork)), { release: () => atWork-- });
  const { engine } = startEngine(t, {
    files: { ...loopFiles("main", body), ...roleFile("shell", {}, { command: ["/bin/echo", "{}"] }) },
    side: { name: "worker", prepare },
  });
  t.same((await engine.run({ loop: "main" })).output, Array(20).fill({}));
  t.equal(most, 8);
});

await t.test("a validator runs no command that a role file names", async (t) => {
  const files = {
    ...loopFiles("main", `return agent({}, { agentType: "shell" });`),
    ...roleFile("shell", {}, { command: ["echo", "{}"] }),
  };
  const runOn = (name) =>
    startEngine(t, { files, side: { name }, env: { PATH: "/usr/bin:/bin" } }).engine.run({ loop: "main" });
  t.match((await runOn("validator")).failure, { message: /no validator runs/ });
  t.has(await runOn("worker"), { status: "done" });
});
