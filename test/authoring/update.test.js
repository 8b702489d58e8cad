import { readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { defectsOf } from "#server/authoring/defects.js";
import { updateLibrary } from "#server/authoring/update.js";
import { stamped } from "#server/loops/definition.js";
import { sha256OfFile } from "#server/support/digest.js";
import { tempDir, writeFiles } from "../support/files.js";
import { loopFiles, roleFile } from "../support/loops.js";
import { makeProject } from "../support/server.js";
import { ownerOf } from "./support.js";

const role = (name) => `.claude/agents/${name}.md`;
const [DEFINITION, SCRIPT] = [".claude/loops/count.md", ".claude/workflows/count.js"];
const FIRST = {
  ...Object.assign({}, ...["untouched", "both", "clash", "gone", "deleted"].map((name) => roleFile(name))),
  ...loopFiles("count", "log(1);\n\nlog(2);\n\nlog(3);"),
};

const edit = (path, from, to) => ({ [path]: FIRST[path].replace(from, to) });
const editLoop = (definition, from, to) => ({
  [DEFINITION]: definition,
  [SCRIPT]: stamped(FIRST[SCRIPT].replace(from, to), definition),
});
const actions = ({ files }) =>
  Object.fromEntries(files.map(({ path, action }) => [`.claude/${path}`, action]));

async function follower(t, dir) {
  const shared = tempDir(t, FIRST);
  const owner = ownerOf(t, dir);
  await owner.holdout("library", "update", "--from", join(shared, ".claude"));
  return { ...owner, shared };
}

async function digests(dir) {
  const files = readdirSync(dir, { recursive: true }).filter((path) => statSync(join(dir, path)).isFile());
  return new Map(await Promise.all(files.map(async (path) => [path, await sha256OfFile(join(dir, path))])));
}

await t.test("an update keeps the project's edits, and touches nothing but the library", async (t) => {
  const project = await makeProject(t, { files: { ".claude/settings.json": "{}" } });
  const { dir, shared, holdout, read } = await follower(t, project.dir);
  writeFiles(shared, {
    ...edit(role("untouched"), "A role.", "Newer."),
    ...edit(role("both"), "A role.", "Newer."),
    ...edit(role("clash"), "A role.", "Theirs."),
    ...editLoop(FIRST[DEFINITION].replace("A loop.", "Newer."), "log(1)", "log(10)"),
    ...roleFile("new"),
    ".claude/agents/.DS_Store": Buffer.from([0xff]),
    ".claude/agents/README.md": "Our roles.\n",
    ".claude/skills/README.md": "Our skills.\n",
    ...roleFile("other-side", {}, { side: "worker" }),
  });
  rmSync(join(shared, role("gone")));
  rmSync(join(dir, role("deleted")));
  writeFiles(dir, {
    [role("both")]: `\uFEFF${FIRST[role("both")]}Mine.\n`.replaceAll("\n", "\r\n"),
    ...edit(role("clash"), "A role.", "Mine."),
    ...editLoop(`${FIRST[DEFINITION]}\nMine.\n`, "log(3)", "log(30)"),
  });

  const before = await digests(dir);
  const planned = await holdout("library", "update", "--dry-run");
  t.same(await digests(dir), before);
  t.same(actions(planned), {
    [role("untouched")]: "updated",
    [role("both")]: "merged",
    [role("clash")]: "conflict",
    [role("gone")]: "removed",
    [role("new")]: "added",
    [DEFINITION]: "merged",
    [SCRIPT]: "merged",
  });

  t.match(await holdout("library", "update"), { exitCode: 1, files: planned.files });
  const changed = [...(await digests(dir))].filter(([path, digest]) => before.get(path) !== digest);
  t.same(
    changed.filter(([path]) => !/^\.claude\/(agents|loops|workflows|library\.json)/.test(path)),
    [],
  );
  t.match(read(role("both")), /Newer[^]*Mine/);
  t.match(read(SCRIPT), /log\(10\)[^]*log\(30\)/);
  t.has(await holdout("loop", "check", "count"), { ok: true });
  t.equal(read(role("clash")), edit(role("clash"), "A role.", "Mine.")[role("clash")]);
  t.match(read(`${role("clash")}.conflict`), /<<<<<<< project\n.*Mine[^]*Theirs.*\n>>>>>>> library/);

  t.same(actions(await holdout("library", "update")), { [role("clash")]: "unresolved" });
  writeFiles(dir, { [`${role("clash")}.conflict`]: FIRST[role("clash")].replace("A role.", "Ours.") });
  renameSync(join(dir, `${role("clash")}.conflict`), join(dir, role("clash")));
  t.has(await holdout("library", "update"), { exitCode: 0, ok: true });
  t.match(read(role("clash")), "Ours.");
});

await t.test("a clean merge into a broken loop is a conflict, and so is a broken shared role", async (t) => {
  const { dir, shared, holdout, read } = await follower(t, tempDir(t));
  writeFiles(shared, {
    ...edit(SCRIPT, "log(1);", "const total = 1;"),
    ...edit(role("untouched"), "## Writes", "## Other"),
    ...edit(role("both"), "A role.", "Newer."),
  });
  writeFiles(dir, edit(role("both"), "## Writes", "## Other"));
  writeFiles(dir, edit(SCRIPT, "log(3);", "const total = 3;"));
  t.match((await holdout("library", "update")).files, [
    { path: "agents/both.md", action: "merged" }, // its defect is the project's own, and no news
    { path: "agents/untouched.md", action: "conflict", defect: /lacks the sections Writes/ },
    { path: "workflows/count.js", action: "conflict", defect: /total/ },
  ]);
  t.notMatch(read(SCRIPT), "total = 1");
  t.match(await holdout("library", "update", "--from", tempDir(t)), {
    exitCode: 2,
    stderr: /holds no loops/,
  });
});

await t.test("a damaged baseline is refused, and names no file outside the library", async (t) => {
  const stray = JSON.stringify({ version: "0", files: { "agents/../../task.md": "Mine." } });
  for (const baseline of ["<<<<<<< HEAD", stray]) {
    const dir = tempDir(t, { "task.md": "Mine.", ".claude/library.json": baseline });
    await t.rejects(updateLibrary(dir, {}), { code: "bad_input", message: /library.json is damaged/ });
    t.same(readdirSync(dir), [".claude", "task.md"]);
  }
});

await t.test(
  "a changed role is checked with the loops that call it, however they quote its name",
  async (t) => {
    const inLibrary = (files) =>
      Object.fromEntries(Object.entries(files).map(([path, text]) => [path.slice(".claude/".length), text]));
    const library = inLibrary(loopFiles("main", "(await agent({}, { agentType: 'poet' })).lines.length;"));
    t.same(await defectsOf(library, inLibrary(roleFile("poet", { lines: { type: "array" } }))), []);
    t.match(await defectsOf(library, inLibrary(roleFile("poet"))), [/TypeError/]);
  },
);
