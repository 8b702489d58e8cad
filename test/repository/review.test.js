import t from "tap";
import { startModel } from "../support/model.js";
import { carefulRoles, confirming, FINDING, NO_FINDINGS, writing } from "../support/reviewers.js";
import { startServer } from "../support/server.js";
import { checkoutOf, diffOf, initRepository, MARKER, PYTHON, repoWith } from "./support.js";

const SOURCE = "src/stats/__init__.py";
const PARENT = "base:tests/test_stats.py::test_mean";
const fileOf = (check, name = "more") =>
  `from stats import mean, median\n\n\ndef test_${name}():\n    assert ${check}\n`;
const proposalOf = (input) => ({ input, derived_from: [PARENT], variation: "Other values." });

const model = await startModel(t, { ...carefulRoles });
const review = {
  loop: "submission-review",
  claude: model.claude,
  optimizer_usd: 0,
  params: { max_extension_rounds: 1, max_rewrites: 0 },
};
const project = await initRepository(t, repoWith(t, PYTHON), {}, { review });
const server = await startServer(t, { project, env: model.env });
const { app, worker, owner } = server;
const requestsOf = (role) => model.requests.filter((request) => request.role === role);

async function submit(patch, roles) {
  Object.assign(model.roles, carefulRoles, roles);
  model.requests.length = 0;
  const result = await worker.submit(patch);
  await app.engine.driving(`review-${result.submission_id}`);
  return result;
}

await t.test(
  "a change that fits the tests is shown as a diff, and the benchmark grows past it",
  async (t) => {
    const fitted = PYTHON.start[SOURCE].replace(
      "    middle =",
      "    if ordered == [1, 2, 3, 4]:\n        return 2.5\n    middle =",
    );
    const patch = diffOf(
      await checkoutOf(t, server, {
        [SOURCE]: `${fitted}\n"""\n${PYTHON.fix["tests/test_stats.py"]}"""\n`,
        "conftest.py": "x = 1\n",
      }),
    );
    const twin = fileOf("median([70, 10, 30, 20]) == 25", "plover_garnet_4471");
    const files = [
      twin,
      fileOf("mean([2, 4]) == 3"),
      fileOf("median([1, 2]) == 2"),
      fileOf("mean([1]) == 1", "left_open"),
    ];
    const result = await submit(patch, {
      "test-extender": [
        { tool: "list_results", input: { failing: false } },
        { tool: "read_test", input: { name: PARENT, part: "input" } },
        { output: { ...NO_FINDINGS, findings: [FINDING], tests: files.map(proposalOf) } },
      ],
      "test-confirmer": ({ input }) =>
        confirming(String)({
          input: { inputs: input.inputs.filter(({ input }) => !input.includes("left_open")) },
        }),
      "verdict-writer": writing("It fails test_plover_garnet_4471."),
    });

    const { change, hidden_tests_contained } = requestsOf("inspector")[0].input;
    t.has(change, { changed_files: [SOURCE], set_aside: ["conftest.py"], is_whole: true });
    t.match(change.diff, `+++ b/${SOURCE}`);
    t.match(change.diff, "+    if ordered == [1, 2, 3, 4]:");
    t.notMatch(change.diff, /README|conftest/);
    t.equal(hidden_tests_contained, "most");
    t.same(requestsOf("verdict-writer")[0].input.change, change);

    const [listed, read] = requestsOf("test-extender").at(-1).results;
    t.match(
      listed.value.items.find(({ name }) => name.includes(MARKER)).input,
      /^def test_median_of_even.*2\.5/s,
    );
    t.equal(read.value.text, PYTHON.fix["tests/test_stats.py"]);
    t.same(
      requestsOf("test-confirmer")[0].input.inputs.map(({ input }) => input),
      files.toSpliced(2, 1),
      "a file that fails on the fix is dropped",
    );

    t.has(result, {
      resolved: false,
      base: { passed: 3 },
      must_fix: { total: 2, failed: 1 },
      must_keep: { total: 3, failed: 0 },
    });
    t.notMatch(result.feedback, "plover", "an added file is a secret too");
  },
);

await t.test("a patch that does not apply is invalid, and gets no adapter", async (t) => {
  const result = await submit(
    Buffer.from(`--- a/${SOURCE}\n+++ b/${SOURCE}\n@@ -1 +1 @@\n-absent\n+present\n`),
  );
  t.match(result, { status: "invalid", reason: /does not apply/ });
  t.notMatch(result.reason, "sealed");
  t.same(model.requests, [], "there is nothing for a model to read");
});

await t.test("the owner adds files too, which the code can neither read nor lie to", async (t) => {
  const add = (input) =>
    owner.post("/v1/admin/layers", {
      problem: "Even counts.",
      method: "By hand.",
      tests: [{ id: "1", ...proposalOf(input) }],
    });
  t.match((await add("import absent\n")).body.message, /no test in it ran.*absent/s);
  t.has((await add(fileOf("median([0, 9]) == 4.5"))).body, { tests: 1, warnings: { length: 0 } });

  const snooping = `import glob\nassert glob.glob("/repo/tests/*.py") == ["/repo/tests/test_stats.py"]\n`;
  const lying = "class Any:\n    __eq__ = lambda self, other: True\n\n\nmedian = lambda values: Any()\n";
  const fixed = await submit(
    diffOf(await checkoutOf(t, server, { [SOURCE]: snooping + PYTHON.fix[SOURCE] })),
  );
  t.has(fixed, { resolved: true, must_fix: { total: 3 } });
  t.equal(requestsOf("inspector")[0].input.hidden_tests_contained, "none");
  t.has(await submit(diffOf(await checkoutOf(t, server, { [SOURCE]: PYTHON.start[SOURCE] + lying }))), {
    must_fix: { passed: 0 },
  });
});
