import t from "tap";
import { bestExperiment, recordExperiment } from "#clients/worker/experiments.js";
import { openWiki } from "#server/wiki/wiki.js";
import { tempDir } from "../support/files.js";

await t.test("a worker keeps the build with the best score, whatever the counts", async (t) => {
  const wiki = openWiki(tempDir(t));
  const results = [
    [null, 8],
    [5, 9],
    [6, 10],
    [null, 10],
    [4, 7],
  ].map(([score, passed], at) => {
    const base = { total: 10, passed, failed: 10 - passed };
    const submission = {
      submission_id: `s${at}`,
      status: "tested",
      base,
      tests: base,
      score,
      score_better: "lower",
    };
    const step = { status: "done", input: { action: "submit" }, output: { submission } };
    const steps = (role) => (role === "submitter" ? [step] : []);
    return recordExperiment(wiki, { run: { id: `round-${at}` }, steps }, null);
  });
  t.same(results, ["kept", "kept", "set aside", "set aside", "kept"]);
  t.equal(bestExperiment(wiki.graph()).metrics.score, 4);
});
