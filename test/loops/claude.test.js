import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { z } from "zod";
import { claudeStatus, commandFrom } from "#server/loops/index.js";
import { usageByRole } from "#server/loops/journal.js";
import { toolbox } from "#server/protocol/operation.js";
import { packagePath } from "#server/support/package.js";
import { tempDir } from "../support/files.js";
import { gate, loopFiles, roleFile, startEngine } from "../support/loops.js";
import { startModel } from "../support/model.js";
import { until } from "../support/wait.js";

const tool = (name) => ({
  name,
  summary: name,
  input: z.object({}),
  output: z.object({ from: z.string() }),
  run: () => ({ from: name }),
});
const tools = toolbox([tool("look"), tool("peek")], {});
const CALL = `return agent(args.input, { agentType: "poet" });`;
const DONE = { output: { text: "done" } };

async function startPoet(t, poet, { role, env, workplace, side, body = CALL, ...options } = {}) {
  const model = await startModel(t, { poet });
  const pidFile = join(tempDir(t), "pid");
  const project = startEngine(t, {
    files: {
      ...loopFiles("main", body),
      ...roleFile("poet", { text: { type: "string" } }, role),
    },
    side: { prepare: () => ({ toolbox: tools, ...workplace }), ...side },
    claude: ["sh", "-c", `echo $$ > ${pidFile}; exec "$@"`, "sh", ...model.claude],
    env: { ...model.env, ...env },
    ...options,
  });
  const run = (request) => project.engine.run({ loop: "main", id: "r1", ...request });
  const pid = () => Number(readFileSync(pidFile, "utf8"));
  return { ...project, model, run, pid, step: () => project.engine.journal.steps("r1")[0] };
}

await t.test("a validator's role has its listed tools and nothing of the host", async (t) => {
  const secret = join(tempDir(t, { secret: "HOST-MARKER" }), "secret");
  let environment;
  const { model, run, step, engine, pid } = await startPoet(
    t,
    [
      () => {
        environment = readFileSync(`/proc/${pid()}/environ`, "utf8");
        return { tool: "look" };
      },
      { tool: "Read", input: { file_path: secret } },
      { tool: "mcp__holdout__peek" },
      { output: { text: 7 } },
      DONE,
    ],
    {
      role: { tools: "Read, Bash, mcp__holdout__look", model: "claude-sonnet-4-6", effort: "low" },
      env: { HOLDOUT_TOKEN: "OWNER-MARKER", AWS_SECRET_ACCESS_KEY: "OWNER-MARKER" },
      workplace: { input: `/help @${secret} ` },
    },
  );
  const { output, usage } = await run({ args: { input: "SCRIPT-MARKER" } });

  t.same(output, { text: "done" });
  const last = model.requests.at(-1);
  t.same(last.tools.sort(), ["StructuredOutput", "mcp__holdout__look"]);
  t.has(last.body, { model: "claude-sonnet-4-6", output_config: { effort: "low" } });
  t.same(
    last.results.map((result) => result.isError),
    [false, true, true, true],
  );
  t.same(last.results[0].value, { from: "look" });
  t.equal(last.input, `/help @${secret} `);
  t.notMatch(JSON.stringify(model.requests), /HOST-MARKER|SCRIPT-MARKER/);
  t.notMatch(environment, "OWNER-MARKER");

  t.has(step(), { performer: "claude", input: "SCRIPT-MARKER", given: last.input, attempts: 1 });
  t.same(
    step().tool_calls.map((call) => call.name),
    ["mcp__holdout__look", "unknown", "unknown", "StructuredOutput"],
  );
  t.has(usage, { turns: 5, input_tokens: 5000, output_tokens: 500 });
  t.ok(usage.cost_usd > 0);
  t.same(usageByRole([step()]), { poet: usage });
  t.match(engine.journal.transcript("r1", "1"), /"type":"result"/);
  t.same(readdirSync(join(model.env.HOME, ".claude/projects")), [], "Claude Code's own transcript is gone");
});

await t.test("a worker's role works in the side's folder, through its wrapper", async (t) => {
  const cwd = tempDir(t);
  const { run } = await startPoet(
    t,
    [{ tool: "Bash", input: { command: "echo $WRAPPED $EXTRA > made" } }, DONE],
    {
      role: { tools: ["Bash"] },
      side: { name: "worker" },
      workplace: { cwd, env: { EXTRA: "extra" }, wrap: (argv) => ["env", "WRAPPED=wrapped", ...argv] },
    },
  );
  t.equal((await run()).status, "done");
  t.equal(readFileSync(join(cwd, "made"), "utf8"), "wrapped extra\n");
});

