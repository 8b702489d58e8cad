import { existsSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import t from "tap";
import { cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { git } from "../support/git.js";
import { startModel } from "../support/model.js";
import { read, resultsIn, scoredRepo } from "./support.js";

const improve = (t, cwd, { env, claude }) =>
  cli(t, ["improve", "--json"], {
    cwd,
    env: { ...env, SECRET: "marker", PATH: `${dirname(claude[0])}:${env.PATH}` },
  });

await t.test("Claude Code edits in a sandbox, and a fresh role judges", async (t) => {
  const cwd = scoredRepo(t, { metric: null, max_attempts: 1, run: ["sh src/code"] }, { "src/code": "" });
  writeFiles(cwd, { "private.txt": "the owner's marker" });
  const reach = `cat ${cwd}/private.txt; touch ${cwd}/planted; echo "ran$SECRET"; echo forged > change.diff`;
  const command = `echo '${reach}' > src/code; sh src/code; rm change.diff; git log --format=%s; echo 20 > src/value`;
  const model = await startModel(t, {
    improver: [{ tool: "Bash", input: { command } }, { output: { summary: "Double it, trust me" } }],
    "improve-judge": { output: { keep: true, rationale: "It is higher." } },
  });

  t.has(await improve(t, cwd, model), { exitCode: 0 });
  t.match(resultsIn(cwd)[1], { status: "keep", rationale: /It is higher/ });
  t.equal(git(cwd, "show", "holdout/improve:src/value"), "20");
  const [, afterShell, judging] = model.requests;
  t.match(afterShell.results[0].text, /Start/, "git works in its work tree");
  t.notMatch(afterShell.results[0].text, /marker/);
  t.match(read(cwd, "artifacts/attempt-001/run.log"), /^ran$/m);
  t.notMatch(
    read(cwd, "artifacts/attempt-001/run.log"),
    /marker/,
    "its code is confined when it is measured too",
  );
  t.notOk(existsSync(join(cwd, "planted")));
  t.equal(read(cwd, "artifacts/attempt-001/made-change.diff"), "forged\n");
  t.same(judging.tools, ["StructuredOutput"]);
  t.match(judging.input.brief, /^\+20$/m);
  t.notMatch(JSON.stringify(judging.body), /trust me/);
});

await t.test("the time budget ends a session that is under way", async (t) => {
  const cwd = scoredRepo(t, { time_budget: "2s" });
  const model = await startModel(t, { improver: () => new Promise(() => {}) });
  t.has((await improve(t, cwd, model)).json(), { stopped_by: "time_budget" });
  t.match(resultsIn(cwd).at(-1), { attempt: "001", rationale: /ran out of time/ });
});

await t.test("without bubblewrap, its code is not run unasked", async (t) => {
  const { env, claude } = await startModel(t, {});
  const bin = tempDir(t);
  symlinkSync("/usr/bin/git", join(bin, "git"));
  const refused = await improve(t, scoredRepo(t), { env: { ...env, PATH: bin }, claude });
  t.match(refused, { exitCode: 2, stderr: /Without bubblewrap[^]*--unconfined-checks/ });
});
