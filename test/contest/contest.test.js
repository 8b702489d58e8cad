import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decodeJwt } from "jose";
import t from "tap";
import { pairedShares } from "#server/contest/intervals.js";
import { validatorAuthoring } from "#server/review/authoring.js";
import { cli } from "../support/cli.js";
import { jsonLines } from "../support/files.js";
import { makeProject, put, RIGHT, running, startServer, startServerProcess } from "../support/server.js";
import { until } from "../support/wait.js";

const capitals = (...inputs) => inputs.map((input) => ({ input, expected: input.toUpperCase() }));
const MARKER = "zebra quartz marker that only the private file holds, and no public one";
const PRIVATE = { "final.jsonl": jsonLines(capitals("abc", "def", MARKER)) };
const WITH_PRIVATE = {
  tests: capitals("ab", "cd", "ef"),
  sheet: { benchmark: { private: "final.jsonl" } },
  files: PRIVATE,
};
/** It passes every public test, and two of the three private ones. */
const A_TO_F = running("tr a-f A-F");
const A_TO_B = running("tr a-b A-B");

const standingsOf = async ({ owner }) => (await owner.get("/v1/admin/standings")).body;
const measured = (server) =>
  until(async () => {
    const body = await standingsOf(server);
    return body.standings.every((row) => row.private !== undefined) && body;
  });
const brief = ({ standings }) =>
  standings.map((row) => [row.rank, row.worker, row.submission_id, row.private?.passed]);

await t.test("a contest, from its first submission to its published standings", async (t) => {
  const server = await startServer(t, WITH_PRIVATE);
  const { worker, owner } = server;
  const [chooser, gone] = [await server.addWorker("chooser"), await server.addWorker("gone")];
  const first = await worker.submit(A_TO_F);
  await worker.submit(A_TO_B);
  await chooser.submit(RIGHT, { final: true });
  await chooser.submit(A_TO_B);
  await gone.submit(RIGHT);
  await cli(t, ["admin", "workers", "revoke", "gone", "--dir", server.dir]);

  t.same(first.tests, { total: 3, passed: 3, failed: 0 }, "a review counts no private test");
  t.same(brief(await standingsOf(server)), [
    [1, "worker", "s001", undefined],
    [1, "chooser", "s003", undefined],
  ]);
  const open = (await chooser.get("/v1/submissions")).body;
  t.same(open.contest, {
    closes_at: null,
    closed_at: null,
    private_tests: true,
    final_submission_id: "s003",
  });
  t.notOk(open.standings, "workers see no standings until they are published");
  t.equal((await worker.post("/v1/submissions", { submission_id: "s003", final: true })).status, 404);

  await t.test("the leak search knows the private tests, and no role's tool or export does", async (t) => {
    const { hiddenTests } = validatorAuthoring(server.app, {});
    t.equal((await hiddenTests.scan(`It fails on ${MARKER}`, [])).length > 0, true);
    t.same((await hiddenTests.search.call(hiddenTests.search.tools[0], { text: "zebra" })).items, []);
    for (const path of ["layers/base/tests", "submissions/s001", "results.csv?id=s001"])
      t.notMatch(JSON.stringify((await owner.get(`/v1/admin/${path}`)).body), /zebra/i);
  });

  const held = (await worker.post("/v1/submissions")).body;
  t.equal((await owner.post("/v1/admin/close")).status, 200);
  t.has(await worker.post("/v1/submissions"), { status: 409, body: { code: "closed" } });
  t.has(await worker.post("/v1/submissions", { dry_run: true }), { status: 409, body: { code: "closed" } });
  t.has(await worker.post("/v1/submissions", { submission_id: "s001", final: true }), {
    body: { code: "closed" },
  });
  t.ok((await put(held.upload_url, RIGHT)).status >= 400, "a URL from before the close takes no upload");

  const final = await measured(server);
  t.same(brief(final), [
    [1, "chooser", "s003", 3],
    [2, "worker", "s002", 0],
  ]);
  t.has(final.standings[1].gap, { from: "chooser", difference: -1 });

  await t.test("a voided result gives way to the last valid one, which is measured then", async (t) => {
    await owner.post("/v1/admin/submissions/s002/void", { reason: "Sent by mistake." });
    t.same(brief(await measured(server))[1], [2, "worker", "s001", 2]);
    const seen = (await worker.get("/v1/submissions/s002")).body.submission;
    t.has(seen, { voided: true, status: "tested" });
    t.notMatch(JSON.stringify(seen), /mistake/);
  });

  const signedFor = async (who, path) =>
    decodeJwt((await who.get(`${path}/submissions/s001/attestation`)).body.attestation).private?.passed;
  t.equal(await signedFor(owner, "/v1/admin"), 2, "a signed result holds the final's figures");
  t.equal(await signedFor(worker, "/v1"), undefined, "but not a worker's, before they are published");

  await cli(t, ["admin", "standings", "publish", "--dir", server.dir]);
  t.equal(await signedFor(worker, "/v1"), 2);
  const published = (await worker.get("/v1/submissions")).body;
  t.same(brief(published), brief(await standingsOf(server)));
  t.notOk(published.standings[1].gap);
  t.equal(published.service.state, "closed");
  t.match(
    (await cli(t, ["admin", "standings", "--dir", server.dir])).stdout,
    /2 +worker +s001 +3 of 3 +2 of 3 .*may be luck/,
  );
  t.match(
    (await owner.get("/v1/admin/standings.csv")).body,
    /\n2,worker,s001,1,3,3,,false,2,3,,chooser,-0.333,/,
  );

  await cli(t, ["admin", "standings", "withdraw", "--dir", server.dir]);
  t.notOk((await worker.get("/v1/submissions")).body.standings, "withdrawn standings are hidden again");
  t.equal(await signedFor(worker, "/v1"), undefined, "and so are the final's figures in a signed result");
  t.same(brief(await standingsOf(server)), brief(published), "the owner still has them");
  t.notMatch(server.logLines.join(""), /zebra/i);
});

