import { once } from "node:events";
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import t from "tap";
import { openWorker } from "#clients/worker/worker.js";
import { packFolder } from "#server/deliverable/pack.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { git, gitRepo } from "../support/git.js";
import { startServer } from "../support/server.js";

t.setTimeout(300_000);

const server = await startServer(t);
const env = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: server.worker.token };
const init = (t, dir, more) => cli(t, ["worker", "init", dir, "--json"], { env: { ...env, ...more } });

const dir = join(tempDir(t), "new");
const read = (path, top = dir) => readFileSync(join(top, path), "utf8");
const SCRIPTS = ".claude/skills/environment/scripts";

await t.test("init makes a worker of an empty folder, and keeps the token to itself", async (t) => {
  t.has((await init(t, dir)).json(), { remaining: 20, sandbox: "bubblewrap", environment_fault: null });
  t.equal(read("task.md"), "Write the input in capitals.\n");
  t.same(readdirSync(join(dir, ".claude/skills")), ["browser", "environment", "research-wiki"]);
  t.notOk(existsSync(join(dir, ".claude/agents/inspector.md")), "nothing of the validator's side");
  t.match(read("CLAUDE.md"), /Programs: node \d+/);
  t.equal((await cli(t, ["loop", "check", "research-iteration"], { cwd: dir })).exitCode, 0);

  for (const name of ["worker.token", "secrets.env"])
    t.equal(statSync(join(dir, ".holdout", name)).mode & 0o777, 0o600);
  git(dir, "add", "--all");
  t.notMatch(git(dir, "diff", "--cached"), server.worker.token);
  t.notMatch(git(dir, "ls-files"), ".holdout");
  const { leftOut } = await packFolder(dir, join(tempDir(t), "all.zip"), { include: ["**"] });
  t.same(
    leftOut.map(({ path }) => path),
    [".git/", ".holdout/", ".holdout-work/"],
  );
});

await t.test("init never overwrites the owner's files", async (t) => {
  const own = {
    "task.md": "Mine.\n",
    ".gitignore": "mine\n",
    ".claude/agents/implementer.md": "Mine.\n",
    "holdout.yaml": `\uFEFF# Mine.\r\nvalidator: ${server.url}\r\nlimits:\r\n`,
  };
  const repo = gitRepo(t, { ...own, "CLAUDE.md": "My notes." });
  writeFiles(repo, { "draft.py": "" });
  const { kept, uncommitted } = (await init(t, repo)).json();
  t.same({ kept, uncommitted }, { kept: ["holdout.yaml", "task.md"], uncommitted: ["draft.py"] });
  writeFiles(repo, {
    "CLAUDE.md": `${read("CLAUDE.md", repo)}More notes.\n`,
    ".holdout/secrets.env": "\uFEFFA=1\r\n  \r\nMY_KEY=hunter2-hunter2\r\n",
  });
  t.same((await init(t, repo, { HOLDOUT_URL: "", HOLDOUT_TOKEN: "" })).json().written, [], "a second time");

  for (const [path, text] of Object.entries(own)) t.equal(read(path, repo), text);
  t.match(
    read("CLAUDE.md", repo),
    /^My notes\.\n<!-- holdout:environment -->[^<]*: A, MY_KEY\n[^<]*<!-- \/holdout:environment -->\nMore notes\.\n$/,
  );
  t.notMatch(read("CLAUDE.md", repo), "hunter2");

  writeFiles(repo, { ".holdout/secrets.env": "MY KEY=hunter2\n" });
  await t.rejects(openWorker(repo, {}), { message: /not NAME=value/ });
  chmodSync(join(repo, ".holdout/secrets.env"), 0o644);
  await t.rejects(openWorker(repo, {}), { message: /open to other users/, hint: /chmod 600/ });
});

await t.test("a refusal names the cause, and writes nothing", async (t) => {
  const empty = tempDir(t);
  t.match(await init(t, empty, { HOLDOUT_TOKEN: "wrong" }), { exitCode: 2, stderr: /token/ });
  t.match(await cli(t, ["worker", "run"], { cwd: empty }), { exitCode: 2, stderr: /holdout worker init/ });
  t.same(readdirSync(empty), []);
  t.match(await init(t, server.dir), { exitCode: 2, stderr: /a validator's folder/ });
  t.match(await init(t, join(gitRepo(t, { "part/a": "" }), "part")), {
    exitCode: 2,
    stderr: /part of the repository/,
  });
  writeFileSync(join(empty, "holdout.yaml"), `validator: ${server.url}\nlimits:\n  cost: 5\n`);
  t.match(await init(t, empty), {
    exitCode: 2,
    stderr: /holdout.yaml:3: limits.cost: unknown key. Did you mean "cost_usd"/,
  });
});

await t.test("a draft of the environment's scripts is kept only if it works", async (t) => {
  const draft = tempDir(t);
  cpSync(join(dir, SCRIPTS), draft, { recursive: true });
  const stop = read(`${SCRIPTS}/stop.sh`);
  const tryDraft = () => cli(t, ["worker", "environment", draft], { cwd: dir });

  writeFiles(draft, { "stop.sh": "exit 0\n" });
  t.match(await tryDraft(), { exitCode: 1, stdout: /not kept:\nstop.sh did not end the run/ });
  t.equal(read(`${SCRIPTS}/stop.sh`), stop);

  writeFiles(draft, { "stop.sh": `${stop}# Mine.\n` });
  t.match(await tryDraft(), { exitCode: 0, stdout: /were kept/ });
  t.match(read(`${SCRIPTS}/stop.sh`), "# Mine.");
});

const needsChromium = { skip: !existsSync("/usr/bin/chromium") && "Chromium is not installed" };

await t.test("the browser skill renders a page from inside a role's sandbox", needsChromium, async (t) => {
  const page = "<body><script>document.body.append(6 * 7, ' rendered')</script>";
  const site = createServer((_request, response) =>
    response.setHeader("content-type", "text/html").end(page),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => site.close().closeAllConnections());

  const { confinement } = await openWorker(dir, cleanEnv(t));
  const workTree = { dir: join(dir, ".claude/skills/browser"), writable: false, readOnly: [] };
  const place = await confinement.workplace({ scratchDir: tempDir(t), workTree });
  const render = ["bash", "scripts/render.sh", `http://127.0.0.1:${site.address().port}/`];
  t.match(await runProcess(place.wrap(render), { env: {} }), { exitCode: 0, stdout: /42 rendered/ });
});
