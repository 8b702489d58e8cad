import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { runProcess } from "#server/support/process.js";
import { tempDir } from "../support/files.js";
import { CLAUDE } from "../support/model.js";
import { extending, makeReviewedProject, writing } from "../support/reviewers.js";
import { startServer } from "../support/server.js";
import { FLAWED, projectWith, proposal } from "./fixture.js";

await t.test(
  "the server killed at each step, and Claude mid-turn: one result, one layer, one charge",
  async (t) => {
    const notes = tempDir(t, { deaths: "" });
    const claude = ["sh", "-c", `echo $$ > ${notes}/pid; exec "$@"`, "sh", ...CLAUDE];
    const { model, project } = await makeReviewedProject(
      t,
      projectWith({ claude, params: { max_extension_rounds: 1 } }),
    );
    let claudeKilled = false;
    Object.assign(model.roles, {
      "test-extender": extending([proposal("lazy")]),
      "verdict-writer"() {
        if (claudeKilled) return writing("Late letters stay small.");
        claudeKilled = process.kill(Number(readFileSync(join(notes, "pid"), "utf8")), "SIGKILL");
        return new Promise(() => {});
      },
    });

    const first = await startServer(t, { project });
    first.app.queue.setPaused(true);
    const id = await first.worker.upload(FLAWED);
    await first.close();

    const argv = [
      process.execPath,
      join(import.meta.dirname, "dying-server.js"),
      project.dir,
      join(notes, "deaths"),
    ];
    let ended;
    do ended = await runProcess(argv, { env: model.env, timeoutMs: 120_000 });
    while (ended.exitCode === null && !ended.timedOut);
    t.equal(ended.exitCode, 0, ended.stderr);

    const { app, worker } = await startServer(t, { project });
    const { steps } = app.reviewer.report(id);
    t.same(
      new Set(readFileSync(join(notes, "deaths"), "utf8").trim().split("\n")),
      new Set([
        ...steps.map(({ role }) => `before ${role}`),
        "after measurer",
        "after the layer",
        "after publisher",
      ]),
    );
    t.equal(steps.length, 12);
    t.has((await worker.get(`/v1/submissions/${id}`)).body, {
      service: { counted: 1 },
      submission: { status: "tested", tests: { total: 7, passed: 4 }, feedback: "Late letters stay small." },
    });
    t.has(await app.benchmark.verify(), { layers: 2, tests: 7 });
    t.equal(app.audit.list({ limit: 10, type: "submission.published" }).items.length, 1);
    t.same(
      model.requests.map(({ role }) => role),
      [
        "inspector",
        "test-extender",
        "test-confirmer",
        "verdict-writer",
        "verdict-writer",
        "leak-reviewer",
        "validator-memory",
      ],
      "no finished step is paid for twice",
    );
  },
);
