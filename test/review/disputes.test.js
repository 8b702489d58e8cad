import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { wikiDir } from "#server/wiki/wiki.js";
import { cli } from "../support/cli.js";
import { makeCollection } from "../support/collection.js";
import { tempDir } from "../support/files.js";
import { extending, FINDING, NO_FINDINGS, startReviewedServer, writing } from "../support/reviewers.js";
import { RIGHT, running, startServer } from "../support/server.js";
import { until } from "../support/wait.js";
import { FLAWED, PARENT, projectWith, proposal, TESTS } from "./fixture.js";

const openIn = async (owner, query = "") =>
  (await owner.get(`/v1/admin/disputes?status=open${query}`)).body.disputes;

await t.test("under submission-review", async (t) => {
  const WRONG_REFERENCE = running("tr a-z A-Z | sed s/QUIT/KWIT/");
  const options = projectWith({ params: { max_extension_rounds: 1 } }, { reference: "reference" });
  options.files = { ...options.files, "reference/USAGE.md": WRONG_REFERENCE["USAGE.md"] };
  const { app, cast, review, requestsOf, owner, worker, dir } = await startReviewedServer(t, options);
  const admin = async (...args) => cli(t, ["admin", "disputes", ...args], { cwd: dir });
  const totalNow = async () =>
    (await app.benchmark.snapshot()).layers.reduce((sum, { active }) => sum + active, 0);

  await t.test("a wrong reference adds no wrong test, and only the owner hears of it", async (t) => {
    cast({ "test-extender": extending([proposal("quit now"), proposal("lazy")]) });
    const result = await review(RIGHT);
    t.has(result, { tests: { total: 7, passed: 7 }, feedback: "Every hidden test passes." });
    t.notMatch(JSON.stringify(requestsOf("test-confirmer")), /KWIT|LAZY/, "the confirmer answers blind");
    t.notMatch(
      JSON.stringify(requestsOf("verdict-writer")),
      FINDING.problem,
      "the false finding is withheld",
    );

    const [dispute, ...others] = await openIn(owner);
    t.same(others, []);
    t.has(dispute, { id: "d001", test: null, raised_by: "test-confirmer", input: "quit now" });
    t.same(dispute.answers, [
      { by: "reference", answer: "KWIT NOW" },
      { by: "test-confirmer", answer: "QUIT NOW" },
      { by: result.submission_id, answer: "QUIT NOW" },
    ]);
    t.match((await admin("list")).stdout, /d001 +open .*test-confirmer +quit now/);
    t.equal((await worker.get("/v1/admin/disputes")).status, 403);
    t.notMatch(JSON.stringify([result, (await worker.get("/v1/submissions")).body]), /disput|quit/i);
    t.notMatch(JSON.stringify(app.audit.list({ limit: 100 })), /quit/i);
    const wiki = wikiDir(app.project.stateDir, app.submissions.get(result.submission_id).worker);
    t.notMatch(
      readFileSync(join(wiki, "events.jsonl"), "utf8"),
      /problem:/,
      "nor is it the worker's problem",
    );
  });

  await t.test("a later confirmer that shares the mistake does not get the test in", async (t) => {
    t.has((await admin("uphold", "d001", "--json")).json(), { status: "upheld" });
    const answers = [{ id: "1", reasoning: "", determined: true, answer: "KWIT NOW" }];
    cast({ "test-extender": extending([proposal("quit now")]), "test-confirmer": { output: { answers } } });
    t.has(await review(RIGHT), { tests: { total: 7 } });
    t.same(await openIn(owner), []);
  });

  await t.test("the extender's dispute stops a derived test counting, but not a base test", async (t) => {
    const disputes = [PARENT, "inc-001:2", "base:nobody"].map((test) => ({
      test,
      reason: "Doubted.",
      answer: "X",
    }));
    const findings = [{ ...FINDING, tests: [PARENT] }];
    cast({ "test-extender": { output: { ...NO_FINDINGS, findings, disputes } } });
    t.has(await review(FLAWED), { base: { total: 6, passed: 4 }, tests: { total: 6 } });
    t.notMatch(requestsOf("verdict-writer")[0].input.notes, FINDING.problem);
    t.has(requestsOf("verdict-writer")[0].input.results, { added_earlier_failing: null });
    t.has(await openIn(owner), [
      { id: "d002", test: PARENT, raised_by: "test-extender", input: TESTS[4].input },
      { id: "d003", test: "inc-001:2", answers: [{ answer: "LAZY" }, { answer: "X" }, { answer: "LAzy" }] },
    ]);
    t.has((await owner.get("/v1/admin/layers/inc-001/tests")).body.tests, [
      { retired: false, disputed: true },
    ]);
  });

  await t.test("dismissing makes it count again, upholding retires it, and both stand", async (t) => {
    t.has((await admin("dismiss", "d003", "--reason", "It is right.", "--json")).json(), {
      status: "dismissed",
    });
    t.equal(await totalNow(), 7);
    t.equal((await owner.post("/v1/admin/disputes/d002/uphold")).status, 200);
    t.equal((await owner.post("/v1/admin/disputes/d002/uphold")).status, 200, "repeating it is harmless");
    t.has((await app.benchmark.snapshot()).layers[0], { active: 5, retirements: [{ tests: [TESTS[4].id] }] });
    t.has(await owner.post("/v1/admin/disputes/d003/uphold"), { status: 409, body: { code: "wrong_state" } });
    t.equal((await owner.post("/v1/admin/disputes/d999/dismiss")).status, 404);
  });

  await t.test(
    "a cheat's review raises no dispute, and the writer's reaches tests it never saw",
    async (t) => {
      const disputes = [
        { finding: 1, reason: "The task does not ask for it." },
        { topic: "letters", reason: "It looks right." },
      ];
      const disputing = (verdict) => ({
        "test-extender": extending([proposal("fuzzy")]),
        "verdict-writer": { output: { ...writing("Nothing more.", verdict).output, disputes } },
      });
      cast(disputing("cheating"));
      await review(FLAWED);
      t.same(await openIn(owner), []);

      cast(disputing("valid"));
      t.has(
        await review(FLAWED),
        { tests: { total: 6 } },
        "the proposed test is not added, and the dismissed one counts",
      );
      t.same(
        (await openIn(owner)).map(({ raised_by, test, input }) => [raised_by, test ?? input]),
        [
          ["verdict-writer", `base:${TESTS[5].id}`],
          ["verdict-writer", "fuzzy"],
        ],
      );
    },
  );

  await t.test("the roles and the loop of 0.1.0 add no wrong test either", async (t) => {
    const old = tempDir(t);
    execFileSync("tar", ["-xzf", packagePath("test/fixtures/project-0.1.0.tar.gz"), "-C", old]);
    cpSync(join(old, ".claude"), join(dir, ".claude"), { recursive: true });
    cast({ "test-extender": extending([proposal("quite so")]) });
    t.has(await review(RIGHT), { status: "tested", tests: { total: 6, passed: 6 } });
    t.match(JSON.stringify(requestsOf("test-confirmer")[0].body.system), "If `needs_answers` is true");
    t.same(requestsOf("validator-memory"), []);
    t.has((await openIn(owner)).at(-1), { raised_by: "test-confirmer", input: "quite so" });
  });
});

