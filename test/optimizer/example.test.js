import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, HOLDOUT } from "../support/cli.js";
import { tempDir } from "../support/files.js";

t.setTimeout(180_000);

await t.test("the README's cycle, from a flaky step to a guard in CI", async (t) => {
  const cwd = tempDir(t);
  cpSync(packagePath("docs/examples/flaky-step"), cwd, { recursive: true });
  const read = (path) => readFileSync(join(cwd, path), "utf8");
  const ROLE = ".claude/agents/stock-reader.md";
  const original = read(ROLE);

  const blocks = [];
  for (const [, block] of read("README.md").matchAll(/```sh\n([^]*?)\n```/g)) {
    let printed = "";
    for (const line of block.split("\n")) {
      const script = `holdout() { ${HOLDOUT.join(" ")} "$@"; }\n${line}`;
      const { exitCode, stdout, stderr } = await runProcess(["sh", "-c", script], { cwd, env: cleanEnv(t) });
      t.equal(exitCode, Number(/exits (\d)/.exec(line)?.[1] ?? 0), line, { stdout, stderr });
      printed += stdout;
    }
    blocks.push({ printed, role: read(ROLE) });
  }

  const [, , polite, again, replayed] = blocks;
  t.match(polite.printed, /"result": ?"lost"[^]*failing/);
  t.equal(polite.role, original, "a proposal that loses its branch is not adopted");
  t.match(
    again.printed,
    /"result": ?"adopted"[^]*"ending": "failed"[^]*"ending": "finished"[^]*flaky +fixed/,
  );
  t.equal(again.role, read("proposals/call-again.md"));
  t.match(replayed.printed, /"total": ?42[^]*source_changed/);
});
