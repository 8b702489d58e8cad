import { writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { checkoutOf, diffOf, initRepository, PYTHON, repoWith } from "../repository/support.js";
import { openBrowser } from "../support/browser.js";
import { makeCollection } from "../support/collection.js";
import { git } from "../support/git.js";
import { NO_FINDINGS, startReviewedServer, writing } from "../support/reviewers.js";
import { RIGHT, running, startServer } from "../support/server.js";

const HTML = `</pre><script>alert(1)</script><img src=x onerror=alert(2)>"'&`;
const ODD_ID = `../<b>?a=1&b#c/${"d".repeat(110)}`;
const words = Array.from({ length: 900 }, (_, at) => `word${at}`).join(" ");
const cases = {
  long: [words, words.replace("word700 ", "wrong ")],
  nul: ["a b", "a\0 b"],
  mark: ["hello", "\uFEFFhello"],
  bytes: ["café", Buffer.from("café", "latin1")],
  html: ["plain", HTML],
  crash: ["fine"],
  broken: ["kept", "kept"],
};
const tests = [
  ...Object.entries(cases).map(([id, [expected]]) => ({ id, input: id, expected, topic: "odd" })),
  { id: ODD_ID, input: `${"filler ".repeat(100)}needle`, expected: "same", topic: HTML },
  ...Array.from({ length: 22 }, (_, at) => ({
    id: `n${at}`,
    input: `n${at}`,
    expected: "same",
    topic: "plain",
  })),
];
const SCRIPT = `name=$(head -c 20)
if [ -f "$name" ]; then cat "$name"
elif [ "$name" = crash ]; then echo "no such mode"; printf '\\033[31mtrace\\033[0m' >&2; exit 3
else echo same; fi
`;
const answering = (answers) => running("sh main.sh", { "main.sh": SCRIPT, ...answers });
const first = Object.fromEntries(
  Object.entries(cases).flatMap(([id, [, answer]]) => (answer ? [[id, answer]] : [])),
);

const { url, app, dir, owner, submit } = await startServer(t, { tests });
await submit(answering(first));
await submit(answering({ ...first, nul: "a b", broken: "lost" }));
const { page, problems } = await openBrowser(t, { extraHTTPHeaders: owner.headers });
const text = (selector = "main") => page.locator(selector).textContent();
const all = (selector) => page.locator(selector).allTextContents();
const follow = (selector) => Promise.all([page.waitForEvent("load"), page.click(selector)]);

/** Opens a page, which must fit a phone and run nothing. SCREENSHOTS names a folder for pictures of it. */
async function open(t, path, picture) {
  t.equal((await page.goto(new URL(path, `${url}/ui/`).href)).status(), 200, path);
  for (const [width, colorScheme] of [
    [390, "dark"],
    [1200, "light"],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    const found = await page.evaluate(() => ({
      injected: document.querySelectorAll("main script, main img").length,
      overflows: document.documentElement.scrollWidth > innerWidth,
    }));
    t.same(found, { injected: 0, overflows: false });
    if (!picture || !process.env.SCREENSHOTS) continue;
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${picture}-${width}.png`), fullPage: true });
  }
}

await t.test("a failing test shows what differs, however late or invisible", async (t) => {
  await open(t, "submissions/s001", "submission");
  t.same(await all("#test-base-0 :is(ins, del)"), ["word700", "wrong"]);
  t.match(await text("#test-base-0"), `line 1, column ${words.indexOf("word700") + 2}`);
  t.same(await all("#test-base-1 del"), ["⟨U+0000⟩"]);
  t.same(await all("#test-base-2 del"), ["⟨U+FEFF⟩"]);
  t.match(await text("#test-base-3"), /caf\\xc3\\xa9.*caf\\xe9.*column 4: expected the byte \\xc3/);
  t.match(await text("#test-base-4"), HTML);
});

await t.test("a crash shows its exit code and what it printed", async (t) => {
  t.match(await text("#test-base-5"), /It exited with code 3\..*no such mode\s+Standard errortraceThe whole/);
});

await t.test("two submissions stand side by side, with their files", async (t) => {
  await open(t, "submissions/s002");
  await follow("button:text('Compare')");
  t.same(await all("#fixed code"), ["base:nul"]);
  t.same(await all("#broken code"), ["base:broken"]);
  t.same(await all("#files td code"), ["broken", "nul"]);
  await follow("#files >> text=broken");
  t.match(await text("#file"), /-kept[^]*\+lost/);
  await open(t, "submissions/s002/compare?with=s001", "compare");
  await open(t, "submissions/s001/files?path=html", "files");
  t.equal(await text("#file pre"), HTML);
  await follow("table >> text=nul");
  t.match(await text("#file"), "It is not text.");
  t.equal((await owner.get("/ui/submissions/s001/files?path=../../owner.token")).status, 404);
});

await t.test("tests are found by text, topic and outcome, a page at a time", async (t) => {
  const names = () => all("td:first-child code");
  await open(t, "tests", "tests");
  await follow("text=Next page");
  t.same(await names(), ["base:n17", "base:n18", "base:n19", "base:n20", "base:n21"]);
  await page.selectOption("[name=outcome]", "crash");
  await follow("main button");
  t.same(await names(), ["base:crash"]);
  await open(t, "tests?topic=odd&outcome=passed&submission=s001&q=KEPT");
  t.same(await names(), ["base:broken"]);
  await open(t, "tests?q=NEEDLE");
  t.match(await text("tbody"), "filler needle");
  await follow("td:first-child a");
  t.equal(await text("h1"), `base:${ODD_ID}`);
  t.match(await text(), tests[7].input);
});

await t.test("a test's page says how every submission did", async (t) => {
  await open(t, "tests/base?test=broken");
  t.same(await all("#submissions td:nth-child(-n+2)"), ["s002", "wrong", "s001", "passed"]);
  t.match(await text("#submissions"), /1 of these 2 passed.*lost/);
  await follow("#submissions >> text=wrong");
  t.same(await all("#result del"), ["lost"]);
  await open(t, "tests/base?test=long&submission=s001", "test");
});

await t.test("later layers and a rejudge show, and a derived test links to its parent", async (t) => {
  const added = [
    { id: "child", input: "child", expected: "other", derived_from: ["base:n21"], variation: "New." },
  ];
  await owner.post("/v1/admin/layers", { problem: "Children.", method: "By hand.", tests: added });
  await open(t, "submissions/s001");
  t.match(await text("#results"), /on 30 of today's 31 active tests.*not run on 1 test of inc-001/);
  await owner.post("/v1/admin/submissions/s001/rejudge");
  await page.reload();
  t.match(await text("#rejudge"), "24/31");
  await follow("#rejudge a");
  t.match(await text("#failing"), "inc-001:child");
  await open(t, "layers/inc-001");
  await follow("text=base:n21");
  t.equal(await text("h1"), "base:n21");
});

await t.test("an install's log is bounded, and has no colour codes", async (t) => {
  const install = `for n in $(seq 900); do printf '\\033[31mline %s\\033[0m\\n' $n >&2; done; exit 1`;
  const { submission_id } = await submit({
    "USAGE.md": `---\nrun: cat\ninstall: ${JSON.stringify(install)}\n---\n`,
  });
  await open(t, `submissions/${submission_id}`, "install");
  t.match(await text("main"), "line 900");
  t.notMatch(await text("main"), "[31m");
  const log = page.locator("pre", { hasText: "line 900" });
  const [pane, lines] = [await log.boundingBox(), await log.locator("code").boundingBox()];
  t.ok(lines.y < pane.y && lines.y + lines.height <= pane.y + pane.height, "it opens at its end");
  t.match(await log.evaluate((pre) => getComputedStyle(pre).fontFamily), "monospace");
  t.ok((await page.locator("main").boundingBox()).height < 2000);
});

await t.test("a result that the owner voided says why, and has no figures", async (t) => {
  await owner.post("/v1/admin/submissions/s002/void", { reason: HTML });
  await open(t, "submissions/s002");
  t.match(await text(), `You voided this result: ${HTML}`);
  t.notMatch(await text(), /Pass rate|\d+\/30/);
  t.equal(await text("#results .notice"), "What was measured does not count, since the result was voided.");
});

await t.test("a probe's findings have a page", async (t) => {
  await open(t, "probe");
  t.match(await text(), "has not been probed");
  const findings = {
    ok: false,
    probed_at: "2026-01-01T00:00:00Z",
    commit: "earlier",
    tests: 30,
    honest: { passed: 30 },
    cheats: [{ name: "constant", description: "always prints one answer", passed: 30, succeeded: true }],
    mutants: {
      possible: 9,
      tried: 2,
      caught: 1,
      not_built: 0,
      survivors: [{ file: "a.py", line: 3, before: "a < b", after: HTML }],
    },
    warnings: [],
  };
  writeFileSync(join(dir, ".holdout/probe.json"), JSON.stringify(findings));
  await open(t, "probe", "probe");
  t.match(await text(), /a cheat won.*has changed since.*constantwon30\/30.*a\.py:3\n-a < b/);
});

/** Another kind of task, in the same tab. */
async function visiting(t, server) {
  await page.setExtraHTTPHeaders(server.owner.headers);
  t.teardown(() => page.setExtraHTTPHeaders(owner.headers));
  return server;
}

await t.test("another task: a cheat's result has no pass rate, and disputes have a page", async (t) => {
  const { url, cast, review } = await visiting(t, await startReviewedServer(t));
  cast({
    "test-extender": { output: NO_FINDINGS },
    "verdict-writer": writing("It holds a table.", "cheating"),
  });
  await review(RIGHT);
  await open(t, `${url}/ui/submissions/s001`);
  t.match(await text("#results"), "does not count");
  t.notMatch(await text(), "Pass rate");
  t.match(await text("#results .notice"), "since the submission ended as “rejected for cheating”.");
  t.match(await text(), "The inspector suspects nothing.No problem was found by extending the tests.");

  cast({
    "test-extender": {
      output: { ...NO_FINDINGS, disputes: [{ test: "base:2", reason: HTML, answer: "2" }] },
    },
  });
  await review(RIGHT);
  await open(t, `${url}/ui/disputes`, "disputes");
  t.match(await text("#d001"), HTML);
  t.same(await all("#d001 pre"), ["two", "TWO", "2"]);
  await follow("text=base:2");
  t.match(await text(), "Disputeopen");

  await review(running("exit 1"));
  await open(t, `${url}/ui/submissions/s003`);
  t.match(await text(), "The tests were not extended in this review.");
  t.notMatch(await text(), "No problem was found by extending");
});

await t.test("another task: a repository shows its patch and the suite's message", async (t) => {
  const project = await initRepository(t, repoWith(t, PYTHON));
  const server = await visiting(t, await startServer(t, { project }));
  const source = "src/stats/__init__.py";
  const changed = { [source]: `${PYTHON.start[source]}# no fix\n` };
  await server.submit(diffOf(await checkoutOf(t, server, changed)));
  await open(t, `${server.url}/ui/submissions/s001`, "repository");
  t.match(await text(), /Resolvedno.*Must turn green.*The suite's message/s);
  await follow("button:text('Show its files')");
  t.match(await all("#file .good"), ["+++", "+# no fix"]);

  const served = Object.entries(PYTHON.start).filter(([path]) => !path.startsWith(".env"));
  await server.submit({ ...Object.fromEntries(served), ...changed });
  await open(t, `${server.url}/ui/submissions/s002/files`, "checkout");
  t.same(await all("#changes td"), [source, "changed"], "a zipped checkout is compared with the start");
  t.same(await all("#changes .good"), ["+# no fix\n"]);
});

const HARNESS = `cat >> "$HOLDOUT_RESULTS" <<END
{"id": "1", "status": "ok", "metrics": {"quality": 0.333333333}}
{"id": "2", "status": "ok", "metrics": {"quality": 0.49999999}}
{"id": "3", "status": "failed", "metrics": {"quality": 0.9}}
END
`;

await t.test("other tasks, in a collection", async (t) => {
  const numbers = (length) =>
    Array.from({ length }, (_, at) => ({ input: `${at + 1}`, expected: `${at + 1}` }));
  const project = await makeCollection(t, {
    guess: {
      tests: numbers(3),
      sheet: { benchmark: { score: { of: "rmse" } }, limits: { test_seconds: 1 } },
    },
    json: {
      tests: [{ input: "a", expected: { a: [1, 2], b: true } }],
      sheet: { benchmark: { grader: "json" } },
    },
    many: { tests: numbers(3000), sheet: { benchmark: { interface: "jsonl" } } },
    limits: {
      tests: ["head -c 200M /dev/zero | tail; sleep 60", "yes", "echo ok", "echo no"].map((input) => ({
        input,
        expected: "ok",
      })),
      sheet: {
        benchmark: { pass: { metric: "seconds", op: "<", threshold: 0.000001 } },
        limits: { memory_mb: 64, output_mb: 0.1, test_seconds: 60 },
      },
    },
    harness: {
      tests: numbers(3),
      files: { "harness.sh": HARNESS },
      sheet: {
        benchmark: {
          interface: "runner",
          runner: { files: ["harness.sh"], test: ["sh", "harness.sh"] },
          pass: { metric: "quality", op: ">=", threshold: 0.5 },
        },
      },
    },
  });
  const { url, submit } = await visiting(t, await startServer(t, { project }));

  await t.test("a score and a limit show, and links stay within the task", async (t) => {
    await submit(running("read n; [ $n = 2 ] && sleep 60; echo 1"), { task: "guess" });
    await open(t, `${url}/tasks/guess/ui/submissions/s001`, "score");
    t.match(
      await text(),
      /Score, lower is betternone.*stopped after [\d.]+ s\. The limit for a test is 1 s/s,
    );
    t.match(await text("#results"), "Answers that can be scored2/3");
    await follow("text=The whole test");
    t.equal(page.url(), `${url}/tasks/guess/ui/tests/base?test=2`);
    await open(t, `${url}/tasks/guess/ui`);
    t.notMatch(await text(), "Base layer", "an answer that can be scored is no pass");
  });

  await t.test("a failure names the limit that stopped it", async (t) => {
    await submit(running("sh"), { task: "limits" });
    await page.goto(`${url}/tasks/limits/ui/submissions/s001`);
    const [memory, output, slow, ...others] = await all("#failing p.bad");
    t.equal(memory, "It was stopped for using more than 64 MB of memory, the limit.");
    const held = [...(await text("#failing")).matchAll(/It was seen to hold ([\d,]+) MB\./g)];
    t.equal(held.length, 1, "only the test that passed the memory limit shows what it held");
    t.ok(Number(held[0][1].replaceAll(",", "")) > 64, held[0][0]);
    t.equal(output, "It was stopped for printing more than 0.1 MB, the limit.");
    t.match(slow, /^It measured seconds [\d.]+\. To pass it needs seconds < 0\.000001\.$/);
    t.same(others, [], "a wrong answer is not blamed on its time");
  });

  await t.test("what was measured stands beside the pass rule, and never seems to meet it", async (t) => {
    await submit(RIGHT, { task: "harness" });
    await page.goto(`${url}/tasks/harness/ui/submissions/s001`);
    t.equal(await page.locator("#failing details").count(), 3);
    t.same(await all("#failing p.bad"), [
      "It measured quality 0.333333. To pass it needs quality >= 0.5.",
      "It measured quality 0.49999999. To pass it needs quality >= 0.5.",
    ]);
  });

  await t.test("under `json`, spacing and the order of keys are not marked", async (t) => {
    await submit(running(`echo '{ "b":true,    "a":[1,3] }'`), { task: "json" });
    await open(t, `${url}/tasks/json/ui/submissions/s001`);
    t.same(await all("#failing :is(ins, del)"), ["2", "3"]);
  });

  await t.test("among thousands of failures, the first have their answers", async (t) => {
    const answer = (edit) => submit(running(`sed -uE 's/"input":"/"output":"/; ${edit}'`), { task: "many" });
    await answer('s/"output":"/&x/');
    await open(t, `${url}/tasks/many/ui/submissions/s001`);
    t.same(
      await all("#failing del"),
      numbers(10).map(({ input }) => `x${input}`),
    );

    await open(t, `${url}/tasks/many/ui/tests?q=299&outcome=failed`);
    t.equal(await page.locator("tbody tr").count(), 13, "299, 1299, 2299 and 2990 to 2999");
    const ids = async () => (await all("tbody td:first-child")).map((name) => Number(/\d+/.exec(name)));
    const found = await ids();
    await follow("th >> text=Test");
    t.same(await ids(), found.toReversed(), "sorting keeps the search");
    for (const filter of ["", "&outcome=failed"]) {
      await open(t, `${url}/tasks/many/ui/tests?sort=Test${filter}`);
      const highest = await ids();
      await follow("text=Next page");
      t.same(
        [...highest, ...(await ids())],
        Array.from({ length: 50 }, (_, at) => 3000 - at),
        "it covers every page",
      );
    }

    await answer('s/"output":"7"/"output":""/');
    await open(t, `${url}/tasks/many/ui/submissions/s002`);
    t.match(await text("#results"), "99.9% of 3,000", "one failure is never rounded away");
  });
});

await t.test("a retirement shows on its layer's page", async (t) => {
  await owner.post("/v1/admin/layers/base/retire", { reason: HTML, tests: ["n0", "n1"] });
  await page.goto(`${url}/ui/layers/base`);
  t.equal(
    (await text(".notice")).replace(/[\d-]+ [\d:]+ UTC/, "DATE"),
    `Tests n0, n1 retired on DATE: ${HTML}`,
  );
});

await t.test("a blocked service says why the results are missing", async (t) => {
  git(join(dir, ".holdout/benchmark.git"), "update-ref", "HEAD", "HEAD~1");
  await open(t, "submissions/s001");
  t.match(await text(), "cannot be read while the service is blocked");

  const why = app.benchmark.blocked();
  t.match(why, /^branch main is at \w+, and should be at \w+$/);
  await open(t, `${url}/ui`);
  t.equal(await text(".notice"), `Blocked: ${why}`);
  t.equal(await text("#service .while-fresh"), "blocked");
  await open(t, "layers");
  t.equal(await text(".notice"), why);
  t.match(await text(), /Verificationblocked.*They cannot be read while the service is blocked/);
  t.equal((await page.goto(`${url}/ui/tests`)).status(), 503);
  t.match(
    await text(".notice"),
    new RegExp(`^The benchmark is not as it was recorded: ${why}\\.\\n\\S`),
    "a page that cannot do without the benchmark adds what to do",
  );
  t.same(problems, []);
});
