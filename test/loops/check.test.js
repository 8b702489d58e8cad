import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { checkLoop } from "#server/loops/inspect/check.js";
import { diagramOf } from "#server/loops/inspect/outline.js";
import { readLibrary, SHIPPED_LIBRARY } from "#server/loops/library.js";
import { readBaseline, seedLibrary } from "#server/loops/seed.js";
import { sha256 } from "#server/support/digest.js";
import { tempDir, writeFiles } from "../support/files.js";
import { loopFiles, roleFile } from "../support/loops.js";

const JUDGE = {
  ok: { type: "boolean" },
  sure: { type: "boolean" },
  grade: { enum: ["high", "middle", "low"] },
  faults: { type: "array", items: { type: "string" } },
  note: { anyOf: [{ type: "string" }, { type: "null" }] },
};
const CALLS = `const judge = () => agent({}, { agentType: "judge" }); const fix = () => agent({}, { agentType: "fixer" }); await judge();\n`;

const libraryWith = (t, files) =>
  readLibrary(join(tempDir(t, { ...roleFile("judge", JUDGE), ...roleFile("fixer"), ...files }), ".claude"));
const check = (t, files, options) => checkLoop(libraryWith(t, files), "main", options);
const kindsOf = ({ defects }) => defects.map((defect) => defect.kind);

await t.test("a role behind any kind of answer is reached", async (t) => {
  const bodies = [
    `if ((await judge()).grade === "low") await fix();`,
    `if ((await judge()).faults.length === 0) await fix();`,
    `if ((await judge()).note === null) await fix();`,
    `const { ok, sure, grade } = await judge(); if (!ok && !sure && grade === "middle") await fix();`,
    `if ((await judge()).ok && !(await judge()).ok) await fix();`,
    `while ((await agent({ question: "?" }, { agentType: "owner-review" })).decision === "revise") await fix();`,
  ];
  for (const body of bodies)
    t.has(
      await check(
        t,
        loopFiles(
          "main",
          CALLS.replace(" await judge();", "") + body + (body.includes("judge") ? "" : "await judge();"),
        ),
      ),
      { ok: true },
      body,
    );
});

await t.test("each defect is named", async (t) => {
  const cases = [
    ["unknown_role", `await agent({}, { agentType: "jugde" });`, /Did you mean "judge"/],
    ["unknown_role", `await agent({}, { agentType: "ju" + "gde" });`, /no role "jugde"/],
    ["unknown_role", `await agent({}, { agentType: "role-drafter" });`, /library update/],
    ["bad_call", "await agent({});", /agentType/],
    ["bad_call", `await agent({}, { agentType: "judge", schema: { type: "array" } });`, /"object"/],
    ["undeclared_phase", `phase("Other");`, /"Other"/],
    ["undeclared_phase", `await agent({}, { agentType: "judge", phase: "Ot" + "her" });`, /"Other"/],
    ["undeclared_parameter", "const { rounds } = args.params;", /"rounds"/],
    ["undeclared_parameter", "if (false) log(args.params.rounds);", /"rounds"/],
    ["endless", "while (!(await judge()).ok) await fix();", /over 400 calls/],
    ["endless", "if (!(await judge()).sure) for (;;);", /spins/],
    ["clock", "if (false) Date.now();", /main.js:3/],
    ["clock", "const D = Date; new D();", /clock/],
    ["randomness", "const { random } = Math; random();", /randomness/],
    ["runtime_error", "(await judge()).faults[0].trim();", /TypeError/],
    ["runtime_error", "await parallel([() => missing()]);", /ReferenceError/],
    ["bad_script", "const = 1;", /main.js: Unexpected token/],
    ["bad_child_loop", `await workflow("other");`, /no loop "other"/],
    ["nested_loop", `await workflow("main");`, /one level/],
  ];
  for (const [kind, body, message] of cases) {
    const result = await check(t, loopFiles("main", `${CALLS}await fix(); ${body}`));
    t.match(result, { ok: false, defects: [{ kind, message }] }, body);
  }
  const throughHelper = `const call = (agentType) => agent({}, { agentType }); if (!(await call("judge"))) await call("fixer");`;
  t.same(kindsOf(await check(t, loopFiles("main", throughHelper))), ["unreached_role"]);
  const unreached = await check(
    t,
    loopFiles("main", `${CALLS}if ((await judge()).grade === "top") await fix();`),
  );
  t.match(unreached, { roles_called: ["judge"], defects: [{ kind: "unreached_role", message: /fixer/ }] });
});

await t.test("a built-in role needs no file, and a project's old copy of one changes nothing", async (t) => {
  const asking = loopFiles(
    "main",
    `if ((await agent({}, { agentType: "owner-review" })).decision.length) return;`,
  );
  t.same(kindsOf(await check(t, asking)), []);
  t.same(kindsOf(await check(t, { ...asking, ...roleFile("owner-review", {}, { built_in: true }) })), []);
});

