import { symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { cli } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { RIGHT, running, startServer } from "../support/server.js";

const files = { "examples.jsonl": jsonLines([{ input: "open", expected: "OPEN" }]) };
const serverWith = (benchmark, more) =>
  startServer(t, {
    files: { ...files, ...more },
    sheet: { benchmark: { examples: "examples.jsonl", ...benchmark } },
  });
const check = (t, { url, worker }, deliverable, env) =>
  cli(t, ["check", tempDir(t, deliverable), "--local", "--json"], {
    env: { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token, ...env },
  });

await t.test("a sealed worker sees all output on its own machine, and uses nothing", async (t) => {
  const server = await serverWith();
  await server.submit(RIGHT);
  const passing = await check(t, server, { "USAGE.md": "---\ninstall: echo built\nrun: tr a-z A-Z\n---\n" });
  t.equal(passing.exitCode, 0);
  t.match(passing.json(), { status: "checked", examples: { passed: 1 }, feedback: /built/ });

  const writing = await check(t, server, running("echo overheard >&2; touch beside"));
  t.equal(writing.exitCode, 1);
  t.match(writing.json().feedback, /overheard.*`read_only`/s, "it runs in the same sandbox");
  t.equal((await server.worker.get("/v1/submissions")).body.submissions.length, 1);
  t.notMatch(JSON.stringify((await server.worker.get("/v1/local-check")).body), /THREE|tests\.jsonl/);
});

await t.test("it works without a sandbox, and without the owner's grader", async (t) => {
  const grader = `import json, sys
for line in sys.stdin:
    case = json.loads(line)
    print(json.dumps({"id": case["id"], "metrics": {"correct": int(case["output"] == case["expected"])}}), flush=True)
`;
  const benchmark = { interface: "jsonl", grader: { command: ["python3", "g.py"], files: ["g.py"] } };
  const server = await serverWith(benchmark, { "g.py": grader });
  const bin = tempDir(t);
  for (const name of ["sh", "sed"]) symlinkSync(`/bin/${name}`, join(bin, name));
  const deliverable = running("echo token=$HOLDOUT_TOKEN. >&2; sed s/input/output/");
  const result = await check(t, server, deliverable, { PATH: bin });
  t.match(result, { exitCode: 0, stderr: /nothing is graded here.*runs without one/s });
  t.match(result.json().feedback, /not graded here.*answered.*Output:\s+open.*token=\./s);
});
