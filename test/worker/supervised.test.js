import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { openResearch } from "#clients/research/research.js";
import { printed } from "../support/cli.js";
import { git } from "../support/git.js";
import { startModel } from "../support/model.js";
import { startServer } from "../support/server.js";
import { ALPHABET, bash, building, makeWorker, READY, researchRoles } from "../support/worker.js";

t.setTimeout(300_000);

await t.test(
  "a supervised round waits for its approval, and the next starts from the conclusions",
  async (t) => {
    const server = await startServer(t, { tests: ALPHABET });
    const model = await startModel(t, {
      ...researchRoles(),
      implementer: [bash(building("tr a-f A-F")), READY],
    });
    const params = { supervised: true, informed_ideators: 1, failures_only_ideators: 0 };
    const worker = await makeWorker(t, server, model, { sheet: { params } });
    const research = await openResearch(worker.dir);
    const requestsOf = (role) => model.requests.filter((request) => request.role === role);
    const awaitingApproval = async (started) =>
      (await printed(started, /approval of the plan in (\S+)\./))[1];

    const killed = worker.start();
    const first = await awaitingApproval(killed);
    killed.child.kill("SIGKILL");
    await killed.result;
    const running = worker.start("--rounds", "2");
    t.equal(await awaitingApproval(running), first, "a restart plans no second run");
    t.match(
      readFileSync(join(worker.dir, first, "01_PLAN.md"), "utf8"),
      /Some letters stay small.*Translate the letters/s,
    );
    t.same(requestsOf("implementer"), [], "nothing is built before the approval");

    const awaitingAnalysis = printed(running, /to be completed/);
    const approval = await worker.cli("research", "approve", "--digest", research.get(first).plan_sha256);
    t.equal(approval.exitCode, 0, { stderr: approval.stderr });
    await awaitingAnalysis;
    t.equal(research.get(first).status, "RESULTS_READY");
    const raw = JSON.parse(readFileSync(join(worker.dir, first, "raw/submission.json"), "utf8"));
    t.same(raw, (await server.worker.get(`/v1/submissions/${raw.submission_id}`)).body.submission);
    t.same(raw.base, { total: 6, passed: 2, failed: 4 });
    t.match(
      readFileSync(join(worker.dir, first, "00_MANIFEST.yaml"), "utf8"),
      git(worker.dir, "rev-parse", "holdout/best"),
    );
    t.equal(requestsOf("problem-selector").length, 1, "the next round has not begun");

    const nextPlan = awaitingApproval(running);
    await research.saveAnalysis({ content: "ANALYSIS-MARKER", author: "analyst" });
    await research.saveCritique({ content: "CRITIQUE-MARKER", author: "critic" });
    await research.complete({});
    const second = await nextPlan;
    t.equal(research.get(second).parent_run.path, first);
    for (const role of ["problem-selector", "informed-ideator"]) {
      t.match(requestsOf(role).at(-1).input.lessons, {
        analysis: "ANALYSIS-MARKER",
        critique: "CRITIQUE-MARKER",
      });
    }
    t.notMatch(JSON.stringify(requestsOf("blank-ideator")), "ANALYSIS-MARKER");

    await research.abandon({ reason: "Too risky.", author: "owner" });
    const { rounds } = JSON.parse((await running.result).stdout);
    t.same(
      rounds.map(({ result }) => result),
      ["kept", "not submitted"],
    );
    t.match(worker.wiki().node("exp:round-002").text, "The owner declined the plan: Too risky.");
    t.equal((await worker.cli("research", "validate", "--all")).exitCode, 0);
  },
);
