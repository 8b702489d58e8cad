import t from "tap";
import { recordExperiment } from "#clients/worker/experiments.js";
import { submitter } from "#clients/worker/roles/submitter.js";
import { openWiki } from "#server/wiki/wiki.js";
import { tempDir } from "../support/files.js";

const COMMIT = "c".repeat(40);

/** A round as its journal tells it. Each step is `[role, action, output]`. */
const roundOf = (steps, run = {}) => ({
  run: { id: "round-001", params: {}, ...run },
  steps: (wanted) =>
    steps
      .filter(([role]) => role === wanted)
      .map(([, action, output]) => ({ status: "done", input: { action }, output })),
});

await t.test("no order of steps gets a second or an unapproved submission", async (t) => {
  const built = ["build-keeper", undefined, { commit: COMMIT }];
  const checked = ["submitter", "check", { commit: COMMIT, fault: null }];
  const supervised = { params: { supervised: true } };
  const cases = [
    [[checked, ["build-keeper", undefined, { commit: "another" }]], {}, /has not passed a dry run/],
    [[built, checked, ["submitter", "submit", {}]], {}, /submits once/],
    [[built, checked], supervised, /approved plan/],
    [[["research-recorder", "plan", { declined: "No." }], built, checked], supervised, /approved plan/],
  ];
  for (const [steps, run, refusal] of cases)
    await t.rejects(submitter().run({ action: "submit" }, roundOf(steps, run)), refusal);
});

await t.test("a build is kept unless it lost ground, and retired tests are no loss", async (t) => {
  const wiki = openWiki(tempDir(t));
  const tested = (passed, total) => ({ status: "tested", base: { passed, total }, tests: { passed, total } });
  const rounds = [
    [tested(8, 10), "kept"],
    [tested(7, 10), "set aside"],
    [{ status: "rejected_cheating", base: null }, "set aside"],
    [{ status: "failed" }, "not judged"],
    [tested(8, 10), "kept"],
    [tested(5, 8), "set aside"],
    [tested(6, 8), "kept"],
  ];
  rounds.forEach(([submission, result], at) => {
    const round = roundOf([["submitter", "submit", { commit: COMMIT, submission }]], { id: `round-${at}` });
    t.equal(recordExperiment(wiki, round, null), result, JSON.stringify(submission));
  });
});
