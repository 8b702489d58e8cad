import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, cli, HOLDOUT, printed, startCli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { gate, loopFiles, roleFile } from "../support/loops.js";
import { startModel } from "../support/model.js";
import { RIGHT, startServer } from "../support/server.js";
import { until } from "../support/wait.js";

const holdoutIn = (t, cwd, env) => (line) => cli(t, line.split(" "), { cwd, env });
const ASKING = loopFiles(
  "ask",
  `return agent({ question: "Ship?", document: args.what }, { agentType: "owner-review" });`,
);

await t.test(
  "the manual's story: a failure, a case, a branch, a fix, an archive and a changed script",
  async (t) => {
    const cwd = tempDir(t);
    cpSync(packagePath("docs/examples/flaky-step"), cwd, { recursive: true });
    const manual = readFileSync(packagePath("docs/runs.md"), "utf8");
    const lines = [...manual.matchAll(/```sh\n([^]*?)\n```/g)].flatMap(([, block]) => block.split("\n"));
    const said = {};
    for (const line of lines) {
      const script = `holdout() { ${HOLDOUT.join(" ")} "$@"; }\n${line}`;
      const { exitCode, stdout, stderr } = await runProcess(["sh", "-c", script], { cwd, env: cleanEnv(t) });
      t.equal(exitCode, Number(/exits (\d)/.exec(line)?.[1] ?? 0), line, { stderr });
      said[line.split(" ").slice(1, 3).join(" ")] = stdout;
    }
    t.match(said["run failures"], /flaky +1/);
    t.match(
      said["run branch"],
      /incumbent +failed.*\n.*call-again.md +done +{"total":42}.*\n.*be-polite.md +failed/,
    );
    t.match(said["run case"], /dropped-line +flaky +fixed/);
    t.match(JSON.parse(said["run replay"]), { status: "diverged", divergence: { kind: "source_changed" } });

    const holdout = holdoutIn(t, cwd);
    t.match(await holdout("run case run"), { exitCode: 1, stdout: /changed/ });
    t.match(await holdout("loop check"), { exitCode: 0 });
    t.match(await holdout("run receipt fixed --config .claude/loops/stocktake.md"), {
      exitCode: 2,
      stderr: /holds another policy/,
    });
    t.match((await holdout("run list --json --limit 1")).json().runs, [
      { id: "fixed", loop: "stocktake", status: "done" },
    ]);

    const elsewhere = holdoutIn(t, tempDir(t));
    await elsewhere(`run import ${join(cwd, "fixed.holdout-run.json.gz")}`);
    t.match(await elsewhere("run replay fixed"), { exitCode: 0, stdout: /2 calls replayed/ });
    t.match(await elsewhere("run show fixed 1.2.1"), { stdout: /"shop": "south"[^]*"exit_code":0/ });
  },
);

await t.test("a run waits for the owner, and goes on with their answer", async (t) => {
  const holdout = holdoutIn(t, tempDir(t, { ...ASKING }));
  const { stdout } = await holdout("loop run ask --id r1 --arg what=v2");
  const [, digest] = /Ship\?\n\nv2\n\nAnswer with: .* --digest (\w+)/.exec(stdout);
  t.match(await holdout("loop answer r1 approve --digest 000000000000"), { exitCode: 2, stderr: digest });
  t.has((await holdout(`loop answer r1 revise --digest ${digest} --notes later --json`)).json(), {
    status: "done",
    output: { decision: "revise", notes: "later" },
  });
});

await t.test("at a terminal, a stop is a conversation", async (t) => {
  const body = `const ask = (document) => agent({ question: "Ship?", document }, { agentType: "owner-review" });
    return [await ask("v1"), await ask("v2"), await ask("v3")];`;
  const cwd = tempDir(t, { ...loopFiles("talk", body) });

  /** Runs the loop on a pseudo-terminal, and types each reply once its prompt is shown. */
  async function converse(replies) {
    const line = `${HOLDOUT.join(" ")} loop run talk --id r1`;
    const child = spawn("script", ["-qec", line, "/dev/null"], { cwd, env: cleanEnv(t) });
    t.teardown(() => child.kill());
    const terminal = { child, result: once(child, "close") };
    for (const [prompt, reply] of replies) {
      await printed(terminal, prompt);
      child.stdin.write(reply);
    }
    const [[said], [exitCode]] = await Promise.all([printed(terminal, /of talk: \w+,/), terminal.result]);
    return [exitCode, said];
  }

  const left = await converse([
    [/Ship\?\s+v1.*waiting\)/s, "maybe\n"],
    [/maybe.*waiting\)/s, "r\n"],
    [/What should change\?/, "Shorter.\n"],
    [/v2.*waiting\)/s, "Approve\n"],
    [/v3.*waiting\)/s, "revise\n"],
    [/What should change\?/, "\x04"],
  ]);
  t.same(left, [0, "of talk: waiting,"], "Ctrl-D answers nothing");
  t.same(await converse([[/v3.*waiting\)/s, "c\n"]]), [0, "of talk: done,"]);
  t.same((await holdoutIn(t, cwd)("run show r1 --json")).json().output, [
    { decision: "revise", notes: "Shorter." },
    { decision: "approve", notes: "" },
    { decision: "cancel", notes: "" },
  ]);
});

