import t from "tap";
import { operations } from "#server/api/operations.js";
import { SAMPLE_TESTS } from "#server/measure/shuffle.js";
import { openBrowser } from "../support/browser.js";
import { makeCollection } from "../support/collection.js";
import { startNginx } from "../support/nginx.js";
import { extending, FINDING, startReviewedServer } from "../support/reviewers.js";
import { put, RIGHT, running, startServer, startServerProcess } from "../support/server.js";
import { freePort, until } from "../support/wait.js";

const HOSTILE = `</td><script>alert(1)</script><img src=x onerror=alert(2)>"'&`;
const LONG = "a-worker-with-a-very-long-name-".repeat(2);
const PHONE = { width: 375, height: 700 };
const ONE_WRONG = running("tr a-v A-V");

const { page, problems } = await openBrowser(t, { ignoreHTTPSErrors: true });
const text = (selector = "main") => page.locator(selector).innerText();
const column = (within, nth) => page.locator(`${within} td:nth-child(${nth})`).allInnerTexts();
const follow = (selector) => Promise.all([page.waitForEvent("load"), page.click(selector)]);

async function signIn(address, { token }) {
  await page.goto(address);
  await page.fill("#token", token);
  await follow("main button");
}

async function fitsPhone(t, selector) {
  const wide = page.viewportSize();
  await page.setViewportSize(PHONE);
  const { x, width } = await page.locator(selector).first().boundingBox();
  t.ok(x + width <= PHONE.width, `${selector} is on a phone's screen`);
  t.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await page.setViewportSize(wide);
}

