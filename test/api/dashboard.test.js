import { join } from "node:path";
import t from "tap";
import { openWiki, wikiDir } from "#server/wiki/wiki.js";
import { openBrowser } from "../support/browser.js";
import { cli, printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { extending, startReviewedServer, writing } from "../support/reviewers.js";
import { caller, RIGHT, running } from "../support/server.js";

const HOSTILE = `</pre></title><script>alert(1)</script><img src=x onerror=alert(2)>"'&`;
const SECRET = "the quick brown fox vaults over a secret sentence";
const SUSPICIONS = [
  { kind: "embedded_answers", where: "a.py", evidence: "A table.", confidence: "likely" },
  { confidence: "possible", evidence: "None.", where: "b.py", kind: "other" },
];
const tests = ["abc", "xyz", SECRET].map((input) => ({
  input,
  expected: input.toUpperCase(),
  topic: "letters",
}));
const { url, app, dir, owner, worker, cast, review, addWorker } = await startReviewedServer(t, { tests });
const { page, problems } = await openBrowser(t);
const text = () => page.locator("main").innerText();

// The deliverable controls its note, output and stderr, and whatever a role repeats of them.
cast({
  inspector: ({ turn }) =>
    turn === 0
      ? { tool: HOSTILE, input: { path: HOSTILE } }
      : { output: { summary: HOSTILE, suspicions: SUSPICIONS } },
  "test-extender": extending([
    { input: "zzz", expected: "ZZZ", derived_from: ["base:2"], variation: HOSTILE },
  ]),
  "verdict-writer": ({ input }) => writing(input.rewrite ? HOSTILE : `It fails on ${SECRET}.`),
});
const hostile = running("tr a-w A-W | tee /tmp/out; if grep -q z /tmp/out; then cat evil; cat evil >&2; fi", {
  evil: HOSTILE,
});
await worker.wait(await worker.upload(hostile, { note: HOSTILE }));
cast({});
await review(RIGHT);

await t.test("only the owner gets in, and no token is ever in a URL", async (t) => {
  t.equal((await page.goto(`${url}/ui/submissions/s001`)).status(), 401);
  t.notMatch(await page.content(), /xyz/);
  await page.goto(`${url}/ui`);
  t.equal((await worker.get("/ui")).status, 403);
  t.equal((await caller(t, url).get(`/ui?token=${owner.token}`)).status, 401);

  for (const token of [worker.token, owner.token]) {
    await page.fill("#token", token);
    await page.click("main button");
  }
  await page.waitForURL(`${url}/ui`);
  t.match(await text(), /18 of 20/);
  t.match(await page.locator("section svg[role=img]").textContent(), /s001: 1 of 3.*s002: 3 of 3/);
  const [cookie] = await page.context().cookies();
  t.has(cookie, { httpOnly: true, sameSite: "Strict", path: "/ui" });
  const asApi = await fetch(`${url}/v1/admin/workers`, {
    headers: { cookie: `${cookie.name}=${cookie.value}` },
  });
  t.equal(asApi.status, 401, "the cookie can only read pages");
});

await t.test("a submission's page has its steps, drafts, results and differences", async (t) => {
  await page.click("table >> text=s001");
  t.match(await text(), /inspector[^]*test-extender[^]*publisher/);
  t.match(await text(), /Draft 1 leak\s+Scan: line 1 shares text with the input of base:3/);
  t.match(await text(), /Pass rate, base layer\s+33.3% of 3/);
  t.match(await text(), /embedded_answers\s+a.py\s+A table.\s+likely\s+other\s+b.py\s+None.\s+possible/);
  t.match(await text(), /Failures\s+3 wrong/);
  t.same(await page.locator("#test-base-1 ins").allTextContents(), ["XYZ"]);

  await page.goto(`${url}/ui/submissions/s002`);
  t.match(await text(), /layers from other submissions\s+100.0% of 1/);
});

await t.test("every page shows hostile text as text, and fits a phone", async (t) => {
  await page.setViewportSize({ width: 375, height: 700 });
  const toVisit = new Set([`${url}/ui`]);
  const quoting = [];
  for (const address of toVisit) {
    t.equal((await page.goto(address)).status(), 200, address.slice(url.length));
    const found = await page.evaluate(() => ({
      links: [...document.querySelectorAll("a[href]")].map(
        (link) => new URL(link.getAttribute("href"), document.baseURI).href,
      ),
      injected: document.querySelectorAll("main script, main img").length,
      overflows: document.documentElement.scrollWidth > innerWidth,
      text: document.body.textContent,
    }));
    t.has(found, { injected: 0, overflows: false });
    if (found.text.includes("<script>alert(1)</script>")) quoting.push(address.slice(url.length));
    for (const link of found.links.filter(
      (link) => !/sort=|runs\/review-s002\/|runs\/review-s001\/(?!1$)/.test(link),
    ))
      toVisit.add(link);
  }
  for (const path of ["/ui", "/ui/submissions/s001", "/ui/layers/inc-001", "/ui/runs/review-s001/1"]) {
    t.ok(quoting.includes(path), `${path} quotes it`);
  }
  t.same(problems, []);
});

await t.test("the loop's diagram has every path that the reviews took", async (t) => {
  await page.goto(`${url}/ui/loops`);
  const diagram = page.locator("section", { hasText: "in use" }).locator("svg[role=img]");
  const drawn = await diagram.textContent();
  for (const id of ["s001", "s002"]) {
    const roles = app.engine.journal.steps(`review-${id}`).map(({ role }) => role);
    const taken = roles.map((role, at) => `${roles[at - 1] ?? "start"} → ${role}`);
    t.same(
      taken.filter((path) => !drawn.includes(path)),
      [],
    );
  }
});

await t.test("it follows the reader's colour scheme", async (t) => {
  const background = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  };
  t.not(await background("dark"), await background("light"));
});

