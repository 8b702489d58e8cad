import { existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { tempDir, writeFiles } from "../support/files.js";
import { loopFiles, roleFile } from "../support/loops.js";
import { drafting, inOrder, ownerOf, startClaude } from "./support.js";

const model = await startClaude(t);
const { dir, holdout, answer, read } = ownerOf(t, tempDir(t), model.env);
await holdout("library", "update");

const HAIKU = loopFiles("haiku", 'return await agent({}, { agentType: "poet" });');
const POET = ".claude/agents/poet.md";
const poet = (fields) => roleFile("poet", { text: { type: "string" } }, fields);
const inputs = () =>
  model.requests
    .splice(0)
    .filter(({ turn }) => turn === 0)
    .map(({ input }) => input);

await t.test(
  "a loop is drafted from what exists, checked, and installed as the owner last saw it",
  async (t) => {
    const drafts = inOrder(
      drafting(HAIKU),
      drafting({ ...HAIKU, ...poet({ tools: "Bash" }) }),
      drafting({ ...HAIKU, ...poet() }),
    );
    model.roles["loop-drafter"] = [
      { tool: "read_library_file", input: { kind: "script", name: "loop-authoring" } },
      drafts,
    ];
    const first = await holdout("loop", "run", "loop-authoring", "--arg", "need=Write haiku.");
    t.match(model.requests[1].results[0].value.text, "export const meta");
    t.match(inputs(), [{ need: "Write haiku.", manual: /## Scripts/ }, { defects: [/no role "poet"/] }]);
    t.match(first.stops[0].document, /^poet ASKS FOR TOOLS: Bash/);

    const second = await answer(first, "revise", "It needs no shell.");
    t.match(inputs(), [{ notes: ["It needs no shell."] }]);
    t.match(await answer(first, "approve"), { exitCode: 2, stderr: /approval names digest/ });
    t.notOk(existsSync(join(dir, POET)), "the approval of one draft installs no other");

    t.match(await answer(second, "approve"), { exitCode: 0, output: { ok: true } });
    t.equal(read(POET), poet()[POET]);
    t.has(await holdout("loop", "check", "haiku"), { ok: true });
  },
);

await t.test("one command regenerates a script, and leaves the edited definition alone", async (t) => {
  const edited = `${read(".claude/loops/haiku.md")}\n## Steps\n\nWrite two.\n`;
  writeFiles(dir, { ".claude/loops/haiku.md": edited });
  const two = loopFiles(
    "haiku",
    'await agent({}, { agentType: "poet" });\nawait agent({}, { agentType: "poet" });',
  );
  const script = ".claude/workflows/haiku.js";
  model.roles["loop-drafter"] = inOrder(drafting(two), drafting({ [script]: two[script] }));

  await answer(await holdout("loop", "regenerate", "haiku"), "approve");
  t.match(inputs(), [{ regenerate: "haiku" }, { defects: [/the owner's own text/] }]);
  t.equal(read(".claude/loops/haiku.md"), edited);
  t.has(await holdout("loop", "check", "haiku"), { ok: true, stale: false });
});

await t.test(
  "a command is shown plainly, and an edit made while the question waits asks again",
  async (t) => {
    model.roles["role-drafter"] = drafting(poet({ command: ["fortune", "-s"] }));
    const asked = await holdout("loop", "run", "role-authoring", "--arg", "need=Use fortune.");
    t.match(asked.stops[0].document, /^poet RUNS A COMMAND on this machine: \["fortune","-s"\]/);

    writeFiles(dir, { [POET]: `${read(POET)}My own line.\n` });
    const again = await answer(asked, "approve");
    t.match(again, { status: "waiting", stops: [{ document: "\n-My own line." }] });
    t.match(await answer(again, "cancel"), { exitCode: 1, output: { ok: false } });
    t.match(read(POET), "My own line.");
  },
);

await t.test(
  "a script that skips the check cannot install outside the library, or what is unseen",
  async (t) => {
    const body =
      'await agent({}, { agentType: "role-drafter" });\nawait agent({}, { agentType: "draft-installer" });';
    writeFiles(dir, loopFiles("hasty", body));
    for (const [files, message] of [
      [{ "agents/../../task.md": "x" }, /task.md is not loops/],
      [{ "settings.json": "{}" }, /settings.json is not loops/],
      [{ [POET]: `${poet()[POET]}\u200b` }, /invisible/],
    ]) {
      model.roles["role-drafter"] = drafting(files);
      t.match(await holdout("loop", "run", "hasty"), { status: "failed", failure: { message } });
    }
  },
);
