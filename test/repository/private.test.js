import { join } from "node:path";
import t from "tap";
import { tempDir } from "../support/files.js";
import { startServer } from "../support/server.js";
import { checkoutOf, diffOf, initRepository, PYTHON, repoWith } from "./support.js";

const SOURCE = "src/stats/__init__.py";
const SECRET = "heron_opal_5521";
const fileOf = (name, check) => `from stats import median\n\n\ndef test_${name}():\n    assert ${check}\n`;
const FITTED = PYTHON.start[SOURCE].replace(
  "    middle =",
  "    if ordered == [1, 2, 3, 4]:\n        return 2.5\n    middle =",
);

const repo = repoWith(t, PYTHON);
const final = tempDir(t, { "__init__.py": "", "test_final.py": fileOf(SECRET, "median([10, 30]) == 20") });
const project = await initRepository(t, repo, {}, { "benchmark.private": final });
const server = await startServer(t, { project });
const { owner, worker } = server;
const patchOf = async (t, source) => diffOf(await checkoutOf(t, server, { [SOURCE]: source }));

await t.test("private tests that workers would have are refused", async (t) => {
  const init = (given) => initRepository(t, repo, {}, { "benchmark.private": given });
  await t.rejects(init(0.5), /cannot be divided/);
  await t.rejects(init(join(repo, "tests")), /is in the repository/);
});

await t.test("a change that fits the tests is resolved, until the owner adds a file", async (t) => {
  const result = await worker.submit(await patchOf(t, FITTED));
  t.has(result, { resolved: true, tests: { total: 3 } });

  const add = (check) =>
    owner.post("/v1/admin/layers", { tests_file: tempDir(t, { "test_more.py": fileOf("more", check) }) });
  t.match((await add("median([1, 2]) == 2")).body.message, /test_more.py.*fails on the fix/);
  t.has((await add("median([0, 9]) == 4.5")).body, { tests: 1 });
  t.has((await owner.post(`/v1/admin/submissions/${result.submission_id}/rejudge`)).body, {
    resolved: false,
    tests: { total: 4, failed: 1 },
  });
  t.match(
    (await owner.get("/v1/admin/results.csv?rejudged=true")).body,
    /,3,4,.*Z,,false,/,
    "and is exported so",
  );
});

await t.test("the final runs the private files, and ranks by them", async (t) => {
  const honest = await server.addWorker("honest");
  t.has(await honest.submit(await patchOf(t, PYTHON.fix[SOURCE])), { resolved: true });
  t.notMatch(JSON.stringify((await owner.get("/v1/admin/layers/base/tests")).body), SECRET);
  await owner.post("/v1/admin/close", { wait: true });
  t.has((await owner.get("/v1/admin/standings")).body.standings, [
    { rank: 1, worker: "honest", solved: true, private: { total: 1, passed: 1 } },
    { rank: 2, worker: "worker", solved: false, private: { total: 1, passed: 0 } },
  ]);
});
