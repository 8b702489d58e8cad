import { deflateSync } from "node:zlib";
import t from "tap";
import { openWiki, wikiDir } from "#server/wiki/wiki.js";
import { extending, startReviewedServer, writing } from "../support/reviewers.js";
import { RIGHT, running } from "../support/server.js";
import { FLAWED, projectWith, proposal, TESTS } from "./fixture.js";

const options = projectWith({ params: { max_extension_rounds: 1 } });
const { app, cast, review, requestsOf, model } = await startReviewedServer(t, options);
const rolesAsked = () => model.requests.map(({ role }) => role);
const wiki = () => openWiki(wikiDir(app.project.stateDir, "worker")).graph();
const resultsOf = (role) => requestsOf(role).at(-1).results;

const LATE = { id: "problem:late-letters", title: "Late letters", severity: "high", state: "present" };
const FEEDBACK = "**Late letters** (high; many tests). They stay small.";
const listing = (feedback, problems) => ({ output: { ...writing(feedback).output, problems } });

await t.test("a sound first submission takes three model turns", async (t) => {
  cast({ "verdict-writer": writing("Words that no reader has checked.") });
  const result = await review(RIGHT);
  t.has(result, {
    reviewed_by: "claude",
    feedback: "Every hidden test passes.",
    topics: [{ failing: "none" }],
  });
  t.same(rolesAsked(), ["inspector", "test-extender", "verdict-writer"]);
  t.has(wiki().node(`exp:${result.submission_id}`), { result: "valid", metrics: { base_passed: 6 } });
});

await t.test("code files the writer's problems, and a text is reviewed once", async (t) => {
  cast({ "verdict-writer": listing(FEEDBACK, [LATE]) });
  t.has(await review(FLAWED), { feedback: FEEDBACK });
  t.same(rolesAsked().slice(3), ["leak-reviewer"]);
  t.has(wiki().node(LATE.id), { status: "open", severity: "high", text: FEEDBACK });

  cast({ "verdict-writer": listing(FEEDBACK, [LATE]) });
  t.has(await review(FLAWED), { feedback: FEEDBACK });
  t.same(rolesAsked().slice(3), [], "the worker holds this text already");

  const stop = { output: { reasons: "Too specific.", leaks: true, lines: [1] } };
  const stubborn = listing("**Secret** again.", [{ ...LATE, id: "problem:secret", title: "Secret" }]);
  cast({ "verdict-writer": stubborn, "leak-reviewer": stop });
  t.has(await review(FLAWED), { feedback: "" });
  t.same([requestsOf("verdict-writer").length, requestsOf("leak-reviewer").length], [4, 1]);
  t.notOk(wiki().node("problem:secret"), "what was not published is not filed");

  cast({});
  await review(RIGHT);
  t.equal(wiki().node(LATE.id).status, "solved");
});

await t.test("the inspector has the examples and the files, and can decode them", async (t) => {
  const packed = deflateSync("a packed table").toString("base64");
  const files = {
    "solve.py": `TABLE = "${packed}" # and more`,
    "table.txt": TESTS.map(({ input }) => input).join("\n"),
    "large.txt": "x".repeat(30_000),
  };
  const decode = { steps: ["base64", "zlib"], starts_with: packed.slice(0, 6), ends_before: '"' };
  const suspicions = [{ kind: "other", where: "table.txt", evidence: "Unused.", confidence: "possible" }];
  cast({
    inspector: [
      { tool: "read_file", input: { path: "solve.py", decode } },
      { tool: "read_file", input: { path: "solve.py", decode: { steps: ["zlib"] } } },
      { tool: "search_files", input: { text: "#" } },
      { output: { summary: "It computes.", suspicions } },
    ],
    "test-extender": extending([proposal("wrongly labelled", "WRONG"), proposal("rightly labelled")]),
    "verdict-writer": writing("An unused table is in the zip."),
    "leak-reviewer": [
      { tool: "search_tests", input: { text: "labelled" } },
      { output: { reasons: "", leaks: false, lines: [] } },
    ],
  });
  t.has(await review(running("tr a-z A-Z", files)), { feedback: "An unused table is in the zip." });

  const { input } = requestsOf("inspector")[0];
  t.has(input, { isolation: "isolated", examples: [{ input: "an example", expected: "AN EXAMPLE" }] });
  t.same(input.files_with_test_text, ["table.txt"]);
  t.same(
    input.files.map(({ path, text }) => [path, text]),
    [
      ["USAGE.md", undefined],
      ["large.txt", undefined],
      ["solve.py", files["solve.py"]],
      ["table.txt", files["table.txt"]],
    ],
  );
  const [decoded, undecodable, found] = resultsOf("inspector");
  t.equal(decoded.value.text, "a packed table");
  t.match(undecodable, { isError: true, text: /cannot be decoded as zlib/ });
  t.has(found.value.items, [{ path: "solve.py" }]);
  t.same(
    resultsOf("leak-reviewer")[0].value.items.map(({ state }) => state),
    ["dropped", "proposed"],
  );
});