await t.test("`holdout choose` names the submission that the final measures", async (t) => {
  const server = await startServer(t, WITH_PRIVATE);
  const env = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: server.worker.token };
  await server.submit(A_TO_F);
  await server.submit(A_TO_B);
  t.has(await cli(t, ["choose", "s001"], { env }), {
    exitCode: 0,
    stdout: "s001 is your final submission.\n",
  });
  t.not((await cli(t, ["choose", "s009"], { env })).exitCode, 0);
  await server.owner.post("/v1/admin/close");
  t.same(brief(await measured(server)), [[1, "worker", "s001", 2]]);
});

await t.test("the deadline closes it for good, and the final goes on after a kill", async (t) => {
  const project = await makeProject(t, WITH_PRIVATE);
  const first = await startServerProcess(t, project);
  await first.submit(
    running('read -r line; case "$line" in zebra*) sleep 1;; esac; echo "$line" | tr a-f A-F'),
  );
  await first.kill("SIGTERM");
  const sheetFile = join(project.dir, "holdout.yaml");
  const sheet = readFileSync(sheetFile, "utf8");
  writeFileSync(sheetFile, `${sheet}closes_at: 2020-01-01T12:00:00+02:00\n`);

  const second = await startServerProcess(t, project);
  t.has(await standingsOf(second), { closed_at: "2020-01-01T10:00:00.000Z" });
  await second.kill();
  writeFileSync(sheetFile, sheet);
  const third = await startServer(t, { project });
  t.same((await measured(third)).standings[0].private, { total: 3, passed: 2, failed: 1 });
  t.equal((await third.worker.post("/v1/submissions")).body.code, "closed");
});

await t.test("a deadline that comes while it serves starts the final by itself", async (t) => {
  let now = Date.parse("2030-01-01T00:00:00Z") - 200;
  const sheet = { ...WITH_PRIVATE.sheet, closes_at: "2030-01-01T00:00:00Z" };
  const server = await startServer(t, { ...WITH_PRIVATE, sheet, clock: () => now });
  await server.submit(RIGHT);
  now += 200;
  await until(() => server.app.audit.list({ type: "submission.final_measured", limit: 1 }).items.length > 0);
  t.has((await standingsOf(server)).standings, [{ private: { passed: 3 }, solved: true }]);
});

await t.test("init sets a share aside, and keeps private tests out of assets", async (t) => {
  const tests = capitals(...Array.from({ length: 40 }, (_, at) => `word${at}`));
  t.equal((await makeProject(t, { tests, sheet: { benchmark: { private: 0.25 } } })).tests, 30);
  await t.rejects(makeProject(t, { sheet: { benchmark: { private: 0.01 } } }), /leaves no private test/);
  const withAsset = (assets) => ({
    ...WITH_PRIVATE,
    sheet: { ...WITH_PRIVATE.sheet, assets },
    files: { ...PRIVATE, "copy.jsonl": PRIVATE["final.jsonl"] },
  });
  await t.rejects(makeProject(t, withAsset(["copy.jsonl"])), /holds hidden tests, such as private:/);
  await t.rejects(makeProject(t, withAsset(["final.jsonl"])), /gives away/);
  const { warnings } = await makeProject(t, { ...WITH_PRIVATE, tests: capitals("abc", "xyz") });
  t.match(warnings.join(), /repeat the input of 1 public test/);
});

t.test("the paired interval is Agresti and Min's", async (t) => {
  // Agresti's approval ratings: of 1,600 people, 150 changed one way and 86 the other.
  const [a, b] = [new Uint8Array(1600).fill(1, 0, 944), new Uint8Array(1600).fill(1, 150, 1030)];
  const { difference, low, high } = pairedShares(a, b);
  t.same([difference, low.toFixed(3), high.toFixed(3)], [0.04, "0.021", "0.059"]);
});
