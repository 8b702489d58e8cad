/** Runs the code in the manual, taken from the pages themselves. */
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { parse } from "yaml";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, HOLDOUT } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { RIGHT, running, startServer } from "../support/server.js";
import { zipOf } from "../support/zip.js";

const server = await startServer(t);
const env = cleanEnv(t, {
  HOLDOUT_URL: server.url,
  HOLDOUT_TOKEN: server.worker.token,
  GITHUB_SHA: "abc123",
});
const counted = async () => (await server.worker.get("/v1/submissions")).body.service.counted;

/** The first block of code after a heading. */
function codeUnder(page, heading) {
  const [, section] = readFileSync(packagePath("docs", page), "utf8").split(`## ${heading}\n`);
  return /```\w+\n(.*?)```/s.exec(section)[1];
}

t.test("the curl recipe", async (t) => {
  const script = codeUnder("ci.md", "With only curl and jq");
  const run = (files) =>
    runProcess(["sh", "-c", script], { env, cwd: tempDir(t, { "deliverable.zip": zipOf(files) }) });

  t.match(await run(RIGHT), { exitCode: 0, stdout: /passes/ });
  t.has(await run(RIGHT), { exitCode: 0 });
  t.equal(await counted(), 1, "running it again is free");
  t.match(await run(running("cat")), { exitCode: 1, stdout: /fail/ });
  t.match(await run({ "README.md": "" }), { exitCode: 1, stdout: /no USAGE.md/ });
});

t.test("the submitting step of the GitHub Actions recipe", async (t) => {
  const { steps } = parse(codeUnder("ci.md", "GitHub Actions")).jobs.validate;
  const { run } = steps.find((step) => step.run?.startsWith("holdout"));
  const cwd = tempDir(t, RIGHT);
  t.has(await runProcess(["sh", "-c", run.replace("holdout", '"$@"'), "sh", ...HOLDOUT], { env, cwd }), {
    exitCode: 0,
  });
  t.match(readFileSync(join(cwd, steps.at(-1).with.path), "utf8"), /<testsuites tests="2" failures="0"/);
});

t.test("the JavaScript example", async (t) => {
  const cwd = tempDir(t, { "example.mjs": codeUnder("agents.md", "From JavaScript or TypeScript") });
  writeFiles(join(cwd, "my-solution"), RIGHT);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(packagePath(), join(cwd, "node_modules/holdout"));
  t.match(await runProcess([process.execPath, "example.mjs"], { env, cwd }), {
    stdout: /^tested .*passed: 3/,
  });
});