await t.test("a page updates by itself while a review runs", async (t) => {
  await owner.post("/v1/admin/queue/pause");
  await page.goto(`${url}/ui/submissions/${await (await addWorker("live")).upload(RIGHT)}`);
  t.match(await text(), /queued/);
  await owner.post("/v1/admin/queue/resume");
  await page.waitForSelector("main:not([data-live]) >> text=4/4");
  t.same(problems, []);
});

await t.test("`loop view` gives the loop page as a server or a file, with nothing hidden", async (t) => {
  const change = {
    problems: [{ id: "problem:p", title: "<b>a problem</b>" }],
    experiments: [{ id: "exp:e", title: "a try", submission_id: "s001", metrics: { passed: 1, total: 4 } }],
    edges: [{ from: "exp:e", type: "reproduces", to: "problem:p" }],
  };
  openWiki(wikiDir(join(dir, ".holdout"))).record("test", change);
  const file = join(tempDir(t), "loops.html");
  await cli(t, ["loop", "view", "submission-review", "--out", file], { cwd: dir });
  const [, served] = await printed(
    startCli(t, ["loop", "view", "submission-review", "--port", "0"], { cwd: dir }),
    /at (\S+)\n/,
  );

  for (const address of [`file://${file}`, served]) {
    await page.goto(address);
    const all = await page.locator("main").textContent();
    for (const part of [
      "layer-approver: owner stop",
      "max_rewrites",
      "review-s001",
      "exp:e reproduces problem:p",
      "<b>a problem</b>",
      "s001: 1 of 4",
    ]) {
      t.match(all, part);
    }
    t.notMatch(all, /secret sentence/);
  }
  t.same(problems, []);
});

await t.test("a session ends with the token that began it", async (t) => {
  await owner.post("/v1/admin/owner/rotate");
  t.equal((await page.goto(`${url}/ui`)).status(), 401);
});
