import { readdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import t from "tap";
import { startProcess } from "#server/support/process.js";
import { needsMounts, openDir } from "../sandbox/owners.js";
import { cleanEnv, HOLDOUT, printed } from "../support/cli.js";
import { caller, makeProject, RIGHT } from "../support/server.js";
import { until } from "../support/wait.js";

await t.test(
  "a full disk is free unless the install filled it, and is cleared up",
  needsMounts,
  async (t) => {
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

    const attemptsLeft = async () => (await worker.get("/v1/submissions")).body.service.attempts_remaining;
    const installing = (command) => ({ "USAGE.md": `---\ninstall: ${command}\nrun: cat\n---\n` });

    t.has(await worker.submit({ ...RIGHT, filler: Buffer.alloc(20_000_000) }), { status: "failed" });
    t.equal(await attemptsLeft(), 20, "a zip that cannot be unpacked is free");

    const filling = await worker.submit(installing("head -c 20M /dev/zero >filler; sleep 599"));
    t.match(filling, { status: "invalid", reason: /more than the server has free/ });
    t.equal(await attemptsLeft(), 19, "an install that fills the disk is stopped, and charged");
    await until(async () => (await worker.get("/health")).status === 200);

    const disk = `/proc/${server.child.pid}/root${TMPDIR}`;
    const { bavail, bsize } = statfsSync(disk);
    writeFileSync(`${disk}/other`, Buffer.alloc(bavail * bsize - 200_000));
    t.match(await worker.get("/health"), { status: 507, body: { code: "disk_full" } });
    t.has(await worker.submit(installing("head -c 400K /dev/zero >filler")), { status: "failed" });
    t.equal(await attemptsLeft(), 19, "one that finds the disk full is not");
    rmSync(`${disk}/other`);
    t.has(await worker.submit(RIGHT), { status: "tested" });

    const scratch = () => readdirSync(disk, { recursive: true });
    await t.resolves(until(() => !scratch().some((path) => /USAGE\.md|filler/.test(path))));
  },
);
