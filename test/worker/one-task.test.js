import { existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { cli } from "../support/cli.js";
import { makeCollection } from "../support/collection.js";
import { tempDir } from "../support/files.js";
import { startModel } from "../support/model.js";
import { startServer } from "../support/server.js";
import { bash, building, ONE_IDEATOR, READY, researchRoles, writeSheet } from "../support/worker.js";

await t.test("`worker run --task` works on that task alone", async (t) => {
  const model = await startModel(t, {
    ...researchRoles(),
    implementer: [bash(building("tr a-z A-Z")), READY],
  });
  const { url, worker } = await startServer(t, { project: await makeCollection(t, { a: {}, b: {} }) });
  const dir = tempDir(t);
  await cli(t, ["worker", "init", dir], { env: { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token } });
  writeSheet(dir, {
    validator: url,
    all_tasks: true,
    claude: model.claude,
    optimizer_usd: 0,
    params: ONE_IDEATOR,
  });
  const runOn = (task, cwd) => cli(t, ["worker", "run", "--task", task, "--json"], { cwd, env: model.env });

  const run = await runOn("b", dir);
  t.same(
    run.json().tasks.map(({ task, stopped }) => [task, stopped]),
    [["b", "solved"]],
    run.stderr,
  );
  t.notOk(existsSync(join(dir, "tasks/a")));
  t.same((await worker.get("/v1/submissions?task=a")).body.submissions, []);
  t.match((await runOn("typo", dir)).stderr, "There is no task typo");
  t.match((await runOn("a", join(dir, "tasks/b"))).stderr, "is not the folder of the task a");
});