await t.test("a project's overview", async (t) => {
  const server = await startServer(t, { sheet: { budget: 3 } });
  const { url, owner, worker, addWorker } = server;
  const [leader, spent] = [await addWorker(LONG), await addWorker("spent", { budget: 1 })];
  await addWorker("idle");
  await worker.submit(ONE_WRONG, { note: HOSTILE });
  await spent.submit(running("cat"));
  await leader.submit(RIGHT);
  await worker.post("/v1/submissions", {});

  await t.test("signing in leads to the page that was asked for, and nowhere outside", async (t) => {
    await signIn(`${url}/ui/submissions?worker=spent`, worker);
    t.equal(await text(".notice"), "This is not for a worker's token.");
    await page.fill("#token", "a guess");
    await follow("main button");
    t.equal(await text(".notice"), "The token is wrong, replaced or revoked.");
    await page.fill("#token", owner.token);
    await follow("main button");
    t.equal(page.url(), `${url}/ui/submissions?worker=spent`, "even after a wrong token");
    for (const next of ["//example.com/ui", "https://example.com/ui", "/ui/\r\nx: y", "/v1/admin/workers"]) {
      const body = new URLSearchParams({ token: owner.token, next });
      const { headers } = await fetch(`${url}/ui/sign-in`, { method: "POST", body, redirect: "manual" });
      t.equal(headers.get("location"), "/ui");
    }
  });

  await t.test("a browser gets a page for an unknown address, and a program still gets JSON", async (t) => {
    t.equal((await page.goto(`${url}/ui/nothing/here`)).status(), 404);
    t.match(await text(), "There is no such page");
    t.has(await owner.get("/nothing"), { status: 404, body: { code: "not_found" } });
    await page.goto(url);
    t.equal(page.url(), `${url}/ui`);
  });

  await t.test("a page that is refused says why and what to do, and only to the owner", async (t) => {
    const path = "/ui/submissions/s999";
    t.equal((await page.goto(url + path)).status(), 404);
    t.equal(await text(), "There is no submission s999.\nList the submissions to see their ids.");
    const { body } = await owner.get(path);
    t.match(body, "List the submissions to see their ids.", "with a token in place of the cookie too");
    t.notMatch(body, "Sign in");
    t.match((await worker.get(path)).body, /Sign in.*This is not for a worker/);
    const stranger = await (await fetch(url + path)).text();
    t.match(stranger, "Sign in");
    t.notMatch(stranger, /class="notice|There is no submission/);
    await follow("nav >> text=Overview");
  });

  await t.test("it leads with who is ahead and what each has left", async (t) => {
    t.same(await column("#standings", 2), [LONG, "worker", "spent", "idle"]);
    t.same(await column("#standings", 3), ["3/3", "2/3", "0/3", ""]);
    t.same(await column("#standings", 4), ["2 of 3", "1 of 3", "0 of 1", "3 of 3"], "less the reservation");
    t.equal(await page.locator("svg[role=img]").count(), 1);
    t.match(await page.locator("#comparison").textContent(), /s003: 3 of 3.*s001: 2 of 3.*s002: 0 of 3/);
    t.same(await page.$$eval("#comparison a", (dots) => dots.map((dot) => dot.tabIndex)), [-1, -1, -1]);
    await fitsPhone(t, "#standings td:nth-child(4)");
    await fitsPhone(t, "main > :last-child td:nth-child(3)");
  });

  await t.test("tables sort and filter", async (t) => {
    await follow("#standings th >> text=Budget left");
    t.same(await column("#standings", 2), ["idle", LONG, "worker", "spent"]);
    await page.goto(`${url}/ui/submissions?sort=constructor`);
    await follow("th >> text=Base layer");
    t.same(await column("main", 1), ["s003", "s001", "s002", "s004"]);
    await follow("th >> text=Base layer");
    t.same(await column("main", 1), ["s002", "s001", "s003", "s004"]);
    await page.selectOption("[name=status]", "tested");
    await follow("main button");
    t.same(await column("main", 1), ["s002", "s001", "s003"]);
    await page.fill("[name=search]", HOSTILE.toUpperCase());
    await follow("main button");
    t.same(await column("main", 6), [HOSTILE]);
  });

  await t.test("a test's submissions sort, and the chosen result stays", async (t) => {
    await page.goto(`${url}/ui/tests/base?test=2&submission=s001`);
    await follow("th >> text=Worker");
    t.same(await column("#submissions", 1), ["s004", "s001", "s002", "s003"]);
    t.same(await column("#submissions", 2), ["not run", "wrong", "wrong", "passed"]);
    t.match(await text(), /base:2\s+In submission\s+s001/);
    t.equal(new URL(page.url()).hash, "#submissions");
    await follow("th >> text=Status");
    t.same(await column("#submissions", 1), ["s003", "s002", "s001", "s004"]);
    await follow("th >> text=Submission");
    await follow("th >> text=Submission");
    t.same(await column("#submissions", 1), ["s001", "s002", "s003", "s004"]);
  });

  await t.test("an update keeps focus, scrolling and typed text", async (t) => {
    await page.setViewportSize(PHONE);
    await page.goto(`${url}/ui/submissions`);
    await page.fill("[name=search]", "half a wor");
    await page.focus("td >> text=s002");
    await page.$eval(".scroll", (table) => (table.scrollLeft = 90));
    await leader.submit(ONE_WRONG);
    await page.waitForSelector("td >> text=s005");
    t.equal(await page.evaluate(() => document.activeElement.textContent), "s002");
    t.equal(await page.$eval(".scroll", (table) => table.scrollLeft), 90);
    t.equal(await page.inputValue("[name=search]"), "half a wor");
    t.same(await column("main", 1), ["s005", "s004", "s003", "s002", "s001"]);
    await page.setViewportSize({ width: 1200, height: 800 });
  });

  await t.test("a voided result leaves the standings and the chart", async (t) => {
    await page.goto(`${url}/ui`);
    await owner.post("/v1/admin/submissions/s003/void", { reason: "A test." });
    await page.waitForSelector("#standings >> text=s005");
    t.notMatch(await page.locator("#comparison").textContent(), "s003");
    t.match((await owner.get("/ui/submissions?sort=Base+layer")).body, />s005<.*>s002<.*>s003</);
  });

  await t.test("the viewer's bodies work as they are filled in, and an export is a download", async (t) => {
    const { paths } = (await owner.get("/openapi.json")).body;
    for (const path of [
      "/v1/submissions",
      "/v1/admin/workers",
      "/v1/admin/workers/{name}/grant",
      "/v1/admin/prune",
    ]) {
      const { example } = paths[path].post.requestBody.content["application/json"];
      const caller = path.includes("admin") ? owner : leader;
      t.ok((await caller.post(path.replace("{name}", "idle"), example)).status < 300, path);
    }
    for (const { http = [], input } of operations) {
      const path = http.find(({ method }) => method === "POST")?.url.replace(/:(\w+)/g, "{$1}");
      const example = paths[path]?.post.requestBody?.content["application/json"].example ?? {};
      const wrong = Object.keys(example).filter(
        (name) => !input.shape[name].safeParse(example[name]).success,
      );
      if (path) t.same(wrong, [], `${path} takes its example`);
    }
    const { example } = paths["/v1/admin/layers"].post.requestBody.content["application/json"];
    t.match((await owner.post("/v1/admin/layers", example)).body.message, "the-id-of-its-parent");

    const viewer = await page.context().browser().newPage({ extraHTTPHeaders: owner.headers });
    await viewer.goto(`${url}/docs`);
    await viewer.click('[data-path="/v1/admin/results.jsonl"]');
    await viewer.click("text=Try it out");
    await viewer.click("button.execute");
    t.match(await viewer.locator(".live-responses-table").innerText(), "Download file");
    await viewer.close();
  });

  await t.test("the page says when the server is down, and the session outlasts the restart", async (t) => {
    t.match(await text("#service"), /Service\s*open/);
    await server.close();
    await page.waitForSelector("text=The server does not answer");
    t.match(await text("#service"), /Service\s*no answer/);
    await startServerProcess(t, server.project, { port: new URL(url).port });
    await page.waitForSelector("body:not(.stale)");
    t.match(await text("#service"), /Service\s*open/);

    const [{ name, value }] = await page.context().cookies();
    await follow("text=Sign out");
    t.equal((await fetch(`${url}/ui`, { headers: { cookie: `${name}=${value}` } })).status, 401);
  });
});

await t.test("a collection's grid, through a proxy with TLS and a sub-path", async (t) => {
  const port = await freePort();
  const site = `https://127.0.0.1:${port}/holdout`;
  const tasks = { first: { text: `# ${HOSTILE}\n` }, second: {}, third: {} };
  const project = await makeCollection(t, tasks, { sheet: { server: { port: 0, public_url: site } } });
  const { url, owner, worker, addWorker } = await startServer(t, { project });
  await startNginx(t, { port, url });
  const rival = await addWorker("Task");
  for (const [caller, task, files] of [
    [worker, "first", ONE_WRONG],
    [rival, "first", RIGHT],
    [rival, "second", RIGHT],
  ]) {
    const { upload_url, submission_id } = (await caller.post("/v1/submissions", { task })).body;
    await put(upload_url.replace(site, url), files);
    await caller.wait(submission_id, task);
  }

  await until(() => page.request.get(`${site}/health`).catch(() => false));
  await signIn(`${site}/tasks/second/ui/submissions`, owner);
  t.equal(page.url(), `${site}/tasks/second/ui/submissions`);
  t.has(await page.context().cookies(site + "/ui"), [{ secure: true, path: "/holdout/" }]);

  await page.goto(`${site}/`);
  await page.waitForSelector("#standings:not(:has-text('updating'))");
  t.match(await text("#standings"), /1\s+Task\s+2\/3\s+2\s+2\s+worker\s+0\/3\s+1/);
  t.same(await column("#tasks", 2), ["solved 19 left", "solved 19 left", "–"]);
  t.same(await column("#tasks", 3), ["2 of 3 19 left", "–", "–"]);
  t.match(await text("#tasks"), HOSTILE);
  await fitsPhone(t, "#tasks td:nth-child(2)");
  await follow("#standings th >> text=Worker");
  t.same(await column("#standings", 2), ["worker", "Task"]);
  t.same(await column("#standings", 1), ["2", "1"], "each keeps its rank");
  t.same(await column("#tasks", 3), ["2 of 3 19 left", "–", "–"], "and its column of the grid");
  for (const heading of ["Solved", "Tasks tested"]) {
    await follow(`#standings th >> text=${heading}`);
    t.same(await column("#standings", 2), ["Task", "worker"]);
    await follow(`#standings th >> text=${heading}`);
    t.same(await column("#standings", 2), ["worker", "Task"]);
    t.same(await page.locator("[aria-sort]").allTextContents(), [heading], "only one table is sorted");
  }
  await follow("#tasks th >> text=Task");
  t.same(await column("#tasks", 1), ["third", "second", "first"]);
  await page.fill("[name=search]", "<script>");
  await follow("main button");
  t.same(await column("#tasks", 1), ["first"]);
  await follow("text=2 of 3");
  t.equal(page.url(), `${site}/tasks/first/ui/submissions/s001`);
});

await t.test("layers and a test's submissions stay sorted from page to page", async (t) => {
  const { url, owner, addWorker } = await startServer(t);
  const numbers = Array.from({ length: 26 }, (_, at) => at + 1);
  for (const n of numbers) {
    await (await addWorker(`w${100 - n}`)).post("/v1/submissions", {});
    const tests = (n === 7 ? ["a", "b"] : ["a"]).map((letter) => ({
      id: letter,
      input: `${letter}${n}`,
      expected: `${letter.toUpperCase()}${n}`,
      derived_from: ["base:1"],
      variation: "With a number.",
    }));
    await owner.post("/v1/admin/layers", { problem: "Digits.", method: "By hand.", tests });
  }
  async function bothPages() {
    const first = await column("main", 1);
    await follow("text=Next page");
    return [...first, ...(await column("main", 1))];
  }
  const named = (prefix) => numbers.map((n) => prefix + String(n).padStart(3, "0"));

  await signIn(`${url}/ui/layers`, owner);
  t.same(await bothPages(), ["base", ...named("inc-")].reverse());
  await follow("th >> text=Active tests");
  t.same((await column("main", 1)).slice(0, 3), ["base", "inc-007", "inc-026"]);
  await page.goto(`${url}/ui/layers?sort=Added&order=ascending`);
  t.same(await bothPages(), ["base", ...named("inc-")]);

  await page.goto(`${url}/ui/tests/base?test=1`);
  t.same(await bothPages(), named("s").reverse());
  await follow("th >> text=Worker");
  t.same(await bothPages(), named("s"));
});

await t.test("a scored contest shows its deadline, and then the final", async (t) => {
  const tests = ["1", "2", "3", "4"].map((input) => ({ input, expected: input }));
  const sheet = {
    closes_at: "2099-06-30T23:59:00+02:00",
    benchmark: { private: 0.5, score: { of: "rmse" } },
  };
  const { url, owner, submit } = await startServer(t, { tests, sheet });
  await submit(running("read n; echo $((n + 2))"));
  await signIn(`${url}/ui`, owner);
  t.match(await text("#service"), "It closes on 2099-06-30 21:59 UTC.");
  await owner.post("/v1/admin/close");
  await page.waitForSelector("text=final, by the private tests");
  t.match(await text("#standings"), /Private score\s+Score[^]*worker\s+2\s+2\s+closed/);
  await follow("#standings >> text=s001");
  t.match(await text(), /Private score\s+2/);
});

await t.test("a measurement says how far it is, and counts for nothing yet", async (t) => {
  // These are recorded together as the fixed sample, while the later layer's test runs on.
  const tests = Array.from({ length: SAMPLE_TESTS }, (_, at) => ({ input: `echo ${at}`, expected: `${at}` }));
  const sheet = { limits: { parallel: 2, test_seconds: 600 } };
  const { url, owner, worker } = await startServer(t, { tests, sheet });
  const endless = {
    id: "endless",
    input: "sleep 599",
    expected: "no",
    derived_from: ["base:1"],
    variation: "Long.",
  };
  await owner.post("/v1/admin/layers", { problem: "Waiting.", method: "By hand.", tests: [endless] });
  await worker.upload(running("sh"));
  await signIn(`${url}/ui`, owner);
  await page.waitForSelector("text=/It has measured [1-9]/");
  t.match(await text(".notice"), /^s001: measurer has run for .*\. It has measured 20 of 21 tests\.$/);
  await follow(".notice >> text=s001");
  t.match(await text(), "It has measured 20 of 21 tests.");
  t.equal(await text("#results .notice"), "The review has not ended, so nothing here counts yet.");
  t.notMatch(await text(), "Pass rate");
});

await t.test("a review can be followed while it runs and waits", async (t) => {
  const params = { max_extension_rounds: 1, approve_model_labelled: true };
  const { url, owner, worker, cast } = await startReviewedServer(t, { sheet: { review: { params } } });
  let release;
  const held = new Promise((resolve) => (release = resolve));
  let extend;
  const mayExtend = new Promise((resolve) => (extend = resolve));
  const extender = extending([{ input: "z", expected: "Z", derived_from: ["base:1"], variation: "Short." }]);
  cast({
    inspector: ({ turn }) => (turn === 0 ? { tool: "look", input: { path: HOSTILE } } : held),
    "test-extender": (request) => mayExtend.then(() => extender(request)),
  });
  await signIn(`${url}/ui/loops`, owner);
  await worker.upload(RIGHT);
  await page.waitForSelector("text=review-s001");
  await page.waitForSelector("svg text >> text=layer-approver");

  for (const path of ["", "/submissions/s001", "/runs/review-s001"]) {
    await page.goto(`${url}/ui${path}`);
    await page.waitForSelector("text=/inspector has run for [\\d.]+ m?s\\. \\d+ messages? so far/");
  }
  await follow(".notice a");
  t.match(await text(), /Transcript\s+Calls .*look[^]*onerror=alert/);
  release({ output: { summary: "It computes its answers.", suspicions: [] } });
  await page.waitForSelector("main:not([data-live])");
  t.equal((await text()).match(/Calls .*look/g).length, 1, "nothing is recorded twice");

  await page.goto(`${url}/ui/submissions/s001`);
  await page.waitForSelector("text=test-extender has run for");
  t.match(await text(), "The tests have not been extended so far.");
  t.notMatch(await text(), "No problem was found");
  t.notMatch((await owner.get("/ui")).body, "waits for you");
  extend();
  await page.waitForSelector("text=It waits for your answer");

  await page.goto(`${url}/ui/runs/review-s001`);
  await follow("td >> text=layer-approver");
  await page.waitForSelector("text=holdout loop answer review-s001");
  await page.goto(`${url}/ui/submissions/s001`);
  t.match(await text(), /It waits for your answer\s+May the review of s001 add/);
  t.match(await text(), FINDING.problem);
  t.notMatch(await text(), /No problem was found|not been extended/);

  await page.goto(`${url}/ui`);
  t.match(await text(".notice"), /^review-s001 waits for you: May the review of s001 add/);
  await follow(".notice a");
  t.equal(page.url(), `${url}/ui/runs/review-s001`);
});

t.same(problems, []);
