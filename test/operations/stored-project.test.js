import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { extract } from "tar";
import { packagePath } from "#server/support/package.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startServer } from "../support/server.js";

const FIXTURES = packagePath("test/fixtures");

for (const archive of readdirSync(FIXTURES).filter((name) => name.endsWith(".tar.gz"))) {
  await t.test(`${archive} opens whole, and goes on working`, async (t) => {
    const dir = tempDir(t);
    await extract({ file: join(FIXTURES, archive), cwd: dir, preserveOwner: false });
    const { worker_token, replies } = JSON.parse(readFileSync(join(dir, "recorded.json"), "utf8"));
    const owner_token = readFileSync(join(dir, ".holdout/owner.token"), "utf8").trim();
    const holdout = (...args) => cli(t, args, { cwd: dir });

    t.equal((await holdout("verify")).exitCode, 0);
    t.has((await holdout("run", "replay", "review-s001", "--ci")).json(), { status: "match" });
    t.match((await holdout("wiki", "pack", "--worker", "worker")).stdout, /Late letters stay small/);

    const { worker, owner } = await startServer(t, { project: { dir, worker_token, owner_token } });
    for (const [path, reply] of Object.entries(replies)) {
      t.has((await (path.startsWith("/v1/admin") ? owner : worker).get(path)).body, reply, path);
    }
    t.equal((await owner.get("/ui/submissions/s001")).status, 200);

    t.has((await worker.get("/v1/requirements")).body.output, { sealed: true }, "it was measured before");

    await owner.post("/v1/admin/queue/resume");
    t.has(await worker.wait("s002"), {
      status: "tested",
      tests: { total: 3, passed: 3 },
      base: { total: 2 },
    });
    t.has((await owner.post("/v1/admin/submissions/s001/rejudge")).body, { tests: { total: 3, passed: 1 } });
  });
}
