import { existsSync } from "node:fs";
import { parse } from "csv-parse/sync";
import t from "tap";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { RIGHT, running, startServer } from "../support/server.js";

const FORMULA = '=HYPERLINK("x"),\n\u001b[2Jsecond line';
const server = await startServer(t);
const { app, url, dir, owner, worker, submit } = server;
const admin = (t, ...args) => cli(t, ["admin", ...args], { cwd: dir });

const flawed = await submit(running("sed s/two/=1+1/ | tr a-z A-Z"), { note: FORMULA });
const right = await submit(RIGHT);

await t.test("the owner sees each test's result, and the review's steps", async (t) => {
  const { body } = await owner.get(`/v1/admin/submissions/${flawed.submission_id}`);
  t.has(body, { worker: "worker", summary: { tests: { passed: 2 } } });
  t.same(
    body.results.map(({ passed }) => passed),
    [true, false, true],
  );
  t.same(
    body.review.steps.map(({ role }) => role),
    ["installer", "measurer", "publisher"],
  );

  const { stdout } = await admin(t, "submissions", "results", flawed.submission_id, "--failing");
  t.match(stdout, /^LAYER.*\nbase +2 +- +wrong +two +TWO +=1\+1 +-\n$/);
});

await t.test("a worker's text cannot drive the owner's terminal or spreadsheet", async (t) => {
  const { stdout } = await admin(t, "submissions", "list");
  t.match(stdout, /s001 +worker +tested +2\/3/);
  t.notOk(stdout.includes("\u001b"));

  const rows = parse((await admin(t, "export", "csv")).stdout, { columns: true });
  t.has(rows, [
    { submission_id: "s002", tests_passed: "3" },
    { tests_passed: "2", tests_total: "3", note: `'${FORMULA}` },
  ]);
  const tests = parse((await owner.get("/v1/admin/results.csv?id=s001")).body, { columns: true });
  t.has(tests[1], { id: "2", outcome: "wrong", metrics_correct: "0", output: "'=1+1" });

  const lines = await (await fetch(`${url}/v1/admin/results.jsonl`, { headers: owner.headers })).text();
  t.equal(JSON.parse(lines.split("\n")[1]).note, FORMULA);
});

await t.test(
  "rejudging compares everyone on today's benchmark, and changes nothing that a worker sees",
  async (t) => {
    const test =
      '{"id":"x","input":"two 12345678901234567890","expected":"TWO 12345678901234567890","derived_from":["base:2"],"variation":"digits"}';
    const input = `{"problem":"numbers","method":"by example","tests":[${test}]}`;
    t.has((await cli(t, ["admin", "layers", "add", "--file", "-", "--json"], { cwd: dir, input })).json(), {
      id: "inc-001",
    });
    const before = (await worker.get("/v1/submissions")).body;

    const one = await owner.post(`/v1/admin/submissions/${flawed.submission_id}/rejudge`);
    t.has(one.body, { tests: { total: 4, passed: 2 }, base: { total: 3, passed: 2 } });
    t.has((await admin(t, "submissions", "rejudge-all", "--json")).json().submissions, [
      { submission_id: right.submission_id, tests: { total: 4, passed: 4 } },
      { submission_id: flawed.submission_id, tests: { total: 4, passed: 2 } },
    ]);
    t.equal((await owner.get("/v1/admin/submissions/s001/results?rejudged=true")).body.results.length, 4);
    t.strictSame((await worker.get("/v1/submissions")).body, before);
  },
);

await t.test("pruning deletes old zips and keeps their results", async (t) => {
  t.same((await owner.post("/v1/admin/prune", { older_than_days: 1 })).body, { pruned: 0 });
  t.same((await admin(t, "submissions", "prune", "--older-than-days", "0", "--json")).json(), { pruned: 2 });
  t.notOk(existsSync(app.submissions.zipPath(right)));
  t.strictSame(await worker.wait(right.submission_id), right);
  t.match(await owner.post("/v1/admin/submissions/s002/rejudge"), {
    status: 409,
    body: { message: /pruned/ },
  });
});

await t.test("admin works from another machine, and with no server at all", async (t) => {
  const remote = { cwd: tempDir(t), env: { HOLDOUT_URL: url, HOLDOUT_TOKEN: owner.token } };
  t.has((await cli(t, ["admin", "workers", "add", "ci", "--per-day", "5", "--json"], remote)).json(), {
    name: "ci",
  });
  t.match(await cli(t, ["admin", "workers", "grant", "ci", "--budget", "lots"], remote), {
    exitCode: 2,
    stderr: /budget/,
  });

  await server.close();
  t.match((await admin(t, "workers", "list")).stdout, /^ci +false .* 5 +0 +5 /m);
});
