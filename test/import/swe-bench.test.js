import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { listTree } from "#server/deliverable/tree.js";
import { readSheet } from "#server/task/sheet-file.js";
import { repoWith } from "../repository/support.js";
import { cli } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { commitFiles, git } from "../support/git.js";
import { busyboxLayer, layerOf, ociLayout } from "../support/images.js";
import { startServer } from "../support/server.js";

const suite = (more) =>
  `const { describe, it } = require("node:test");\nconst assert = require("assert");\nconst half = require("../half.js");\ndescribe("half", () => {\n  it("of even", () => assert.equal(half(4), 2));\n${more}});\n`;
const added =
  '  it("of odd", () => assert.equal(half(5), 2));\n  it("unlisted", () => assert.equal(half(-1), -1));\n';
const repo = repoWith(t, {
  start: { "half.js": "module.exports = (n) => n / 2;\n", "test/half.test.js": suite("") },
  fix: { "half.js": "module.exports = (n) => Math.floor(n / 2);\n", "test/half.test.js": suite(added) },
});
const diff = (path) => `${git(repo, "diff", "HEAD^", "HEAD", "--", path)}\n`;
const row = {
  instance_id: "example__half-1",
  repo: "example/half",
  base_commit: git(repo, "rev-parse", "HEAD^"),
  patch: diff("half.js"),
  test_patch: diff("test"),
  problem_statement: "Half of an odd number should be rounded down.",
  FAIL_TO_PASS: JSON.stringify(["half of odd"]),
  PASS_TO_PASS: ["test/half.test.js::half > of even"],
};

await t.test("rows become tasks whose listed tests count, and results export as a report", async (t) => {
  const rows = [
    row,
    { ...row, instance_id: "example__half-2", FAIL_TO_PASS: ["half of nothing"] },
    { ...row, instance_id: "example__half-3", patch: row.patch.replace("-module", "-other") },
    { instance_id: "example__half-4" },
  ];
  const source = join(tempDir(t, { "rows.jsonl": jsonLines(rows) }), "rows.jsonl");
  const dir = tempDir(t);
  const imported = (await cli(t, ["import", "swe-bench", source, dir, "--repos", repo, "--json"])).json();
  t.same(imported.tasks, [row.instance_id]);
  t.match(
    imported.skipped.map(({ reason }) => reason).join("\n"),
    /half of nothing is not among.*patch does not apply.*repo/s,
  );

  const server = await startServer(t, {
    project: { dir, ...(await cli(t, ["init", dir, "--json"])).json() },
  });
  const submit = (patch) => server.submit(Buffer.from(patch), { task: row.instance_id });
  const report = async () => (await server.owner.get("/v1/admin/workers/worker/swe-bench.json")).body;
  t.same((await report()).incomplete_ids, [row.instance_id]);
  t.has(await submit(""), { resolved: false });
  t.has(await report(), { total_instances: 1, empty_patch_instances: 1, resolved_instances: 0 });
  t.has(await submit(row.patch), { resolved: true, tests: { total: 2 } });
  t.same((await report()).resolved_ids, [row.instance_id]);
});

