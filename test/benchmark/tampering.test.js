import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import t from "tap";
import { backUp } from "#server/setup/backup.js";
import { startProcess } from "#server/support/process.js";
import { openProject } from "#server/task/project.js";
import { printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { makeProject, RIGHT, startServer } from "../support/server.js";
import { until } from "../support/wait.js";
import { zipOf } from "../support/zip.js";
import { git, gitdirOf, layerOf, newLayer, openBenchmark } from "./support.js";

const BASE_PART = "main:layers/base/tests-00001.jsonl";
const CHANGED = { code: "benchmark_changed" };

const objectFile = (dir, name) =>
  join(gitdirOf(dir), "objects", git(dir, "rev-parse", name).replace(/^../, "$&/"));
const foreignCommit = (dir, tree = "main^{tree}") =>
  git(dir, "update-ref", "refs/heads/main", git(dir, "commit-tree", "-p", "main", "-m", "foreign", tree));

function inDatabase(dir, sql) {
  const project = openProject(dir);
  project.db.exec(sql);
  project.close();
}

const { dir: intact } = await makeProject(t);
const original = openBenchmark(intact);
for (const input of ["four", "five"]) await original.addLayer(newLayer(input));
original.close();

async function withLayers(t) {
  const dir = tempDir(t);
  for (const name of [".holdout", "holdout.yaml"])
    cpSync(join(intact, name), join(dir, name), { recursive: true });
  const benchmark = openBenchmark(dir);
  t.teardown(benchmark.close);
  await benchmark.verify();
  return { dir, benchmark };
}

const TAMPERINGS = {
  "a foreign commit": foreignCommit,
  "a rewind": (dir) => git(dir, "update-ref", "refs/heads/main", "main~1"),
  "an edited test": (dir) => writeFileSync(objectFile(dir, BASE_PART), deflateSync("blob 3\0{}\n")),
  "an emptied object": (dir) => writeFileSync(objectFile(dir, BASE_PART), ""),
  "a lost old tree": (dir) => rmSync(objectFile(dir, "main~2^{tree}")),
  "a deleted repository": (dir) => rmSync(gitdirOf(dir), { recursive: true }),
  "a damaged pack"(dir) {
    git(dir, "gc", "--prune=now");
    const packs = join(gitdirOf(dir), "objects/pack");
    const pack = join(
      packs,
      readdirSync(packs).find((name) => name.endsWith(".pack")),
    );
    chmodSync(pack, 0o644);
    writeFileSync(pack, readFileSync(pack).fill(7, 100, 400));
  },
};

for (const [name, tamper] of Object.entries(TAMPERINGS)) {
  await t.test(`${name} blocks, until the record is put back`, async (t) => {
    const { dir, benchmark } = await withLayers(t);
    const good = await benchmark.verify();
    tamper(dir);
    await t.rejects(benchmark.verify(), CHANGED);
    await t.rejects(benchmark.snapshot(), CHANGED);
    await t.rejects(benchmark.addLayer(newLayer("six")), CHANGED);
    t.strictSame(await benchmark.unblock({ reason: "a drill", spare: intact }), good);
    t.equal(benchmark.blocked(), null);
  });
}

await t.test("a damaged object is noticed as it is read, and cannot be waved through", async (t) => {
  const { dir, benchmark } = await withLayers(t);
  TAMPERINGS["an edited test"](dir);
  await t.rejects((await benchmark.snapshot()).sample(1), CHANGED);
  t.throws(() => benchmark.check(), CHANGED);
  await t.rejects(benchmark.unblock({ reason: "never mind" }), CHANGED);
});

await t.test("editing the database too does not help", async (t) => {
  const { dir, benchmark } = await withLayers(t);
  inDatabase(dir, `UPDATE terms SET json = replace(json, '"budget": 20', '"budget": 99')`);
  const reopened = openBenchmark(dir);
  t.teardown(reopened.close);
  await t.rejects(reopened.verify(), /terms in the database/);

  foreignCommit(dir, "main~1^{tree}");
  inDatabase(dir, `UPDATE benchmark SET head = '${git(dir, "rev-parse", "main")}'`);
  await t.rejects(benchmark.verify(), /does more than add/);
});

await t.test("it can be read and added to after git gc", async (t) => {
  const { dir, benchmark } = await withLayers(t);
  git(dir, "gc", "--aggressive", "--prune=now");
  t.equal((await (await benchmark.snapshot()).sample(9)).length, 3);
  await benchmark.addLayer(newLayer("six"));
  t.match(await benchmark.verify(), { layers: 4, tests: 6, commit: git(dir, "rev-parse", "main") });
});

await t.test("the service starts blocked, charges nothing, and comes back from a backup", async (t) => {
  const project = await makeProject(t);
  const backup = join(tempDir(t), "backup.tar.gz");
  await backUp(project.dir, backup);
  TAMPERINGS["an emptied object"](project.dir);
  const { worker, owner, submit } = await startServer(t, { project });

  t.equal((await worker.get("/health")).status, 503);
  t.match(await worker.post("/v1/submissions"), { status: 503, body: CHANGED });
  t.match(await owner.post("/v1/admin/verify"), { status: 503, body: CHANGED });
  t.equal((await owner.post("/v1/admin/layers", layerOf("four"))).status, 503);
  await t.rejects(backUp(project.dir, backup), CHANGED, "the good backup is not replaced");

  t.equal((await owner.post("/v1/admin/unblock", { reason: "a bad disk", backup })).status, 200);
  t.match(await submit(RIGHT), { tests: { passed: 3 } });
  const { events } = (await owner.get("/v1/admin/audit")).body;
  t.match(events.filter(({ type }) => type.startsWith("benchmark.")).reverse(), [
    { type: "benchmark.blocked" },
    { type: "benchmark.repair", details: { reason: "a bad disk" } },
    { type: "benchmark.unblocked" },
  ]);

  foreignCommit(project.dir);
  t.equal((await worker.get("/health")).status, 503, "a moved branch is noticed at the next use");
});

await t.test(
  "a frozen file that changes while serving stops the next review, which then goes on",
  async (t) => {
    const { dir, url, app, worker, owner } = await startServer(t, {
      sheet: { benchmark: { examples: "examples.jsonl" } },
      files: { "examples.jsonl": '{"input":"a","expected":"A"}' },
    });
    const file = join(dir, ".holdout/frozen/examples.jsonl");
    const frozen = readFileSync(file);
    writeFileSync(file, "");
    const id = await worker.upload(RIGHT);
    await until(() => app.benchmark.blocked() ?? app.submissions.get(id).verdict);
    t.match(app.benchmark.blocked(), "the frozen file examples.jsonl was changed");
    const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token };
    const waiting = startCli(t, ["status", id, "--wait"], { env });
    await printed(waiting, /is reviewing, but the service is blocked/);

    writeFileSync(file, frozen);
    await owner.post("/v1/admin/verify");
    t.match(await waiting.result, { exitCode: 0, stdout: /tested, 3 of 3/ });
  },
);

