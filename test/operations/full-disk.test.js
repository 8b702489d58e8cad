import { readdirSync } from "node:fs";
import t from "tap";
import { startProcess } from "#server/support/process.js";
import { needsMounts, openDir } from "../sandbox/owners.js";
import { cleanEnv, HOLDOUT, printed } from "../support/cli.js";
import { caller, makeProject, RIGHT } from "../support/server.js";
import { until } from "../support/wait.js";

await t.test("a review that meets a full disk is failed and free, and clears up", needsMounts, async (t) => {
  const { dir, worker_token } = await makeProject(t);
  const TMPDIR = openDir(t);
  const onSmallDisk = `mount -t tmpfs -o size=12M small ${TMPDIR} && exec "$@"`;
  const server = startProcess(
    ["unshare", "--mount", "sh", "-c", onSmallDisk, "sh", ...HOLDOUT, "serve", dir],
    {
      env: cleanEnv(t, { TMPDIR }),
    },
  );
  t.teardown(() => (server.stop(), server.result));
  const worker = caller(t, (await printed(server, /is serving .* at (\S+)\n/))[1], worker_token);

  const fillers = {
    "while it is unpacked": { ...RIGHT, filler: Buffer.alloc(20_000_000) },
    "while it installs": { "USAGE.md": "---\ninstall: head -c 20M /dev/zero >filler\nrun: cat\n---\n" },
  };
  for (const [when, files] of Object.entries(fillers))
    t.has(await worker.submit(files), { status: "failed" }, when);
  t.has((await worker.get("/v1/submissions")).body.service, { counted: 0, attempts_remaining: 20 });
  t.has(await worker.submit(RIGHT), { status: "tested" });

  const scratch = () => readdirSync(`/proc/${server.child.pid}/root${TMPDIR}`, { recursive: true });
  await t.resolves(until(() => !scratch().some((path) => /USAGE\.md|filler/.test(path))));
});
