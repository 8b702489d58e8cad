import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { diagnose, notLinux } from "#server/sandbox/diagnosis.js";
import { createSandbox } from "#server/sandbox/sandbox.js";
import { seccompFilter } from "#server/sandbox/seccomp.js";
import { cleanEnv, cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { makeProject } from "../support/server.js";
import { needsRoot, openDir, startOwner } from "./owners.js";

function check(t, { env, ...options }) {
  const sandbox = createSandbox({ ...options, env: cleanEnv(t, env) });
  t.teardown(() => sandbox.close());
  return sandbox.check();
}

const refused = (message, hint) => ({ code: "sandbox_unavailable", message, hint });

await t.test("without bubblewrap, serve says so and does not start", async (t) => {
  const { dir } = await makeProject(t);
  const { exitCode, stderr } = await cli(t, ["serve", dir], { env: { PATH: tempDir(t) } });
  t.equal(exitCode, 2);
  t.match(stderr, /bubblewrap.*not on PATH[^]*apt-get install bubblewrap/);
});

await t.test("a processor that the system call filter does not know is refused", async (t) => {
  t.throws(() => seccompFilter({ arch: "riscv64" }), refused(/built for riscv64/, /x64 or arm64/));
});

await t.test("where user namespaces are forbidden, nothing runs", async (t) => {
  const under = [
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--unshare-user",
    "--uid",
    "1",
    "--gid",
    "1",
    "--disable-userns",
  ];
  await t.rejects(startOwner(t, { under }).run("true"), refused(/namespace/, /user namespaces/i));
});

await t.test(
  "a sandbox in which Node.js cannot run is refused, and not left to fail deliverables",
  async (t) => {
    await t.rejects(check(t, { hiddenPaths: [process.execPath] }), refused(/Node\.js/, /runtime\.mounts/));
  },
);

await t.test("an old bubblewrap is named", async (t) => {
  const PATH = openDir(t);
  writeFileSync(join(PATH, "bwrap"), "#!/bin/sh\necho 'bwrap: Unknown option --size' >&2; exit 1", {
    mode: 0o755,
  });
  await t.rejects(
    check(t, { env: { PATH } }),
    refused(/Unknown option/, /0\.8 or later.*22\.04[^]*meson install/),
  );
});

await t.test("a wrong setting is named", async (t) => {
  await t.rejects(
    check(t, { runtime: { mounts: ["/no/such"] } }),
    refused(/runtime.mounts names \/no\/such/, /holdout.yaml/),
  );
  await t.rejects(check(t, { runtime: { mounts: ["/"] } }), refused(/would cover/, /only the folders/));
  await t.rejects(check(t, { runtime: { devices: ["/dev/none"] } }), refused(/runtime.devices/, /driver/));
  await t.rejects(check(t, { env: { TMPDIR: "/no/such" } }), refused(/scratch space/, /TMPDIR/));
});

await t.test("so is a mount that root's sandboxes could not read", needsRoot, async (t) => {
  await t.rejects(check(t, { runtime: { mounts: [tempDir(t)] } }), refused(/closed to other users/, /chmod/));
});

await t.test("each kind of host gets its own fix", async (t) => {
  const hintOn = ({ settings = {}, ...host }) =>
    diagnose(
      "bwrap: setting up uid map: Permission denied",
      {},
      { setting: (name) => settings[name], ...host },
    ).hint;

  const ubuntu = hintOn({ settings: { "kernel/apparmor_restrict_unprivileged_userns": "1" } });
  t.match(ubuntu, /apparmor_parser/);
  t.ok(existsSync(/install -m 644 (\S+)/.exec(ubuntu)[1]), "the profile is shipped");
  t.match(hintOn({ settings: { "user/max_user_namespaces": "0" } }), /sysctl -w user.max_user_namespaces/);
  t.match(hintOn({ inContainer: true }), /seccomp=unconfined/);
  t.match(hintOn({ underSystemd: true }), /RestrictNamespaces/);
  t.match(notLinux("darwin"), { message: /macOS/, hint: /Linux VM/ });
  t.match(notLinux("win32"), { message: /Windows/, hint: /WSL2/ });
});
