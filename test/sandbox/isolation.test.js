import {
  chmodSync,
  closeSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  openSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import t from "tap";
import { tempDir, writeFiles } from "../support/files.js";
import { startStandIn } from "../support/stand-in.js";
import { installInto, needsMounts, needsRoot, openDir, startOwner, USERS } from "./owners.js";

const SECRET = "marker-7f3a91";

for (const [name, condition, user] of USERS) {
  await t.test(name, condition, async (t) => {
    const mount = openDir(t, {
      "open.txt": "open",
      ".git/objects/old": SECRET,
      "project/tests.jsonl": SECRET,
      "project/env/tool": "tool",
      "original.csv": SECRET,
      "closed/reference/main.py": SECRET,
    });
    chmodSync(join(mount, "closed"), 0o700);
    const links = openDir(t);
    symlinkSync(mount, join(links, "alias"));
    const leftOpen = openSync(join(mount, "original.csv"));
    t.teardown(() => closeSync(leftOpen));
    const { run, scratch } = startOwner(t, {
      user,
      env: { SERVER_SECRET: SECRET },
      stdio: [...Array.from({ length: 30 }, () => "ignore"), leftOpen],
      options: {
        runtime: {
          mounts: [join(links, "alias"), join(mount, "project/env")],
          env: { GIVEN: "yes" },
          path: ["/first"],
        },
        hiddenPaths: [
          ...["project", "project/.holdout", "original.csv", "closed/reference"].map((path) =>
            join(links, "alias", path),
          ),
          "/usr/share/doc",
        ],
      },
    });

    await t.test("the standard streams are real pipes, and the exit code comes back", async (t) => {
      const command = "cat /dev/stdin >/dev/stdout; echo note >/dev/stderr; exit 3";
      t.has(await run(command, { input: "héllo" }), {
        outcome: "exited",
        exitCode: 3,
        stdout: "héllo",
        log: "note\n",
      });
      t.has(await run("kill -9 $$"), { outcome: "exited", exitCode: 137 });
      t.has(await run("true", { input: Buffer.alloc(2 ** 20) }), { exitCode: 0 }, "input need not be read");
    });

    await t.test("there is no network", async (t) => {
      const listener = await startStandIn(t);
      const { log } = await run(
        `python3 -S -c 'import socket; socket.create_connection(("127.0.0.1", ${listener.port}))'`,
      );
      t.match(log, /ConnectionRefusedError/);
      t.same((await run("cut -d: -f1 -s /proc/net/dev")).stdout.match(/\b(lo|eth\w*|en\w*)\b/g), ["lo"]);
    });

    await t.test("nothing of the server's environment, files or processes shows", async (t) => {
      const { stdout } = await run(
        "env; cat /proc/*/environ /proc/*/cmdline; ls -l /proc/self/fd/ /etc /home /root",
      );
      t.notMatch(stdout, new RegExp(`${SECRET}|original.csv|shadow|owner-process`));
      t.match(stdout, /^GIVEN=yes$/m);
      t.match(stdout, /^PATH=\/first:/m);
      t.has(await run("awk BEGIN{}"), { exitCode: 0 }, "programs that Debian links through /etc are found");
      t.equal((await run("node --version")).stdout.trim(), process.version);
    });

    await t.test("hidden paths stay hidden under a mount and under /usr", async (t) => {
      const search = `grep -rs ${SECRET} ${mount} ${links}/alias/; ls /usr/share/doc`;
      t.equal((await run(search)).stdout, "");
      t.equal((await run(`cat ${links}/alias/open.txt ${mount}/project/env/tool`)).stdout, "opentool");

      rmSync(join(mount, "original.csv"));
      t.has(await run("true"), { exitCode: 0 }, "an original may be deleted");
      writeFileSync(join(mount, "original.csv"), SECRET);
      t.equal((await run(search)).stdout, "", "and put back");
    });

    await t.test("only the temporary folders can be written, and nothing is remembered", async (t) => {
      const mounts = [{ source: await scratch(), target: "/app" }];
      const folders = `/ /usr/bin /etc /dev /app /run/holdout/bin ${mount} ${mount}/project /usr/share/doc /var /tmp /var/tmp /dev/shm`;
      const { stdout } = await run(`for d in ${folders}; do touch $d/mine && echo $d; done`, { mounts });
      t.equal(stdout, "/tmp\n/var/tmp\n/dev/shm\n");
      t.equal((await run("ls /tmp/mine /var/tmp/mine /dev/shm/mine")).stdout, "");
    });

    await t.test("it has no privilege, and no way to one", async (t) => {
      t.match((await run("cat /proc/self/status")).stdout, /CapEff:\s+0+\n[^]*NoNewPrivs:\s+1/);
      t.not((await run("unshare --user true")).exitCode, 0);
      const { log } = await run(`python3 -S -c 'import os; os.memfd_create("unwatched")'`);
      t.match(log, /Function not implemented/);
      t.has(await run("ipcmk -M 56"), { exitCode: 0 }, "but for the tiny segment that PostgreSQL needs");
      for (const size of [4097, 2 ** 32 + 56])
        t.match((await run(`ipcmk -M ${size}`)).log, /not implemented/);
    });

    await t.test("a command can be kept from making symbolic links", async (t) => {
      const calls = ["", ", dir_fd=os.open('/tmp', 0)"].map((at) => `os.symlink('/etc', 'link'${at})`);
      for (const call of calls) {
        const command = ["python3", "-S", "-c", `import os; ${call}`];
        t.has(await run(command), { exitCode: 0 });
        t.match((await run(command, { noLinks: true })).log, /Operation not permitted/);
      }
    });

    await t.test("a command cannot pass its own failure off as ours", async (t) => {
      const forged = `for fd in 1 2 3 4 5 6 7 8 9; do echo 'bwrap: No permissions' >&$fd; done; exit 1`;
      t.has(await run(forged), { outcome: "exited", exitCode: 1 });
      t.has(await run("kill -9 -1; kill -9 0"), { outcome: "exited" });
      t.has(await run(`echo ${"x".repeat(200_000)}`), { exitCode: 126 });
      t.has(await run("echo \0"), { exitCode: 126 });

      const source = await scratch();
      await run("chmod 0 /app", {
        mounts: [{ source, target: "/app", writable: true }],
        limits: { diskMb: 1 },
      });
      t.has(await run("true", { cwd: "/app", mounts: [{ source, target: "/app" }] }), {
        outcome: "exited",
        exitCode: 2,
      });
    });
  });
}

await t.test(
  "root's Node.js, Holdout, mounts and TMPDIR may all lie under a private home",
  process.config.variables.node_shared ? { skip: "needs a Node.js that is one file" } : needsRoot,
  async (t) => {
    const home = writeFiles(tempDir(t), {
      "venv/tool": "tool",
      "private.txt": SECRET,
      ".nvm/etc/npmrc": `_auth=${SECRET}`,
      "tmp/.keep": "",
    });
    const node = join(home, ".nvm/bin/node");
    mkdirSync(join(home, ".nvm/bin"), { recursive: true });
    copyFileSync(process.execPath, node);
    const { run } = startOwner(t, {
      node,
      dir: installInto(join(home, "holdout")),
      env: { TMPDIR: join(home, "tmp") },
      options: { runtime: { mounts: [join(home, "venv"), join(home, ".nvm")] } },
    });
    const { stdout } = await run(
      `node -p process.execPath; cat ${home}/venv/tool ${home}/private.txt ${home}/.nvm/etc/npmrc`,
    );
    t.equal(stdout, `${node}\ntool`);
  },
);

await t.test("it works with what a hardened service is left with", needsMounts, async (t) => {
  const TMPDIR = openDir(t, {}, 0o1777);
  const seal = `mount --bind ${TMPDIR} ${TMPDIR} && mount -o remount,bind,ro / && umask 077 && exec "$@"`;
  const drop = "setpriv --no-new-privs --bounding-set -all --reuid 65534 --regid 65534 --clear-groups";
  const under = ["unshare", "--mount", "sh", "-c", seal, "sh", ...drop.split(" ")];
  const { run } = startOwner(t, { under, env: { TMPDIR } });
  t.has(await run("id -un && touch /tmp/file"), { exitCode: 0, stdout: "sandbox\n" });
});

const device = ["/dev/fuse", "/dev/loop-control", "/dev/net/tun"].find((path) => existsSync(path));

await t.test(
  "a device is passed through only when it is named",
  { skip: !device && "needs a spare device" },
  async (t) => {
    const look = `test -c ${device}`;
    t.has(await startOwner(t).run(look), { exitCode: 1 });
    const { run } = startOwner(t, { options: { runtime: { devices: [device] } } });
    t.has(await run(`${look} && test -d /sys/devices`), { exitCode: 0 });
  },
);
