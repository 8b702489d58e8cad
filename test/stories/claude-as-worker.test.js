import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cli } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { startModel } from "../support/model.js";
import { CAPITALS, put, RIGHT, startServer } from "../support/server.js";

await t.test("the line that init prints connects Claude Code, which calls all four tools", async (t) => {
  const dir = tempDir(t, {
    "holdout.yaml": "benchmark: { tests: tests.jsonl }\n",
    "task.md": "Write the input in capitals.\n",
    "tests.jsonl": jsonLines(CAPITALS),
  });
  const [printedLine] = /claude mcp add .*/.exec((await cli(t, ["init", dir])).stdout);
  const { url } = await startServer(t, { project: { dir } });
  const line = printedLine.replace(/http:\/\/[^/]+/, url); // tests serve on a free port

  async function uploadAndQuery({ results }) {
    const { submission_id, upload_url } = results.at(-1).value;
    await put(upload_url, RIGHT);
    return { tool: "query", input: { submission_id, wait_seconds: 50 } };
  }
  const model = await startModel(t, {
    default: [
      { tool: "task" },
      { tool: "requirements" },
      { tool: "submit" },
      uploadAndQuery,
      { text: "Done." },
    ],
  });
  const { exitCode, stderr } = await runProcess(
    ["sh", "-c", `${line} && claude -p "Do the task." --tools "" --allowedTools mcp__holdout`],
    { cwd: tempDir(t), env: { ...model.env, PATH: `${packagePath("node_modules/.bin")}:${model.env.PATH}` } },
  );

  t.equal(exitCode, 0, stderr);
  t.has(model.requests.at(-1).results, [
    { name: "mcp__holdout__task", value: { text: "Write the input in capitals.\n" } },
    { name: "mcp__holdout__requirements", isError: false },
    { name: "mcp__holdout__submit", value: { submission_id: "s001" } },
    { name: "mcp__holdout__query", value: { submission: { status: "tested", tests: { passed: 3 } } } },
  ]);
});