await t.test(
  "a killed driver leaves no Claude Code behind, and pays for no finished step twice",
  async (t) => {
    const asked = gate();
    const model = await startModel(t, { first: { output: {} }, second: () => (asked.open(), gate().opened) });
    const body = `await agent({}, { agentType: "first" }); return agent({}, { agentType: "second" });`;
    const cwd = tempDir(t, { ...loopFiles("main", body), ...roleFile("first"), ...roleFile("second") });
    const env = { ...model.env, PATH: `${packagePath("node_modules/.bin")}:${model.env.PATH}` };

    const driver = startCli(t, ["loop", "run", "main", "--id", "r1"], { cwd, env });
    await Promise.all([printed(driver, /Run r1/), asked.opened]);
    const { pid } = driver.child;
    const claude = Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"));
    driver.child.kill("SIGKILL");
    const isAlive = () => existsSync(`/proc/${claude}/cwd`);
    await until(() => !isAlive());

    model.roles.second = { output: { done: true } };
    t.has((await holdoutIn(t, cwd, env)("loop run main --id r1 --json")).json(), { output: { done: true } });
    t.same(
      model.requests.map((request) => request.role),
      ["first", "second", "second"],
    );
  },
);

await t.test("Ctrl-C ends all that a role started, and leaves the run to be resumed", async (t) => {
  const command = [
    "sh",
    "-c",
    "test -e child && echo {} && exit; sleep 500 & echo $! > pid; mv pid child; wait",
  ];
  const cwd = tempDir(t, {
    ...loopFiles("main", `return agent({}, { agentType: "slow" });`),
    ...roleFile("slow", {}, { command }),
  });
  const driver = startCli(t, ["loop", "run", "main", "--id", "r1"], { cwd });
  await until(() => existsSync(join(cwd, "child")));
  driver.child.kill("SIGINT");
  t.match(await driver.result, { exitCode: 4, stderr: /interrupted, and its run has not ended/ });
  await until(() => !existsSync(`/proc/${Number(readFileSync(join(cwd, "child"), "utf8"))}/cwd`));
  t.has((await holdoutIn(t, cwd)("loop run main --id r1 --json")).json(), { status: "done" });
});

await t.test("on a validator that is serving", async (t) => {
  const server = await startServer(t);
  const { dir, owner } = server;
  const holdout = holdoutIn(t, dir);
  const id = `review-${(await server.submit(RIGHT)).submission_id}`;
  await server.app.engine.driving(id);
  const state = async () => [
    (await owner.get("/v1/admin/audit")).body,
    (await owner.get("/v1/admin/runs")).body,
  ];

  await t.test("a review replays, and changes nothing", async (t) => {
    const before = await state();
    t.has((await holdout(`run replay ${id} --ci`)).json(), { status: "match", output: { published: true } });
    t.same(await state(), before);
  });

  await t.test("its export needs the owner's word, and stays private", async (t) => {
    t.match(await holdout(`run export ${id}`), { exitCode: 2, stderr: /hidden tests/ });
    const { file } = (await holdout(`run export ${id} --with-hidden-tests --json`)).json();
    t.same(readdirSync(join(dir, ".holdout/exports")), [`${id}.holdout-run.json.gz`]);
    t.equal(statSync(join(dir, file)).mode & 0o777, 0o600);
  });

  await t.test("a branch of it publishes nothing", async (t) => {
    const [audit] = await state();
    const { branches } = (await holdout(`run branch ${id} --step measurer --json`)).json();
    t.has(branches, [{ label: "incumbent", status: "done", barred: [{ role: "publisher" }] }]);
    t.same((await state())[0], audit);
    t.equal((await owner.post("/v1/admin/runs", { loop: "measured-review", id })).status, 409);
  });

  await t.test("its own loops run and are answered through the admin API, by the owner alone", async (t) => {
    writeFiles(dir, ASKING);
    const [{ run, digest }] = (await holdout("loop run ask --json")).json().stops;
    t.has((await owner.get("/v1/admin/stops")).body.stops, [{ run, digest }]);
    const again = (request) => owner.post("/v1/admin/runs", { loop: "ask", id: run, ...request });
    t.has(await again({ args: { what: "v3" } }), { status: 409, body: { code: "already_exists" } });
    t.has(await again({ id: undefined, retry: true }), { status: 400 });
    const answer = { digest, decision: "approve" };
    t.equal((await server.worker.post(`/v1/admin/runs/${run}/answer`, answer)).status, 403);
    t.equal((await owner.post(`/v1/admin/runs/${run}/answer`, answer)).status, 200);
    t.has((await owner.get(`/v1/admin/runs/${run}?wait_seconds=50`)).body, {
      status: "done",
      driving: false,
    });
  });
});
