import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import t from "tap";
import { RunError } from "#server/loops/failure.js";
import { archiveOf, importRecording, readArchive, recordingOf } from "#server/loops/inspect/recording.js";
import { replay } from "#server/loops/inspect/replay.js";
import { writeFiles } from "../support/files.js";
import { loopFiles, roleFile, startEngine } from "../support/loops.js";

const script = (body) =>
  loopFiles("main", `const echo = (input) => agent(input, { agentType: "echo" });\n${body}`);
const BODY = "await parallel([() => echo(1), () => echo(2)]); await echo(3); return 'end';";

async function record(t, { body = BODY, echo = (input) => ({ input }), signal } = {}) {
  const project = startEngine(t, { files: script(body), roles: { echo } });
  await project.engine.run({ loop: "main", id: "r1", signal });
  return { ...project, recording: recordingOf(project.engine.journal, "r1") };
}

await t.test("a replay names the first difference", async (t) => {
  const { engine, dir, recording } = await record(t);
  const replayed = (allowSourceChange) => replay(recording, { library: engine.library(), allowSourceChange });
  writeFiles(dir, roleFile("unused"));
  t.has(await replayed(), {
    status: "match",
    source: "project",
    calls_expected: 3,
    calls_replayed: 3,
    output: "end",
    divergence: null,
  });

  writeFiles(dir, roleFile("echo", {}, { built_in: true, description: "Another." }));
  t.match((await replayed()).divergence, { kind: "source_changed", detail: "agents/echo.md" });

  const edits = [
    [
      BODY.replace("echo(2)", "echo(20)"),
      { kind: "changed_call", step: "1.2.1", expected: { input: 2 }, got: { input: 20 } },
    ],
    [BODY.replace("await echo(3);", ""), { kind: "missing_call", step: "2" }],
    [BODY.replace("return", "await echo(4); return"), { kind: "extra_call", step: "3", got: { input: 4 } }],
    [BODY.replace("'end'", "'other'"), { kind: "changed_call", step: null, got: { output: "other" } }],
  ];
  for (const [body, divergence] of edits) {
    writeFiles(dir, script(body));
    t.match((await replayed()).divergence, { kind: "source_changed", detail: "workflows/main.js" });
    t.has(await replayed(true), { status: "diverged", divergence });
  }
  rmSync(join(dir, ".claude/workflows/main.js"));
  t.has((await replayed()).divergence, { kind: "source_changed", got: null }, "a script that is gone");
});

await t.test("an edit of a command's program is a change of source", async (t) => {
  const command = ["/bin/sh", "-c", "date >> calls.log; sh ./role.sh"];
  const program = { "role.sh": ". lib/answer.sh\n", "lib/answer.sh": "echo {}\n" };
  const { engine, dir } = startEngine(t, {
    files: {
      ...script("return echo(1);"),
      ...roleFile("echo", {}, { command, files: ["lib"] }),
      ...program,
      "calls.log": "",
    },
    side: { name: "worker", prepare: () => ({ cwd: dir }) },
    env: { PATH: "/usr/bin:/bin" },
  });
  for (const id of ["r1", "r2"]) await engine.run({ loop: "main", id });
  const recording = recordingOf(engine.journal, "r1");
  t.same(Object.keys(recording.steps[0].program), ["role.sh", "lib/answer.sh"], "not its log or its shell");
  const replayed = (options) => replay(recording, { library: engine.library(), dir, ...options });

  for (const [path, text] of Object.entries(program)) {
    writeFiles(dir, { [path]: `${text}exit 1\n` });
    t.match((await replayed()).divergence, { kind: "source_changed", step: "1", detail: path });
    t.equal((await replayed({ allowSourceChange: true })).status, "match");
    writeFiles(dir, { [path]: text.replaceAll("\n", "\r\n") });
    t.equal((await replayed()).status, "match", "line ends are no change");
  }
  rmSync(join(dir, "role.sh"));
  t.has((await replayed()).divergence, { kind: "source_changed", got: null });
});

await t.test("a run replays however it stopped", async (t) => {
  const outside = new AbortController();
  const runs = {
    fault: { echo: (input) => (input === 2 ? Promise.reject(new Error("No.")) : {}) },
    script_error: { body: "await echo(1); null.field;" },
    deadline: { signal: outside.signal, echo: () => (outside.abort(new RunError("deadline", "Late.")), {}) },
    waiting: { body: `await agent({ question: "?" }, { agentType: "owner-review" });` },
  };
  for (const [how, options] of Object.entries(runs)) {
    const { recording } = await record(t, options);
    t.equal(recording.run.failure?.kind ?? recording.run.status, how);
    t.equal((await replay(recording)).status, "match");
  }
});

await t.test("an imported run replays, and is never taken for one of the project's own", async (t) => {
  const { dir, recording } = await record(t);
  const file = join(dir, "archive");
  writeFileSync(file, archiveOf(recording));
  const { engine } = startEngine(t, { files: script("return 'ours';") });
  const { journal } = engine;

  importRecording(journal, readArchive(file));
  t.has(
    importRecording(journal, readArchive(file)),
    { id: "r1", origin: "imported" },
    "a second import is harmless",
  );
  t.has(await replay(recordingOf(journal, "r1")), { status: "match", source: "snapshot" });

  t.equal((await engine.run({ loop: "main", id: "r1" })).output, "ours");
  const [, moved] = journal.list({ limit: 10 }).items;
  t.equal(journal.steps(moved.id).length, 3, "the import is kept under another id");
  t.throws(() => importRecording(journal, recording), { code: "already_exists" });

  const damaged = [
    [archiveOf(recording).subarray(0, 200), /damaged/],
    [gzipSync("[]"), /expected object/],
    [archiveOf({ ...recording, format: "holdout-run/2" }), /newer Holdout/],
    [archiveOf({ ...recording, task: "Another." }), /snapshots/],
    [archiveOf({ ...recording, run: { ...recording.run, id: "../up" } }), /run.id/],
  ];
  for (const [bytes, message] of damaged) {
    writeFileSync(file, bytes);
    t.throws(() => readArchive(file), { code: "bad_input", message });
  }
});