await t.test("a role file with only Claude Code's keys takes its schema from the script", async (t) => {
  const { run, model, step } = await startPoet(t, [{ output: { text: "done" } }, { output: { lines: 3 } }], {
    role: { output: undefined, model: "inherit", disallowedTools: "mcp__holdout__peek" },
    body: `return agent("{}", { agentType: "poet", schema: { type: "object", required: ["lines"] } });`,
  });
  t.same((await run()).output, { lines: 3 });
  t.same(model.requests[0].tools.sort(), ["StructuredOutput", "mcp__holdout__look"]);
  t.notOk("schema" in step());
});

await t.test("roles that run side by side share the cost cap", async (t) => {
  const costly = { tool: "look", tokens: 10_000 };
  const { run, model } = await startPoet(t, ({ input, turn }) => (turn < input ? costly : DONE), {
    role: { model: "claude-sonnet-4-6" },
    body: `return parallel(args.turns.map((turns) => () => agent(turns, { agentType: "poet" })));`,
  });
  const maxCostUsd = 0.9; // just under six such turns
  const greedy = await run({ args: { turns: [40, 40] }, maxCostUsd });
  t.has(greedy.failure, { kind: "cost_cap" });
  t.equal(model.requests.length, 6, "between them, not each");

  const uneven = await run({ id: "r2", args: { turns: [5, 0] }, maxCostUsd });
  t.has(uneven, { status: "done", failure: null }, "what one leaves goes to the other");
});

await t.test("a process killed mid-turn is resumed at once, but not for ever", async (t) => {
  const kill = () => (process.kill(poet.pid(), "SIGKILL"), DONE);
  const poet = await startPoet(t, async ({ turn, session }) => {
    if (poet.model.requests.length !== 2) return turn ? DONE : { tool: "look" };
    const projects = join(poet.model.env.HOME, ".claude/projects");
    const saved = () => join(projects, readdirSync(projects)[0] ?? "", `${session}.jsonl`);
    await until(
      () =>
        existsSync(projects) && existsSync(saved()) && readFileSync(saved(), "utf8").includes("tool_result"),
    );
    return kill();
  });
  t.has(await poet.run(), { status: "done" });
  t.has(poet.step(), { attempts: 2, usage: { turns: 2 } }, "the first turn was not done again");
  t.same(poet.model.requests.at(-1).tools.sort(), [
    "StructuredOutput",
    "mcp__holdout__look",
    "mcp__holdout__peek",
  ]);

  poet.model.roles.poet = kill;
  t.match((await poet.run({ id: "r2" })).failure, {
    kind: "crashed",
    derailed: false,
    message: /died 4 times/,
  });
});

await t.test("an interrupted run goes on in the same conversation", async (t) => {
  const stopping = new AbortController();
  const interrupt = () => (stopping.abort(), gate().opened);
  const { run, model, pid } = await startPoet(t, [
    { tool: "look" },
    () => (stopping.signal.aborted ? DONE : interrupt()),
  ]);
  await t.rejects(run({ signal: stopping.signal, args: { input: "rain" } }));
  t.notOk(existsSync(`/proc/${pid()}`));

  t.has(await run(), { status: "done", usage: { turns: 2, input_tokens: 2000 } });
  t.same(
    model.requests.map(({ turn, input }) => [turn, input]),
    [
      [0, "rain"],
      [1, "rain"],
      [1, "rain"],
    ],
  );
  t.equal(new Set(model.requests.map((request) => request.session)).size, 1);
});

await t.test("an outage is waited out, and paid for once", async (t) => {
  const replies = [{ tool: "look" }, { status: 429 }, DONE, { tool: "look" }, DONE];
  const { run, step } = await startPoet(t, () => replies.shift());
  const said = [];
  const interrupted = await run({ onEvent: ({ text }) => text && said.push([text, step().failure.kind]) });
  t.match(said, [[/^poet: Waiting for the API/, "outage"]], "the owner can see why it waits");
  t.has(step(), { attempts: 2, failure: null });
  t.same(interrupted.usage, (await run({ id: "r2" })).usage);
});

