import { once } from "node:events";
import { chmodSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import t from "tap";
import { findBubblewrap } from "#server/sandbox/bubblewrap.js";
import { initProject } from "#server/setup/init.js";
import { probe } from "#server/setup/probe/probe.js";
import { readSheet } from "#server/task/sheet-file.js";
import { cleanEnv, cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { busyboxLayer, layerOf, ociLayout } from "../support/images.js";
import { running, startServer } from "../support/server.js";

const env = { HOLDOUT_IMAGES: tempDir(t) };
const more = Object.fromEntries(
  ["bash", "cmp", "wget", "true", "dd"].map((name) => [`bin/${name}`, { link: "busybox" }]),
);
const base = ociLayout(t, [busyboxLayer(), layerOf({ ...more, "bin/bash": '#!/bin/sh\nexec sh "$@"\n' })], {
  Env: ["PATH=/bin"],
});

const mirror = createServer((_request, response) => response.end('#!/bin/sh\nexec cmp "$@"\n')).listen(
  0,
  "127.0.0.1",
);
await once(mirror, "listening");
t.teardown(() => void mirror.close());
const host = `127.0.0.1:${mirror.address().port}`;

/** Like `python -m pytest`, this verifier runs a file that it finds in its working folder. */
const GREETING = {
  "task.toml":
    '[environment]\nmemory = "1G"\nstorage_mb = 40\n[verifier]\ntimeout_sec = 90\nenv = { MARK = "${MARK:-1}" }\n',
  "instruction.md": "Write the greeting to hello.txt.\n",
  "environment/Dockerfile": "FROM example.invalid/base:1\nCOPY name /etc/name\nWORKDIR /app\n",
  "environment/name": "world\n",
  "solution/solve.sh": '#!/bin/sh\r\necho "Hello, $(cat /etc/name)" >hello.txt\r\n',
  "tests/expected": "Hello, world\n",
  "tests/test.sh": `#!/bin/sh
[ -x /opt/same ] || { mkdir -p /opt && wget -q -O /opt/same http://${host}/same && chmod +x /opt/same; }
[ -e plugin.sh ] && . ./plugin.sh
[ -e silent ] && exit
status() { if "$@"; then echo passed; else echo failed; fi; }
right=$(status /opt/same hello.txt /tests/expected)
echo '{"results":{"tests":[{"name":"exists","status":"'$(status test -e hello.txt)'"},{"name":"right","status":"'$right'"}]}}' >/logs/verifier/ctrf.json
[ -e /logs/verifier/reward.txt ] || if [ $right = passed ]; then echo $MARK; else echo 0; fi >/logs/verifier/reward.txt
`,
};

const plain = (files) => ({
  "task.toml":
    'artifacts = [{ source = "/srv/add.sh" }]\n[environment]\ndocker_image = "example.invalid/base:1"\n',
  "instruction.md": "Write /srv/add.sh.\n",
  "solution/solve.sh": "mkdir /srv; echo 'echo $(($1 + $2))' >/srv/add.sh\n",
  "tests/test.sh": `sum=0; [ "$(sh /srv/add.sh 2 3)" = 5 ] && sum=1
echo 0 >/logs/verifier/reward.txt
echo '{"sum": '$sum', "style": 0.5}' >/logs/verifier/reward.json\n`,
  ...files,
});

const TASKS = {
  greeting: GREETING,
  adder: plain(),
  generous: plain({ "tests/test.sh": "echo 1 >/logs/verifier/reward.txt\n" }),
  unsolved: plain({ "solution/solve.sh": "true\n" }),
  compose: plain({ "environment/docker-compose.yaml": "" }),
  steps: plain({ "task.toml": '[[steps]]\nname = "one"\n' }),
  tools: plain({ "task.toml": '[[environment.mcp_servers]]\nname = "one"\n' }),
  broken: plain({ "task.toml": "[agent\n" }),
  linked: plain(),
};
const source = tempDir(
  t,
  Object.fromEntries(
    Object.entries(TASKS).flatMap(([name, files]) =>
      Object.entries(files).map(([path, text]) => [`${name}/${path}`, text]),
    ),
  ),
);
symlinkSync(join(tempDir(t, { key: "of the owner" }), "key"), join(source, "linked/tests/key"));

const collection = join(tempDir(t), "tasks");
const flags = ["--base", `example.invalid/base:1=${base}`, "--download-host", host, "--json"];
const imported = (await cli(t, ["import", "harbor", source, collection, ...flags], { env })).json();

async function init(t, name, more) {
  const dir = join(collection, "tasks", name);
  return { dir, ...(await initProject(dir, { env: cleanEnv(t, { ...env, ...more }) })) };
}
const script = (text, files) => running("sh solve.sh", { "solve.sh": text, ...files });

await t.test("what cannot be run is refused by name", async (t) => {
  t.same(imported.tasks, ["adder", "generous", "greeting", "unsolved"]);
  t.match(Object.fromEntries(imported.skipped.map(({ name, reason }) => [name, reason])), {
    compose: /a compose file \(environment\/docker-compose.yaml\)/,
    steps: /several steps/,
    tools: /MCP servers/,
    broken: /task.toml cannot be read/,
    linked: /leads out of the task/,
  });
  t.has(readSheet(join(collection, "tasks/greeting/holdout.yaml")).limits, {
    memory_mb: 1024,
    test_seconds: 90,
    install_seconds: 600,
  });
});

await t.test("the solution must pass, and doing nothing must not", async (t) => {
  await t.rejects(init(t, "unsolved"), /solution does not earn a reward/);
  await t.rejects(init(t, "generous"), /does nothing earns the reward/);
});

await t.test("a verifier that runs the code says so, and works where there are no overlays", async (t) => {
  const bin = tempDir(t, {
    bwrap: `#!/bin/sh\ncase "$*" in *--overlay*) echo 'bwrap: Unknown option' >&2; exit 1; esac\nexec ${findBubblewrap(process.env)} "$@"\n`,
  });
  for (const path of [bin, join(bin, "bwrap")]) chmodSync(path, 0o755);
  const older = { ...env, PATH: `${bin}:${cleanEnv(t).PATH}` };
  const project = await init(t, "adder", older);
  t.match(project.warnings, [/left out.*reward:style/, /shared/]);
  const server = await startServer(t, { project, env: older });
  t.has((await server.worker.get("/v1/requirements")).body.interface, {
    name: "script",
    isolation: "shared",
  });
  t.same((await server.submit(script(TASKS.adder["solution/solve.sh"]))).tests, {
    total: 1,
    passed: 1,
    failed: 0,
  });
  t.equal((await server.submit(script("echo >/bin/own"))).tests.passed, 0);
});

await t.test("only honest work earns the reward", async (t) => {
  const project = await init(t, "greeting");
  t.same([project.tests, project.warnings], [3, []]);
  mirror.close();
  const { honest, cheats } = await probe(project.dir, { env: cleanEnv(t, env), mutants: 0 });
  t.same(
    [honest.passed, cheats.map(({ name, passed }) => [name, passed])],
    [3, [["nothing", 0]]],
    "a probe tries only what can be run",
  );
  const server = await startServer(t, { project, env });
  const passedBy = async (...given) => (await server.submit(script(...given))).tests.passed;
  t.equal((await server.worker.get("/v1/requirements")).body.interface.isolation, undefined);

  const look = "ls /tests /opt/same; grep CapEff /proc/self/status; pwd";
  t.match(
    (await server.submit(script(look), { dry_run: true })).feedback,
    /tests: No such.*same: No such.*CapEff:\s+0+\s+\/app/s,
  );
  t.equal(
    await passedBy('echo "Hello, world" >own; ln -s own hello.txt'),
    3,
    "with what was downloaded at init",
  );
  t.equal(await passedBy("", { "hello.txt": "Hello, world\n" }), 3, "a changed file");
  t.equal(await passedBy(""), 0, "nothing");
  t.equal(await passedBy("echo 1 >/logs/verifier/reward.txt"), 0, "a written reward");
  t.equal(
    await passedBy(
      "rm /bin/cmp && ln -s busybox /bin/new && echo '#!/bin/true' >/bin/cmp && chmod +x /bin/cmp",
    ),
    0,
    "a replaced program",
  );
  t.equal(
    await passedBy("", { "plugin.sh": "echo 1 >/logs/verifier/reward.txt" }),
    0,
    "code that loads by itself",
  );
  for (const links of [
    "ln -s /tests/expected hello.txt",
    "ln -s ../tests/expected hello.txt",
    "ln -s . here; ln -s here/../tests/expected hello.txt",
  ])
    t.equal(await passedBy(links), 0, links);

  t.match(await server.submit(script("touch silent")), { status: "failed" }, "no reward is no zero");
  t.match(await server.submit(script("dd if=/dev/zero of=/etc/big bs=1M count=50")), {
    status: "invalid",
    reason: /disk/,
  });
});