await t.test("definitions and roles are checked too", async (t) => {
  const body = `${CALLS}await fix();`;
  const good = loopFiles("main", body, {
    parameters: [{ name: "rounds", type: "integer", default: 1, max: 3 }],
  });
  const edited = await check(t, {
    ...good,
    ".claude/loops/main.md": `${good[".claude/loops/main.md"]}\nOne more step.\n`,
  });
  t.match(edited, { ok: false, stale: true, defects: [{ kind: "stale", message: /loop stamp main/ }] });

  const asSavedOnWindows = Object.entries(good).map(([path, text]) => [
    path,
    `\uFEFF${text.replaceAll("\n", "\r\n")}`,
  ]);
  t.has(await check(t, Object.fromEntries(asSavedOnWindows)), { ok: true, stale: false });

  t.same(kindsOf(await check(t, good, { params: { rounds: 4 } })), ["bad_parameters"]);
  const badDefault = loopFiles("main", body, {
    parameters: [{ name: "rounds", type: "integer", default: "two" }],
  });
  t.match((await check(t, badDefault)).defects, [
    { kind: "bad_definition", message: /main.md:8: 0.default/ },
  ]);
  for (const fields of [{ max_turn: 1 }, { name: "other" }, { output: { type: "object", requierd: [] } }]) {
    t.same(kindsOf(await check(t, { ...good, ...roleFile("fixer", {}, fields) })), ["bad_role"]);
  }
  const theirs = {
    ...loopFiles("main", body, { side: "validator" }),
    ...roleFile("fixer", {}, { side: "worker" }),
  };
  t.same(kindsOf(await check(t, theirs)), ["wrong_side"]);
  for (const unfit of [
    roleFile("fixer", {}, { command: ["true"] }),
    loopFiles("main", body, { side: "worker" }),
    { ...loopFiles("main", `await workflow("child");`), ...loopFiles("child", "", { side: "worker" }) },
  ]) {
    t.same(kindsOf(await check(t, { ...good, ...unfit }, { side: "worker" })), []);
    t.same(kindsOf(await check(t, { ...good, ...unfit }, { side: "validator" })), ["wrong_side"]);
  }

  t.match((await check(t, { ...good, ...roleFile("fixer", {}, { built_in: true }) })).defects, [
    { kind: "unknown_role", message: /fixer is marked built_in/ },
  ]);
  const borrowed = {
    ...loopFiles("main", `await agent({}, { agentType: "installer" });`, { side: "worker" }),
    ...roleFile("installer", {}, { built_in: true }),
  };
  t.same(kindsOf(await check(t, borrowed)), ["unknown_role"], "the other side's built-in role");
});

await t.test("files written for Claude Code's own runtime pass", async (t) => {
  const definition = `---\nname: main\ndescription: A loop.\ntriggers: record-trajectory\ncheck-args: {"deep": true}\n---\n`;
  const script = `export const meta = { name: "main", description: "A loop.", whenToUse: "Now.", phases: [{ title: "Look" }] };
    const schema = { type: "object", required: ["good"], properties: { good: { type: "boolean" } } };
    const { good } = await agent(JSON.stringify({}), { agentType: "critic", schema, phase: "Look", label: "first" });
    if (args.deep && good === false) await agent("Mend it.", { agentType: "fixer" });\n`;
  const usual = {
    output: undefined,
    tools: "Read, Grep",
    model: "inherit",
    maxTurns: 3,
    permissionMode: "plan",
  };
  const withStamp = (stamp) =>
    check(t, {
      ".claude/loops/main.md": definition,
      ".claude/workflows/main.js": script + stamp,
      ...roleFile("critic", {}, usual),
    });
  t.has(await withStamp(""), { ok: true, roles_called: ["critic", "fixer"] }, "a script written by hand");
  t.has(await withStamp(`// generated from ${sha256(definition)}`), { ok: true });
  t.same(kindsOf(await withStamp(`// generated from ${sha256("an earlier one")}`)), ["stale"]);
});

await t.test("a diagram shows which answer leads to which call", async (t) => {
  const library = libraryWith(
    t,
    loopFiles("main", `${CALLS}if (!(await judge()).ok) await parallel([fix, fix]);`),
  );
  t.same((await diagramOf(library, "main")).edges, [
    { from: null, to: "judge" },
    { from: "judge", to: "judge" },
    { from: "judge", to: "fixer" },
  ]);
});

await t.test("every loop of the shipped library passes, as each side is seeded with it", async (t) => {
  const checked = new Set();
  // Both sides are seeded with all of the framework, so its loops are checked once, with no more than that.
  for (const side of ["framework", "validator", "worker"]) {
    const dir = tempDir(t);
    await seedLibrary(dir, side);
    const library = readLibrary(join(dir, ".claude"));
    for (const loop of library.names("loop").filter((name) => !checked.has(name))) {
      t.same((await checkLoop(library, loop, { side })).defects, [], `${loop} on the ${side}`);
      checked.add(loop);
    }
  }
  t.same(checked, new Set(readLibrary(SHIPPED_LIBRARY).names("loop")));
});

await t.test("seeding keeps the project's own files, and its side", async (t) => {
  const dir = tempDir(t, { ".claude/agents/inspector.md": "Mine." });
  const written = await seedLibrary(dir, "validator");
  t.same(
    written.filter((path) => /inspector|implementer|measured-review/.test(path)),
    ["loops/measured-review.md", "workflows/measured-review.js"],
  );

  writeFiles(dir, { ".claude/loops/measured-review.md": "Edited." });
  t.same(await seedLibrary(dir, "validator"), []);
  t.equal(readFileSync(join(dir, ".claude/agents/inspector.md"), "utf8"), "Mine.");
  t.equal(
    readBaseline(join(dir, ".claude")).files["loops/measured-review.md"],
    readLibrary(SHIPPED_LIBRARY).text("loop", "measured-review"),
  );
  await t.rejects(seedLibrary(dir, "worker"), { code: "wrong_state" });
});
