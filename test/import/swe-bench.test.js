import { join } from "node:path";
import t from "tap";
import { repoWith } from "../repository/support.js";
import { cli } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { git } from "../support/git.js";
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
