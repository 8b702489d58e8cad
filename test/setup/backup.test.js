import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import t from "tap";
import { create, extract } from "tar";
import { backUp } from "#server/setup/backup.js";
import { restore } from "#server/setup/restore.js";
import { gitdirOf, layerOf } from "../benchmark/support.js";
import { cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { makeProject, RIGHT, startServer } from "../support/server.js";

await t.test("a backup taken under load restores to a service with the same answers", async (t) => {
  const outside = tempDir(t, { "task.md": "Shout.\n" });
  const live = await startServer(t, {
    sheet: { budget: 1000, task: join(outside, "task.md"), assets: ["data/train.txt"] },
    files: { "data/train.txt": "public", ".claude/agents/notes.txt": "mine" },
  });
  const first = await live.submit(RIGHT);
  writeFiles(live.dir, { ".holdout/wiki/notes.md": "remembered" });

  const file = join(tempDir(t), "backup.tar.gz");
  let backingUp = true;
  const keep = async (work) => {
    for (let round = 0; backingUp; round++) await work(round);
  };
  const load = Promise.all([
    keep((round) => live.submit(RIGHT, { dry_run: round % 2 === 1 && round < 40 })),
    keep(async (round) =>
      round < 30 ? live.owner.post("/v1/admin/layers", layerOf(`word${round}`)) : live.submit(RIGHT),
    ),
  ]);
  const backup = await cli(t, ["backup", live.dir, file]);
  backingUp = false;
  await load;
  t.match(backup, { exitCode: 0, stderr: /^$/ });
  t.equal(statSync(file).mode & 0o777, 0o600);

  const dir = join(tempDir(t), "elsewhere");
  const task = (await live.worker.get("/v1/task")).body;
  rmSync(join(outside, "task.md"));
  t.match(await cli(t, ["restore", file, dir]), { exitCode: 0, stdout: /Restored and verified/ });
  t.equal(statSync(join(dir, ".holdout")).mode & 0o777, 0o700);
  for (const path of [
    ".holdout/wiki/notes.md",
    ".claude/agents/notes.txt",
    `.holdout/deliverables/${first.submission_id}.zip`,
  ]) {
    t.strictSame(readFileSync(join(dir, path)), readFileSync(join(live.dir, path)), path);
  }

  const { app, worker } = await startServer(t, { project: { ...live.project, dir } });
  t.match(app.reviewer.report(first.submission_id), { run: { status: "done" } }, "the journal came too");
  t.strictSame(await worker.wait(first.submission_id), first);
  t.has((await worker.get("/v1/task")).body, {
    text: task.text,
    assets: [{ sha256: task.assets[0].sha256 }],
  });
  const { submissions } = (await worker.get("/v1/submissions")).body;
  for (const { submission_id } of submissions.filter(({ status }) => status !== "awaiting_upload")) {
    const [restored, original] = await Promise.all(
      [worker, live.worker].map((side) => side.wait(submission_id)),
    );
    t.has(restored, { status: original.status, base: original.base });
  }
});

await t.test("restore syncs every file before it says that it is done", async (t) => {
  const { dir } = await makeProject(t);
  const [file, target] = ["backup.tar.gz", "new"].map((name) => join(tempDir(t), name));
  await backUp(dir, file);
  const handle = await open(file);
  await handle.close();
  const synced = new Set();
  t.capture(Object.getPrototypeOf(handle), "sync", async function () {
    synced.add((await this.stat()).ino);
  });

  await restore(file, target);
  const isLost = (path) => !synced.has(statSync(join(target, path)).ino);
  t.strictSame(readdirSync(target, { recursive: true }).filter(isLost), []);
});

await t.test("restore takes only a whole, true backup, and overwrites nothing", async (t) => {
  const { dir } = await makeProject(t);
  const work = tempDir(t);
  const [file, bad, target] = ["good.tar.gz", "bad.tar.gz", "new"].map((name) => join(work, name));
  await backUp(dir, file);
  await t.rejects(backUp(dir, join(dir, "holdout.yaml")), /part of the project/);
  await t.rejects(restore(file, dir), { code: "already_exists" });
  await t.rejects(restore(bad, target), /does not exist/);

  const bytes = readFileSync(file);
  const flipped = Buffer.from(bytes).fill(1, 2000, 2004);
  for (const content of [bytes.subarray(0, bytes.length - 100), flipped, "text", gzipSync("text")]) {
    writeFileSync(bad, content);
    await t.rejects(restore(bad, target), /not a whole Holdout backup/);
  }

  const cwd = tempDir(t);
  await extract({ file, cwd });
  rmSync(join(gitdirOf(cwd), "objects"), { recursive: true });
  await create({ file: bad, cwd, gzip: true }, ["."]);
  await t.rejects(restore(bad, target), /not a whole Holdout backup: .*missing or damaged/);
  t.strictSame(readdirSync(work).sort(), ["bad.tar.gz", "good.tar.gz"]);
});
