import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import t from "tap";
import { until } from "../support/wait.js";
import {
  childrenOf,
  markedSleep,
  NOBODY,
  needsMounts,
  needsRoot,
  openDir,
  startOwner,
  USERS,
} from "./owners.js";

const writable = (source) => ({
  cwd: "/app",
  mounts: [{ source, target: "/app", writable: true }],
  limits: { diskMb: 64 },
});

for (const [name, condition, user] of USERS) {
  await t.test(name, condition, async (t) => {
    const TMPDIR = openDir(t, {}, 0o1777);
    const start = (t) => startOwner(t, { user, env: { TMPDIR } });

    async function startBusy(t) {
      const owner = start(t);
      const { sleep, count } = markedSleep();
      const folder = await owner.scratch();
      const running = owner.run(`touch secret; setsid ${sleep} & ${sleep}`, writable(folder));
      await until(() => count() === 2);
      return { owner, folder, running, count };
    }

    await t.test("when the server is killed, no process and no file is left", async (t) => {
      const { owner, count } = await startBusy(t);
      await owner.kill();
      await until(() => readdirSync(TMPDIR).length === 0);
      t.equal(count(), 0);
    });

    await t.test(
      "when all of ours is killed, the sandboxes die too, and the next start sweeps up",
      async (t) => {
        const { owner, folder, count } = await startBusy(t);
        for (const { pid } of childrenOf(owner.pid)) process.kill(pid, "SIGKILL");
        await owner.kill();
        await until(() => count() === 0);
        t.ok(existsSync(folder));

        const live = await start(t).scratch();
        t.notOk(existsSync(dirname(folder)));
        await start(t).scratch();
        t.ok(existsSync(live), "but never what another process is using");
      },
    );

    await t.test("a helper that dies is our fault, and is replaced", async (t) => {
      const { owner, running } = await startBusy(t);
      process.kill(childrenOf(owner.pid).find(({ command }) => command.includes("helper")).pid, "SIGKILL");
      await t.rejects(running, { code: "sandbox_unavailable" });
      t.has(await owner.run("true"), { exitCode: 0 });
    });

    await t.test("removal follows no link, and is not stopped by depth or permissions", async (t) => {
      const { run, scratch, remove } = start(t);
      const outside = openDir(t, { kept: "kept" }, 0o777);
      const folder = await scratch();
      const deep = `python3 -S -c 'import os\nfor _ in range(60): os.mkdir("d" * 100); os.chdir("d" * 100)'`;
      await run(`ln -s ${outside} link; ${deep}; mkdir -p a/b; chmod 0 a/b a`, writable(folder));
      t.equal(readdirSync(folder).length, 3);
      await remove(folder);
      t.notOk(existsSync(folder));
      t.equal(readFileSync(join(outside, "kept"), "utf8"), "kept");
    });
  });
}

await t.test("other local users cannot read root's scratch space", needsRoot, async (t) => {
  const { run, scratch } = startOwner(t);
  const folder = await scratch();
  await run("echo hidden >input; chmod 777 . input", writable(folder));
  t.match(
    spawnSync("cat", [join(folder, "input")], { ...NOBODY, encoding: "utf8" }).stderr,
    /Permission denied/,
  );
});

await t.test("a full disk is our fault, unless the command filled it", needsMounts, async (t) => {
  const TMPDIR = openDir(t);
  const under = [
    "unshare",
    "--mount",
    "sh",
    "-c",
    `mount -t tmpfs -o size=12M small ${TMPDIR} && exec "$@"`,
    "sh",
  ];
  const { run, scratch, remove } = startOwner(t, { under, env: { TMPDIR } });
  const folder = await scratch();
  const fill = "head -c 32M /dev/zero >big";
  t.has(await run(fill, writable(folder)), { outcome: "disk" });
  await t.rejects(run(fill, writable(await scratch())), { code: "disk_full" });
  await remove(folder);
  const forged = "echo No space left on device >&2; exit 1";
  t.has(await run(forged, writable(await scratch())), { exitCode: 1 }, "saying so is not enough");
});