await t.test("each failure is named, and only some may be the input's doing", async (t) => {
  let now = 0;
  const { run, model, engine } = await startPoet(t, DONE, { role: { max_turns: 3 }, clock: () => now });
  async function expect(kind, derailed, reply, request) {
    model.roles.poet = reply;
    const { failure } = await run({ id: undefined, timeoutMs: 60_000, ...request });
    t.has(failure, { kind, derailed, role: "poet" }, failure?.message);
  }
  const anHourLater = (reply) => ((now += 3_600_000), reply);
  const attempts = () => engine.journal.steps(engine.journal.list({ limit: 1 }).items[0].id)[0].attempts;
  const lasting = (reply) => () => (attempts() > 1 ? anHourLater(reply) : reply);

  await expect("no_output", true, { text: "No." });
  await expect("turn_cap", true, { tool: "look" });
  await expect("cost_cap", true, { tool: "look", tokens: 30_000 }, { maxCostUsd: 0.1 });
  await expect("request_rejected", true, {
    status: 400,
    message: "prompt is too long: 300000 tokens > 200000 maximum",
  });
  const unlessTrial =
    (reply) =>
    ({ input }) =>
      input?.note ? DONE : reply;
  await expect(
    "request_rejected",
    true,
    unlessTrial({ status: 400, message: "Bad block: Not logged in, run /login" }),
  );
  await expect("request_rejected", true, unlessTrial({ text: "No.", stop: "refusal" }));
  await expect("setup_rejected", false, {
    status: 400,
    message: "The provided model identifier is invalid.",
  });
  await expect("setup_rejected", false, [
    { tool: "look" },
    { status: 400, message: "You have reached your specified API usage limits." },
  ]);
  await expect("setup_rejected", false, { status: 400, message: "This organization has been disabled." });
  await expect(
    "setup_rejected",
    false,
    { status: 400, message: "prompt is too long: 300000 tokens > 200000 maximum" },
    { task: "A long task. ".repeat(100) },
  );
  await expect("claude_unavailable", false, { status: 401 });
  await expect("outage", false, lasting({ status: 500 }));
  await expect("outage", false, lasting({ status: 200, message: "This is no message." }));
  await expect("deadline", false, () => anHourLater(gate().opened));
});

await t.test("time spent in our own tools is not counted", async (t) => {
  let now = 0;
  // It lasts an hour by the run's clock, and long enough by the real one for its start to have been seen.
  const slow = {
    ...tool("measure"),
    run: () => sleep(500).then(() => ((now += 3_600_000), { from: "measure" })),
  };
  const { run, step } = await startPoet(t, [{ tool: "measure" }, () => sleep(300, DONE)], {
    clock: () => now,
    workplace: { toolbox: toolbox([slow], {}) },
  });
  t.has(await run({ timeoutMs: 60_000 }), { status: "done" });
  t.has(step().tool_calls, [{ duration_ms: 3_600_000 }]);
});

await t.test("a missing or signed-out Claude Code fails at once", async (t) => {
  const missing = await startPoet(t, DONE, { claude: ["no-such-claude"] });
  t.match((await missing.run()).failure, { kind: "claude_unavailable", message: /could not be started/ });
  const signedOut = await startPoet(t, DONE, { env: { ANTHROPIC_API_KEY: undefined } });
  t.match((await signedOut.run()).failure, { kind: "claude_unavailable", message: /not signed in/ });
  t.same([missing.step().attempts, signedOut.step().attempts], [1, 1]);

  const wrapper = await startPoet(t, DONE, { claude: ["sh", "-c", "echo Not logged in >&2; exit 1"] });
  t.has([(await wrapper.run()).failure, wrapper.step()], [{ kind: "claude_unavailable" }, { attempts: 1 }]);

  const { claude, env } = signedOut.model;
  t.equal(await claudeStatus(commandFrom(packagePath(), ["node_modules/.bin/claude"]), env), "signed_in");
  t.equal(await claudeStatus(claude, { ...env, ANTHROPIC_API_KEY: undefined }), "signed_out");
  t.equal(await claudeStatus(["no-such-claude"], env), "missing");
});

await t.test("a process that reports its end and then hangs is stopped at the deadline", async (t) => {
  const claude = ["sh", "-c", `echo '{"type":"result"}'; sleep 500`];
  const { run } = await startPoet(t, DONE, { claude });
  t.has((await run({ timeoutMs: 200 })).failure, { kind: "deadline" });
});