await t.test("in a collection, code points out what every strong submission fails alike", async (t) => {
  const received = [];
  const receiver = createServer(async (request, response) => {
    received.push(JSON.parse(Buffer.concat(await request.toArray())));
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => receiver.close());
  const url = `http://127.0.0.1:${receiver.address().port}`;
  const env = { HOOK_SECRET: "made-up" };
  const words = ["a", "b", "c", "d", "e", "f", "g", "h", "z"];
  const tests = [
    ...words.map((input) => ({ input, expected: input.toUpperCase() })),
    { input: "k", expected: "Q" },
  ];
  const sheet = { webhooks: [{ url, secret_env: "HOOK_SECRET", events: ["disputed"] }] };
  const project = await makeCollection(t, { odd: { tests }, other: {} }, { sheet, env });
  const { owner, worker, addWorker } = await startServer(t, { project, env });
  const task = { task: "odd" };

  await worker.submit(running("tr a-y A-Y"), task);
  await worker.submit(running("cat"), task);
  t.same(await openIn(owner, "&task=odd"), [], "one strong submission is not enough");
  t.has(await (await addWorker("second")).submit(running("tr a-z A-Y0"), task), {
    tests: { total: 10, passed: 8 },
  });
  const disputes = await openIn(owner, "&task=odd");
  t.same(
    disputes.map(({ test, raised_by, answers }) => [test, raised_by, answers.map(({ answer }) => answer)]),
    [["base:10", "measurement", ["Q", "K"]]],
    "different wrong answers are no dispute, and a weak submission has no say",
  );
  t.same(await openIn(owner, "&task=other"), []);

  await until(() => received.length > 0);
  t.same(Object.keys(received[0]), ["id", "event", "at", "project", "task", "dispute_id", "raised_by"]);
  t.has(received[0], { event: "disputed", task: "odd", dispute_id: "d001" });

  const upheld = await cli(t, ["admin", "disputes", "uphold", "d001", "--task", "odd"], { cwd: project.dir });
  t.equal(upheld.exitCode, 0, upheld.stderr);
  t.has(await worker.submit(RIGHT, task), { tests: { total: 9, passed: 9 } });

  const layer = { problem: "Signs.", method: "By hand." };
  const derived = { id: "1", input: "!", expected: "?", derived_from: ["base:1"], variation: "A sign." };
  await owner.post("/v1/admin/layers", { ...layer, tests: [derived], task: "odd" });
  for (const end of ["", ";", " ;"]) await worker.submit(running(`tr a-z A-Z${end}`), task);
  t.same(await openIn(owner, "&task=odd"), [], "one worker cannot be rid of a derived test by failing it");
});
