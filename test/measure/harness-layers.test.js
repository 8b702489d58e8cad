import t from "tap";
import { extending, startReviewedServer } from "../support/reviewers.js";
import { RIGHT, running, startServer } from "../support/server.js";

const harnessOf = (tests) => `import json, os, subprocess
with open(os.environ["HOLDOUT_RESULTS"], "w") as results:
    for test in ${tests}:
        said = subprocess.run([os.environ["HOLDOUT_CALL"]], input=test["input"], capture_output=True, text=True)
        correct = int(said.stdout == test["expected"])
        print(json.dumps({"id": test["id"], "status": "ok", "metrics": {"correct": correct}}), file=results)
`;

const TEST = { id: "1", input: "abide", expected: "ABIDE" };

const projectWith = (harness, review) => ({
  tests: [TEST],
  files: { "harness.py": harness, "reference/USAGE.md": RIGHT["USAGE.md"] },
  sheet: {
    review,
    benchmark: {
      interface: "runner",
      reference: "reference",
      runner: { files: ["harness.py"], test: ["python3", "-S", "harness.py"] },
    },
  },
});

const child = (input, expected) => ({
  input,
  expected,
  derived_from: ["base:1"],
  variation: "Late letters.",
});

await t.test("a review derives tests for a harness, and the reference must pass them", async (t) => {
  const harness = harnessOf(`map(json.loads, open(os.environ["HOLDOUT_TESTS"]))`);
  const project = projectWith(harness, { params: { max_extension_rounds: 1 } });
  const { cast, review } = await startReviewedServer(t, project);
  cast({
    "test-extender": extending([child("lazy", "LAZY"), child("cab", "CAB"), child("dab", "a wrong label")]),
  });

  t.has(await review(running("tr a-x A-X")), {
    tests: { total: 3, passed: 2 },
    base: { total: 1, passed: 1 },
  });
});

await t.test("a harness that ignores its tests gets no layer, even under a base test's id", async (t) => {
  const { owner } = await startServer(t, projectWith(harnessOf(JSON.stringify([TEST]))));
  const tests = [{ id: "1", ...child("lazy", "LAZY") }];
  const { status, body } = await owner.post("/v1/admin/layers", {
    problem: "Few letters.",
    method: "More.",
    tests,
  });
  t.equal(status, 422);
  t.match(body.message, /the reference fails it/);
});
