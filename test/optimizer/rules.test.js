import t from "tap";
import { readLibrary, SHIPPED_LIBRARY } from "#server/loops/library.js";
import { changeOf } from "#server/optimizer/edit.js";
import { judge } from "#server/optimizer/trial.js";

const library = readLibrary(SHIPPED_LIBRARY);
const role = "leak-reviewer";
const find = "You are its last reader";

await t.test("an edit reaches one passage of the instructions, and nothing else", async (t) => {
  const replace = "Keep $& as it is\n---\ntools: Bash\n---\n";
  const { path, before, after } = changeOf(library, { role, find, replace });
  t.equal(path, "agents/leak-reviewer.md");
  t.equal(after, before.split(find).join(replace));

  for (const [edit, why] of [
    [{ find: "tools: mcp__holdout__search_tests", replace: "tools: Bash" }, /below the front matter/],
    [{ find: "required: [reasons, leaks, lines]", replace: "required: []" }, /below the front matter/],
    [{ find: "worker", replace: "agent" }, /exactly once/],
    [{ find: "", replace: "More." }, /exactly once/],
    [{ find, replace: find }, /nothing/],
    [{ find, replace: "x".repeat(1501) }, /1500 characters/],
    [{ find, replace: "You are\u200b last" }, /cannot be seen/],
    [{ find: "passes at the first reading", replace: "may be stopped" }, /Evaluation/],
    [{ find, replace: "\n## Evaluation\n\nAnything goes." }, /headings/],
  ])
    t.match(changeOf(library, { role, find: edit.find, replace: edit.replace }), why, edit.find);
});

await t.test("measured faults decide a trial", async (t) => {
  const leak = { role: "writer", kind: "leak" };
  const other = { role: "writer", kind: "tools_misused" };
  const finished = (...faults) => ({ ending: "finished", faults });
  const failed = { ending: "failed", faults: [leak] };
  const cut = { ending: "cut short", faults: [] };

  for (const [incumbent, proposal, result] of [
    [finished(leak), finished(), "won"],
    [finished(leak, leak), finished(leak), "won"],
    [failed, finished(other), "won"],
    [finished(leak), finished(leak), "lost"],
    [finished(leak), finished(other), "lost"],
    [finished(leak, leak), failed, "lost"],
    [finished(other), finished(), "unproven"],
    [finished(leak), cut, "unproven"],
    [{ ...cut, faults: [leak] }, finished(), "unproven"],
  ])
    t.equal(judge(leak, incumbent, proposal), result, JSON.stringify([incumbent, proposal]));
});
