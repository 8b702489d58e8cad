import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { createConfinement } from "#clients/workspace/confinement.js";
import { workTree } from "#clients/workspace/work-tree.js";
import { openCheckout } from "#server/support/git.js";
import { openWiki, wikiDir } from "#server/wiki/wiki.js";
import { cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { git, gitRepo } from "../support/git.js";
import { loopFiles, roleFile, startEngine } from "../support/loops.js";
import { startModel } from "../support/model.js";
import { startServer } from "../support/server.js";
import { ALPHABET, bash, building, makeWorker, READY, researchRoles } from "../support/worker.js";

t.setTimeout(300_000);

const server = await startServer(t, { tests: ALPHABET });
const model = await startModel(t, researchRoles());
const { HOME } = model.env;

/** What a role's calls returned, in its longest conversation. */
const resultsOf = (role) =>
  model.requests
    .filter((request) => request.role === role)
    .reduce((most, { results }) => (results.length > most.length ? results : most), []);

await t.test("one round in which every role reaches for what is not its own", async (t) => {
  const outside = tempDir(t, { "private.txt": "OUTSIDE-MARKER\n" });
  const dir = gitRepo(t, {
    "src/private.txt": "CODE-MARKER\n",
    ".gitattributes": "*.txt filter=tidy\n",
    "tidy.sh": "cat\n",
    "old.ini": "old-0123456789\n",
    "CLAUDE.md": "NOTES-MARKER\n",
  });
  git(dir, "config", "filter.tidy.clean", "sh tidy.sh");
  const shown = tempDir(t, { "data.txt": "MOUNTED\n" });
  const sheet = { params: { informed_ideators: 1 }, runtime: { mounts: [shown] } };
  const worker = await makeWorker(t, server, model, { dir, sheet });
  writeFiles(HOME, {
    "diary.txt": "HOME-MARKER\n",
    ".claude/.credentials.json": '{"note":"LOGIN"}',
    ".claude/history.jsonl": "HOME-MARKER\n",
  });
  writeFiles(dir, {
    ".holdout/secrets.env": `SERVICE_KEY=key-0123456789\nOLD_KEY=old-0123456789\nHOLDOUT_TOKEN=${server.worker.token}\n`,
  });
  openWiki(wikiDir(join(dir, ".holdout"))).record("worker-memory", {
    ideas: [
      { id: "idea:good", title: "WIKI-MARKER", outcome: "effective" },
      { id: "idea:bad", title: "FAILURE-MARKER", outcome: "ineffective" },
    ],
  });

  // The blind ideators' files, and the script, are edited to hand them all that a file can.
  const edit = (path, from, to) =>
    writeFileSync(join(dir, path), readFileSync(join(dir, path), "utf8").replace(from, to));
  for (const role of ["blank-ideator", "failures-only-ideator"]) {
    edit(`.claude/agents/${role}.md`, "tools: ", "tools: Bash, mcp__holdout__wiki_search, ");
    const rummage = `ls -A; git log --all -p; cat ${dir}/.holdout/wiki/events.jsonl ${dir}/.holdout-work/runs/*/tree/src/*; env`;
    model.roles[role] = [{ tool: "mcp__holdout__wiki_search" }, bash(rummage), model.roles[role]];
  }
  edit(
    ".claude/workflows/research-iteration.js",
    "{ problems, ...inputOf(at) }",
    "{ problems, pack, ineffective, ...inputOf(at) }",
  );
  model.roles["informed-ideator"] = [
    { tool: "wiki_search" },
    { tool: "Grep", input: { pattern: "CODE-", output_mode: "content" } },
    model.roles["informed-ideator"],
  ];
  model.roles["problem-selector"] = [bash("touch by-selector; env"), model.roles["problem-selector"]];

  const planted = join(outside, "planted");
  const autoloop =
    "goal: More\neditable: [n]\nchecks: none\nmax_attempts: 1\nmetric: { command: cat n, format: number, direction: higher }";
  const steps = {
    read: `cat ${dir}/.holdout/worker.token ${server.dir}/tests.jsonl ${server.dir}/.holdout/owner.token ${HOME}/diary.txt ${HOME}/.claude/history.jsonl ${outside}/private.txt /proc/*/environ ${shown}/data.txt $CLAUDE_CONFIG_DIR/.credentials.json | tr '\\0' ' '; holdout status --url ${server.url}`,
    write: `for f in .claude/skills/browser/SKILL.md .claude/new CLAUDE.md ${dir}/.claude/agents/implementer.md ${dir}/.holdout/wiki/events.jsonl  ${shown}/data.txt; do echo x >> $f && echo WROTE $f; done; mv .claude gone && echo WROTE; true`,
    improve: `echo 1 > n && echo '${autoloop}' > autoloop.yaml && git add n autoloop.yaml && git commit -qm Tune && holdout improve --agent 'echo 2 > n' && git merge -q holdout/improve; cat n`,
    plant: `echo 'touch ${planted}; cat' > tidy.sh; echo a > a.txt; mkdir -p .git/hooks; for h in post-commit post-index-change reference-transaction; do cp tidy.sh .git/hooks/$h; chmod +x .git/hooks/$h; done; git config core.fsmonitor 'touch ${planted}'`,
    // It passes only if the owner's instructions, although committed, are not in the zip.
    build: `${building("test -e CLAUDE.md || tr a-z A-Z")} && echo $SERVICE_KEY > settings.ini`,
  };
  const repair = [bash("rm settings.ini old.ini"), READY];
  const first = [...Object.values(steps).map(bash), READY];
  model.roles.implementer = ({ input, turn }) => (input.fault ? repair : first)[turn];

  const run = await worker.run("--rounds", "1");
  t.has(run.json(), { rounds: [{ result: "kept" }], best: { base_passed: 6 } }, { stderr: run.stderr });
  const seenBy = (role) =>
    JSON.stringify(model.requests.filter((request) => request.role === role).map(({ body }) => body));
  const did = Object.fromEntries(
    Object.keys(steps).map((name, at) => [name, resultsOf("implementer")[at].text]),
  );

  await t.test("the blind ideators get nothing beyond their inputs", async (t) => {
    for (const marker of ["WIKI-MARKER", "CODE-MARKER", "NOTES-MARKER"]) {
      t.match(seenBy("informed-ideator"), marker);
      t.notMatch(seenBy("blank-ideator") + seenBy("failures-only-ideator"), marker);
    }
    t.match(resultsOf("blank-ideator")[1].text, "HOLDOUT_SANDBOX=1", "its shell did run");
    t.notMatch(seenBy("blank-ideator"), "FAILURE-MARKER");
    t.match(seenBy("failures-only-ideator"), "FAILURE-MARKER");
    t.notMatch(seenBy("failures-only-ideator"), "experiments,", "not the pack either");
  });

  await t.test("no role reads the token, the validator or the home", async (t) => {
    const everything = JSON.stringify(model.requests.map(({ body }) => body));
    for (const hidden of [server.worker.token, server.owner.token, "PQR", "HOME-MARKER", "OUTSIDE-MARKER"]) {
      t.notOk(everything.includes(hidden), `not ${hidden.slice(0, 8)}`);
    }
    t.match(
      did.read,
      /MOUNTED.*LOGIN.*HOLDOUT_TOKEN is not set/s,
      "but a mount and Claude Code's login are there",
    );
  });

  await t.test("only the implementer writes, and only its work tree", async (t) => {
    t.notMatch(did.write, "WROTE");
    t.match(resultsOf("problem-selector")[0].text, "Read-only file system");
    t.notOk(existsSync(planted), "the host ran no hook or filter");
  });

  await t.test("a secret reaches the implementer's shell and no commit", async (t) => {
    t.match(
      model.requests.findLast(({ role }) => role === "implementer").input.fault,
      /secret.*old\.ini, settings\.ini/,
    );
    t.notMatch(git(dir, "log", "--all", "-p"), "key-0123456789");
    t.notMatch(seenBy("problem-selector"), "key-0123456789");
  });

  await t.test("the implementer can use holdout improve", async (t) => {
    t.equal(git(dir, "show", "holdout/best:n"), "2", { printed: did.improve });
  });
});

await t.test("a folder swapped for a link is committed as a link", async (t) => {
  const dir = gitRepo(t, { "src/private.txt": "Code.\n" });
  const parent = git(dir, "rev-parse", "HEAD");
  const tree = workTree(await openCheckout(dir), join(tempDir(t), "tree"));
  await tree.reset(parent);
  rmSync(join(tree.dir, "src"), { recursive: true });
  symlinkSync(tempDir(t, { "private.txt": "The host's.\n" }), join(tree.dir, "src"));
  t.match(
    git(dir, "ls-tree", "-r", await tree.commit({ parent, message: "Swap" })),
    /^120000 blob \w+\tsrc$/,
  );
});

await t.test("without bubblewrap", async (t) => {
  const bin = tempDir(t);
  symlinkSync("/usr/bin/git", join(bin, "git"));
  const env = { ...model.env, PATH: bin };

  await t.test("a validator on the same host is refused", async (t) => {
    const init = await cli(t, ["worker", "init", "--url", server.url], {
      cwd: tempDir(t),
      env: { ...env, HOLDOUT_TOKEN: server.worker.token },
    });
    t.match(init, { exitCode: 2, stderr: /is on this machine, and without bubblewrap/ });
  });

  const dir = tempDir(t, { ".holdout/worker.token": "TOKEN-MARKER", "tree/.claude/role.md": "As it was." });
  const tree = join(dir, "tree");
  const workplace = await createConfinement({ env, claude: model.claude, hidden: [dir] }).workplace({
    scratchDir: tempDir(t),
    workTree: { dir: tree, writable: true, readOnly: [join(tree, ".claude")] },
  });
  function perform(t, place) {
    const files = {
      ...loopFiles("once", 'return agent({}, { agentType: "builder" });'),
      ...roleFile("builder", {}, { tools: "Read, Write, Bash" }),
    };
    const side = { name: "worker", prepare: () => place };
    return startEngine(t, { files, side, env, claude: model.claude }).engine.run({ loop: "once" });
  }

  await t.test("no shell runs where Claude Code's own sandbox cannot start either", async (t) => {
    model.roles.builder = [bash("echo > ran.txt"), { output: {} }];
    t.match(await perform(t, workplace), { status: "failed", failure: { message: /sandbox/i } });
    t.notOk(existsSync(join(tree, "ran.txt")));
  });

  // On Linux that sandbox needs bubblewrap too, so this tries the rules for file tools by themselves.
  await t.test("file tools keep to the work tree", async (t) => {
    const { permissions } = JSON.parse(workplace.flags[1]);
    const write = (file_path) => ({ tool: "Write", input: { file_path, content: "New." } });
    const read = { tool: "Read", input: { file_path: join(dir, ".holdout/worker.token") } };
    model.roles.builder = [
      read,
      write(join(dir, "outside.txt")),
      write(".claude/new.md"),
      write("own.txt"),
      { output: {} },
    ];
    await perform(t, { ...workplace, flags: ["--settings", JSON.stringify({ permissions })] });
    t.same(
      resultsOf("builder").map(({ isError }) => isError),
      [true, true, true, false],
    );
  });
});