await t.test("an upload that ends after the service was blocked is not accepted", async (t) => {
  const { dir, app, worker } = await startServer(t);
  const { submission_id, upload_url } = (await worker.post("/v1/submissions")).body;
  async function* open() {
    foreignCommit(dir);
    yield zipOf(RIGHT);
  }
  await t.rejects(app.uploads.receive(upload_url.split("/").at(-1), { open }), CHANGED);
  t.has(app.submissions.get(submission_id), { status: "awaiting_upload" });
});

await t.test("a crash between the record and the branch is finished at start-up", async (t) => {
  const { dir, benchmark } = await withLayers(t);
  const head = benchmark.check();
  TAMPERINGS["a rewind"](dir);
  inDatabase(dir, `UPDATE benchmark SET moving_from = '${git(dir, "rev-parse", "main")}'`);
  await benchmark.start();
  t.strictSame([benchmark.blocked(), git(dir, "rev-parse", "main")], [null, head]);
});

await t.test("a process killed while it adds layers loses none that it acknowledged", async (t) => {
  const { dir } = await makeProject(t);
  const acknowledged = [];
  for (let round = 0; round < 10; round++) {
    const adding = startProcess([process.execPath, join(import.meta.dirname, "keep-adding.js"), dir]);
    await printed(adding, /\w{40}\n/);
    setTimeout(() => adding.child.kill("SIGKILL"), round * 3);
    acknowledged.push(...(await adding.result).stdout.trim().split("\n"));
  }
  const benchmark = openBenchmark(dir);
  t.teardown(benchmark.close);
  const { layers } = await benchmark.verify();
  const commits = git(dir, "rev-list", "main").split("\n");
  t.strictSame(
    acknowledged.filter((commit) => !commits.includes(commit)),
    [],
  );
  t.equal(benchmark.audit.list({ type: "layer.added", limit: 1000 }).items.length, layers - 1);
  t.doesNotThrow(() => git(dir, "fsck", "--strict"));
});
