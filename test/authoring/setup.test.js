import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shell-quote";
import t from "tap";
import { parse } from "yaml";
import { HOLDOUT, printed } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { loopFiles } from "../support/loops.js";
import { startServer } from "../support/server.js";
import { drafting, inOrder, ownerOf, startClaude } from "./support.js";

const model = await startClaude(t);
const HIDDEN = "the heron waits at quarter past nine";
const FILES = { "tests.jsonl": jsonLines([{ q: HIDDEN, expected: HIDDEN.toUpperCase() }]) };
const TASK = "Write the input in capitals.\n";
const FIELDS = { "benchmark.tests": "tests.jsonl", "benchmark.fields.input": "q" };

const planning = (plan) => ({
  output: { summary: "A plan.", questions: [], new_loop: null, task: TASK, fields: FIELDS, ...plan },
});

await t.test(
  "a validator is set up from a sentence, and no test reaches the planner or the task",
  async (t) => {
    const { dir, holdout, answer, read } = ownerOf(t, tempDir(t, FILES), model.env);
    model.roles["setup-planner"] = inOrder(
      planning({ fields: { "benchmark.tests": "tests.jsonl" } }),
      planning({ fields: { ...FIELDS, assets: ["tests.jsonl"] } }),
      planning({ task: `${TASK}For example: ${HIDDEN}\n` }),
      planning({ fields: { ...FIELDS, budget: 99 } }),
    );
    const unreadable = await holdout("init", "--from", "A benchmark of capitals.", "--budget", "5");
    t.match(unreadable.stops[0].document, 'no field "input". Found: "q"');
    const sheet = await answer(unreadable, "revise", "The input is q.");
    const defects = model.requests.map(({ input }) => input.defects);
    t.same(defects.slice(0, 2), [[], []]);
    t.match(defects.slice(2), [[/assets is for the owner/], [/quote a hidden test: 2/]]);
    t.notMatch(JSON.stringify(model.requests.slice(0, 3).map(({ body }) => body)), /heron|Found:/);
    t.same(model.requests[0].tools, ["StructuredOutput"]);
    t.match(sheet.stops[0].document, /\+budget: 5\n[^]*\+Write the input in capitals/);
    t.notOk(existsSync(join(dir, "task.md")));

    await answer(sheet, "approve");
    t.equal(read("task.md"), TASK);
    t.match(await holdout("init"), { exitCode: 0, tests: 1 });
    t.match(await holdout("init", "--from", "Again."), { exitCode: 2, stderr: /already set up/ });
  },
);

await t.test("at a terminal it is a conversation, which ends with the tokens", async (t) => {
  const dir = tempDir(t, FILES);
  model.roles["setup-planner"] = inOrder(planning({ questions: ["Which letters?"] }), planning());
  const command = quote([...HOLDOUT, "init", dir, "--from", "Capitals."]);
  const child = spawn("script", ["-qec", command, "/dev/null"], { env: model.env });
  t.teardown(() => child.kill());
  const terminal = { child, result: once(child, "close") };
  for (const [prompt, typed] of [
    [/Which letters[^]*or cancel\?/, "revise"],
    [/What should change/, "All of them."],
    [/with this sheet[^]*or cancel\?/, "approve"],
  ]) {
    await printed(terminal, prompt);
    child.stdin.write(`${typed}\n`);
  }
  await printed(terminal, /Froze 1 hidden test[^]*holdout_worker_/);
  t.match(model.requests.at(-1).input.conversation, [{ notes: "All of them." }]);
  t.same(await terminal.result, [0, null]);
});

await t.test("a worker gets a loop built for it, and keeps the validator's task", async (t) => {
  const server = await startServer(t);
  const env = { ...model.env, HOLDOUT_URL: server.url, HOLDOUT_TOKEN: server.worker.token };
  const { holdout, answer, read } = ownerOf(t, tempDir(t), env);
  await holdout("worker", "init");
  model.roles["loop-drafter"] = drafting(loopFiles("quick", "return {};", { side: "worker" }));
  model.roles["setup-planner"] = inOrder(
    planning({ new_loop: "A quick round." }),
    planning({ task: "Another task.", fields: { loop: "quick", "limits.cost_usd": 3 } }),
  );
  const sheet = await answer(await holdout("init", "--from", "Spend little."), "approve");
  t.match(await answer(sheet, "approve"), { exitCode: 0, status: "done" });
  t.has(parse(read("holdout.yaml")), { loop: "quick", limits: { cost_usd: 3, hours: 24 } });
  t.equal(read("task.md"), TASK);
  t.match(await holdout("library", "contribute", "."), { failure: { message: /finished submission/ } });
});
