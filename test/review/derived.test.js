import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { extending, startReviewedServer } from "../support/reviewers.js";
import { RIGHT, running } from "../support/server.js";
import { until } from "../support/wait.js";
import { FLAWED, projectWith, proposal, watchScratch } from "./fixture.js";

const testsOf = async (app, layer) => {
  const all = [];
  for await (const tests of (await app.benchmark.snapshot()).tests({ layers: [layer] })) all.push(...tests);
  return all.map(({ input, expected }) => [input, expected]);
};

await t.test("with a reference, it computes the answers and the owner is not asked", async (t) => {
  const params = { max_extension_rounds: 1, max_new_tests: 2, approve_model_labelled: true };
  const options = projectWith({ params }, { reference: "reference", grader: "exact" });
  options.files = { ...options.files, "reference/USAGE.md": RIGHT["USAGE.md"] };
  const { app, cast, review } = await startReviewedServer(t, options);
  cast({
    "test-extender": extending([
      proposal("lazy\n", "a wrong label"),
      proposal("open"),
      proposal("one too many"),
    ]),
    "test-confirmer": ({ input }) => ({
      output: {
        answers: [
          ...input.inputs.map(({ id, input }) => ({
            id,
            reasoning: "",
            determined: input !== "open",
            answer: input.toUpperCase().trimEnd(),
          })),
          { id: "3", reasoning: "It was never shown this one.", determined: true },
        ],
      },
    }),
  });

  t.has(await review(FLAWED), { tests: { total: 7, passed: 4 } });
  t.same(await testsOf(app, "inc-001"), [['"lazy\\n"', '"LAZY\\n"']], "a missing line end is no dispute");
  t.equal((await app.benchmark.snapshot()).layers[1].labelled_by, "reference");
});

await t.test("JSON tests stay JSON, and wait for the owner if a model labelled them", async (t) => {
  const { app, cast, worker, review, dir } = await startReviewedServer(t, {
    tests: [{ input: { n: 1 }, expected: { n: 1 } }],
    sheet: {
      benchmark: { interface: "jsonl", grader: "json" },
      review: { params: { max_extension_rounds: 1, approve_model_labelled: true } },
    },
  });
  const scratch = watchScratch(app.sandbox);
  const ECHO = running(`sed 's/"input"/"output"/'`);
  const child = (input) => ({ input, expected: input, derived_from: ["base:1"], variation: "Larger." });

  const propose = (proposals) =>
    cast({
      "test-extender": extending(proposals.map(child)),
      "test-confirmer": ({ input }) => ({
        output: {
          answers: input.inputs.map(({ id, input }) => ({
            id,
            reasoning: "",
            determined: true,
            answer: input,
          })),
        },
      }),
    });

  async function submitAndAnswer(proposals, decision) {
    propose(proposals);
    const id = await worker.upload(ECHO);
    await until(() => app.submissions.get(id).waiting_for_owner);
    const [stop] = app.engine.journal.stops(`review-${id}`);
    t.equal(app.audit.list({ limit: 1, subject: id }).items[0].type, "review.waiting");
    t.same(scratch.filter(existsSync), [], "a parked review holds no scratch space");
    app.engine.answer(stop.run, stop.digest, { decision, notes: "" });
    const result = await worker.wait(id);
    await app.engine.driving(stop.run);
    return { result, shown: stop.document };
  }

  const declined = await submitAndAnswer(['{"n": 2}'], "cancel");
  t.has(declined.result, { status: "tested", tests: { total: 1 } });

  const exact = '{"n":12345678901234567890}';
  const approved = await submitAndAnswer(['{ "n": 12345678901234567890 }', "not JSON"], "approve");
  t.has(approved.result, { status: "tested", tests: { total: 2, passed: 2 } });
  t.match(approved.shown, "12345678901234567890");
  t.same(await testsOf(app, "inc-001"), [[exact, exact]]);

  const script = join(dir, ".claude/workflows/submission-review.js");
  writeFileSync(script, readFileSync(script, "utf8").replace(/.*"layer-approver".*/, ""));
  propose(['{"n": 3}']);
  t.has(await review(ECHO), { tests: { total: 2 } }, "a script that does not ask adds nothing");
});
