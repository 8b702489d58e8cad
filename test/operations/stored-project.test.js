import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { extract } from "tar";
import { packagePath } from "#server/support/package.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startServer } from "../support/server.js";

const FIXTURES = packagePath("test/fixtures");

async function unpack(t, archive) {
  const dir = tempDir(t);
  await extract({ file: join(FIXTURES, archive), cwd: dir, preserveOwner: false });
  const { worker_token, ...recorded } = JSON.parse(readFileSync(join(dir, "recorded.json"), "utf8"));
  const owner_token = readFileSync(join(dir, ".holdout/owner.token"), "utf8").trim();
  const holdout = (...args) => cli(t, args, { cwd: dir });
  return { ...recorded, project: { dir, worker_token, owner_token }, holdout };
}

async function expectReplies(t, { worker, owner }, replies) {
  for (const [path, reply] of Object.entries(replies))
    t.has((await (path.startsWith("/v1/admin") ? owner : worker).get(path)).body, reply, path);
}

for (const archive of readdirSync(FIXTURES).filter((name) => name.startsWith("project-"))) {
  await t.test(`${archive} opens whole, and goes on working`, async (t) => {
    const { project, replies, holdout } = await unpack(t, archive);
    t.equal((await holdout("verify")).exitCode, 0);
    t.has((await holdout("run", "replay", "review-s001", "--ci")).json(), { status: "match" });
    t.match((await holdout("wiki", "pack", "--worker", "worker")).stdout, /Late letters stay small/);

    const { worker, owner } = await startServer(t, { project });
    await expectReplies(t, { worker, owner }, replies);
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

for (const archive of readdirSync(FIXTURES).filter((name) => name.startsWith("collection-"))) {
  await t.test(`${archive} opens whole, and goes on working`, async (t) => {
    const { project, replies, attestation, patch, holdout } = await unpack(t, archive);
    t.equal((await holdout("verify")).exitCode, 0);
    writeFileSync(join(project.dir, "result.jws"), attestation);
    t.equal((await holdout("attest", "--verify", "result.jws")).exitCode, 0);

    const server = await startServer(t, { project });
    await expectReplies(t, server, replies);
    t.has(await server.submit(Buffer.from(patch), { task: "half" }), { resolved: true, tests: { total: 2 } });
    await server.close();
    await holdout("admin", "close", "--task", "doubles", "--wait");
    const { standings } = (await holdout("admin", "standings", "--task", "doubles", "--json")).json();
    t.has(standings[0], { worker: "worker", score: 1, private_score: 1 });
  });
}
