/** One owner goes through the README and the pages for owners and operators, typing what they show. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { runProcess, startProcess } from "#server/support/process.js";
import { printed } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { codeIn, envWithHoldout } from "../support/manual.js";

const root = tempDir(t, {
  "markdown/task.md": "Write the input in capitals.\n",
  "markdown/tests.csv": "\uFEFFCapitals;\r\n\r\nInput;Expected\r\ntea;TEA\r\nmilk;MILK\r\nsoup;STEW\r\n",
  "markdown/solution/USAGE.md": codeIn("README.md", { language: "markdown" })[0],
  "markdown/solution/solve.py": "print(input().upper())\n",
});
const cwd = join(root, "markdown");
const env = envWithHoldout(t);

async function type(t, script) {
  const here = script.replaceAll("/srv/holdout", root).replaceAll("/backups", root);
  const { exitCode, stdout, stderr } = await runProcess(["sh", "-ec", here], { cwd, env });
  t.equal(exitCode, 0, script.split("\n")[0], { stderr });
  return stdout;
}
const typeUnder = (t, page, heading) => type(t, codeIn(`docs/${page}.md`, { heading }).join("\n"));

let server;
t.teardown(async () => {
  server.stop();
  await server.result;
});

await t.test("three commands lead from a spreadsheet to a verdict", async (t) => {
  const [init, serve, submit] = codeIn("README.md")[2].split("\n");
  [, env.HOLDOUT_TOKEN] = /HOLDOUT_TOKEN=(\S+)/.exec(await type(t, init));
  server = startProcess(["sh", "-c", `exec ${serve} --port 0`], { cwd, env });
  await printed(server, /is serving/);
  t.match(await type(t, submit), /tested, 2 of 3 tests passed/);
});

await t.test("amending a limit, changing the tests, and comparing results", async (t) => {
  await typeUnder(t, "owners", "What is frozen");
  t.match(await type(t, "holdout requirements"), /within 30 seconds/);
  t.match(await typeUnder(t, "owners", "Adding and retiring tests"), /base +3 +2 .*\ninc-001 +1 +1 /);
  t.match(await typeUnder(t, "owners", "Workers and results"), /s001 +worker +2\/3 +1\/2/);
  t.match(readFileSync(join(cwd, "results.csv"), "utf8"), /s001,worker,tested/);
});

await t.test("backing up, unblocking and restoring", async (t) => {
  await typeUnder(t, "operators", "Disk and backups");
  t.ok(existsSync(join(root, "restored/.holdout/holdout.db")));
  await type(t, "git --git-dir .holdout/benchmark.git update-ref refs/heads/main main~1; ! holdout verify");
  await typeUnder(t, "owners", "When the service is blocked");
  await type(t, "holdout verify");
});
