import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { readLibrary, SHIPPED_LIBRARY } from "#server/loops/library.js";
import { tempDir, writeFiles } from "../support/files.js";
import { bareRemote, git } from "../support/git.js";
import { loopFiles, roleFile } from "../support/loops.js";
import { RIGHT, startServer } from "../support/server.js";
import { ownerOf, startClaude } from "./support.js";

const HIDDEN = "the heron waits at quarter past nine";
const PASS = { output: { reasons: "It is general.", leaks: false } };
const DRAFTER = ".claude/agents/role-drafter.md";
const ONLY_DRAFTER = ["agents/role-drafter.md"];
const shipped = readLibrary(SHIPPED_LIBRARY).files;
const ORIGINAL = shipped["agents/role-drafter.md"];

const model = await startClaude(t, { "contribution-reviewer": PASS });
const { remote, clone } = bareRemote(t, shipped);
const branches = () => git(remote, "branch", "--list", "library/*");

async function validator(env) {
  const tests = [{ input: HIDDEN, expected: HIDDEN.toUpperCase() }];
  const server = await startServer(t, { tests, env: { ...model.env, ...env } });
  const owner = ownerOf(t, server.dir);
  async function contribute(paths = [], loop = "library-contribution") {
    const { id } = (await server.owner.post("/v1/admin/runs", { loop, args: { remote, paths } })).body;
    return (await server.owner.get(`/v1/admin/runs/${id}?wait_seconds=50`)).body;
  }
  return { ...server, ...owner, contribute, write: (files) => writeFiles(server.dir, files) };
}

const bin = tempDir(t, { gh: '#!/bin/sh\necho "$@" > "$0.args"\necho https://example.test/pull/1\n' });
chmodSync(join(bin, "gh"), 0o755);
const first = await validator({ DATA_PASSWORD: "plain-looking-words" });
const second = await validator({ PATH: `${bin}:${model.env.PATH}` });

await t.test("nothing is shared before a submission has finished", async (t) => {
  t.match(await first.contribute(), { failure: { message: /finished submission/ } });
  await Promise.all([first.submit(RIGHT), second.submit(RIGHT)]);
  t.match(await first.contribute(), { output: { ok: false, reason: /nothing to send/ } });
});

await t.test("a planted hidden test or key is stopped", async (t) => {
  const keys = [first.project.owner_token, `ghp_${"a1".repeat(18)}`, "plain-looking-words"];
  first.write({
    [DRAFTER]: ORIGINAL + [...keys, HIDDEN, btoa(HIDDEN)].map((text) => `Mind ${text}\n`).join(""),
  });
  const { exitCode, output } = await first.holdout("library", "contribute", remote);
  t.equal(exitCode, 1);
  t.match(output.blocked, [
    ...keys.map(() => /role-drafter.md:\d+ holds a secret/),
    /hidden test base:1/,
    /hidden test base:1/,
  ]);
  t.same(model.requests, []);

  first.write({ [DRAFTER]: `${ORIGINAL}Mind wading birds at 9:15.\n` });
  model.roles["contribution-reviewer"] = [
    { tool: "search_tests", input: { text: "nine" } },
    ({ results }) => ({ output: { reasons: `It retells ${results[0].value.items[0].name}.`, leaks: true } }),
  ];
  t.match(await first.contribute(), { output: { ok: false, blocked: ["It retells base:1."] } });
  model.roles["contribution-reviewer"] = PASS;
  t.equal(branches(), "");
});

await t.test("a loop of the project's own cannot go round the gate", async (t) => {
  const calls = ["planner", "sender"].map(
    (role) => `await agent({}, { agentType: "contribution-${role}" });`,
  );
  first.write(loopFiles("hasty", calls.join("\n")));
  const run = await first.contribute([], "hasty");
  t.match(run.failure.message, "contribution-reviewer has not passed it");
});

await t.test("two projects send what their owners read, and neither undoes the other", async (t) => {
  first.write({ [DRAFTER]: `${ORIGINAL}An early thought.\n` });
  const early = await first.contribute(ONLY_DRAFTER);
  first.write({ [DRAFTER]: `${ORIGINAL}From the first.\n` });
  const asked = await first.holdout("library", "contribute", remote, DRAFTER);
  t.match(asked.stops[0].document, "\n+From the first.\n");
  t.match(await first.answer({ ...early, id: asked.id }, "approve"), { stderr: /approval names digest/ });
  t.equal(branches(), "");

  first.write({ [DRAFTER]: `${ORIGINAL}Written after the question.\n` });
  const { output: one } = await first.answer(asked, "approve");
  t.equal(git(remote, "diff", "--name-only", "main", one.branch), "agents/role-drafter.md");
  git(remote, "branch", "-f", "main", one.branch);

  second.write({
    [DRAFTER]: ORIGINAL.replace("## Inputs", "From the second.\n\n## Inputs"),
    ...roleFile("poet"),
    ".claude/agents/mine.md": "An agent for Claude Code alone.\n",
  });
  const next = await second.contribute();
  t.match(next.stops[0].document, "Stays here: agents/mine.md fails its check");
  const { output: two } = await second.answer(next, "approve");
  t.equal(git(remote, "diff", "--name-only", "main", two.branch), "agents/poet.md\nagents/role-drafter.md");
  t.match(
    git(remote, "show", `${two.branch}:agents/role-drafter.md`),
    /From the second[^]*From the first\.$/,
  );
  t.equal(git(remote, "rev-parse", `${two.branch}^`), git(remote, "rev-parse", one.branch));
  t.equal(two.pull_request, "https://example.test/pull/1");
  t.match(readFileSync(join(bin, "gh.args"), "utf8"), `pr create --head ${two.branch}`);

  t.match((await first.contribute(ONLY_DRAFTER)).output.withheld, [/conflicts with the library/]);
  await second.holdout("library", "update", "--from", clone());
  t.match(second.read(DRAFTER), /From the second[^]*From the first/);
});