await t.test("a later start is kept from an agent, while predictions come in any order", async (t) => {
  const base_commit = git(repo, "rev-parse", "HEAD");
  const ofText = '  it("of text", () => assert.throws(() => half("a")));\n';
  commitFiles(repo, {
    "half.js": "module.exports = (n) => Math.floor(n.toFixed(9) / 2);\n",
    "test/half.test.js": suite(added + ofText),
  });
  const later = {
    ...row,
    instance_id: "example__half-9",
    base_commit,
    patch: diff("half.js"),
    test_patch: diff("test"),
    FAIL_TO_PASS: ["half of text"],
  };
  const twin = { ...row, instance_id: "example__half-5" };
  const [early, late] = [row.instance_id, later.instance_id];
  const files = tempDir(t, {
    "rows.jsonl": jsonLines([row, later, twin]),
    "predictions.jsonl": jsonLines([{ instance_id: late, model_patch: later.patch }]),
  });
  const dir = tempDir(t);
  await cli(t, ["import", "swe-bench", join(files, "rows.jsonl"), dir, "--repos", repo]);
  const project = { dir, ...(await cli(t, ["init", dir, "--json"])).json() };
  const { url, owner, worker, addWorker } = await startServer(t, { project });
  const startOf = (task) => worker.get(`/v1/assets/start.zip?task=${task}`);
  const locked = { code: "task_locked", waits_for: [early, twin.instance_id] };
  t.has((await startOf(late)).body, locked);
  t.has((await worker.post("/v1/submissions", { task: late, dry_run: true })).body, locked);
  t.equal((await startOf(twin.instance_id)).status, 200, "tasks with one start need no order");

  const probe = await worker.submit(Buffer.from(row.patch), { task: late });
  t.match(probe, { status: "invalid", reason: /^The details .* withheld/ });
  const kept = await owner.get(`/v1/admin/submissions/${probe.submission_id}?task=${late}`);
  t.match(JSON.stringify(kept.body), "half.js");
  const dryRun = await worker.submit(Buffer.from(""), { task: early, dry_run: true });
  t.equal(dryRun.sealed, true, "its code may have read the later start");

  const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token };
  const batch = await cli(t, ["submit", join(files, "predictions.jsonl"), "--wait", "--json"], { env });
  t.match(batch.json().tasks, [{ submission: { resolved: true, feedback: /^The details .* withheld/ } }]);
  const listed = async () => JSON.stringify((await worker.get(`/v1/submissions?task=${late}`)).body);
  t.notMatch(await listed(), "half.js");
  t.has((await startOf(late)).body, locked, "solving it does not open it");

  for (const task of locked.waits_for) await worker.submit(Buffer.from(row.patch), { task });
  t.notMatch(await listed(), "half.js");
  t.has(await worker.submit(Buffer.from(""), { task: early }), { resolved: false }, "nothing was closed");
  t.equal((await startOf(late)).status, 200);
  t.match(await listed(), "half.js");
  t.has((await worker.post("/v1/submissions", { task: early })).body, { code: "task_closed" });

  const limited = await addWorker("limited", { tasks: [late] });
  t.match((await limited.submit(Buffer.from(row.patch), { task: late })).reason, "half.js");
});

await t.test(
  "task folders are read, and an instance's image gives its root and its repository",
  async (t) => {
    // The image is of a later commit than the fix, with other words for it.
    commitFiles(repo, { "half.js": "module.exports = (number) => number >> 1;\n" });
    const cloned = join(tempDir(t), "testbed");
    git(repo, "clone", "-q", ".", cloned);
    const checkout = Object.fromEntries(
      (await listTree(cloned)).map((path) => [`testbed/${path}`, readFileSync(join(cloned, path))]),
    );
    const image = ociLayout(t, [busyboxLayer(), layerOf(checkout)]);
    const { repo: name, base_commit, FAIL_TO_PASS, PASS_TO_PASS } = row;
    const folder = (id, image) => ({
      [`${id}/task.yaml`]: JSON.stringify({ repo: name, base_commit, image }),
      [`${id}/tests.json`]: JSON.stringify({ FAIL_TO_PASS, PASS_TO_PASS }),
      [`${id}/gold.patch`]: row.patch,
      [`${id}/test.patch`]: row.test_patch,
      [`${id}/problem_statement.md`]: row.problem_statement,
    });
    const source = tempDir(t, { ...folder("boxed", image), ...folder("unboxed", "./no-such-image") });
    const [dir, env] = [tempDir(t), { HOLDOUT_IMAGES: tempDir(t) }];
    // Without --repos, an image that gave no repository would send git to GitHub.
    const offline = { ...env, GIT_ALLOW_PROTOCOL: "file" };
    const imported = (await cli(t, ["import", "swe-bench", source, dir, "--json"], { env: offline })).json();
    t.same([imported.tasks, imported.skipped], [["boxed", "unboxed"], []]);
    t.match(imported.warnings.join("\n"), /unboxed.*this machine's own programs/);
    const runtimeOf = (task) => readSheet(join(dir, "tasks", task, "holdout.yaml")).runtime;
    t.notOk(runtimeOf("unboxed").image);
    t.has(runtimeOf("boxed").image_hidden, [
      "/testbed/.git",
      "/testbed/half.js",
      "/testbed/test/half.test.js",
    ]);

    const project = { dir, ...(await cli(t, ["init", dir, "--json"], { env })).json() };
    const server = await startServer(t, { project, env });
    const submit = (patch) => server.submit(Buffer.from(patch), { task: "boxed" });
    t.has(await submit(""), { resolved: false });
    t.has(await submit(row.patch), { resolved: true });
  },
);
