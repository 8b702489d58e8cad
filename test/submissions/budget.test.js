import t from "tap";
import { put, RIGHT, startServer } from "../support/server.js";

let now = Date.now();
const { owner, addWorker } = await startServer(t, {
  clock: () => now,
  sheet: { attempts: 2, limits: { dry_runs_per_hour: 2 } },
});
const serviceOf = async (worker) => (await worker.get("/v1/submissions")).body.service;

await t.test("of twenty requests that race for the last slot, one wins", async (t) => {
  const worker = await addWorker("racer", { budget: 1 });
  const replies = await Promise.all(Array.from({ length: 20 }, () => worker.post("/v1/submissions")));
  const won = replies.filter(({ status }) => status === 201);
  t.equal(won.length, 1);
  t.equal(replies.filter(({ status, body }) => status === 409 && body.code === "budget_spent").length, 19);
  t.has(await serviceOf(worker), { state: "open", counted: 0, remaining: 0 });

  await put(won[0].body.upload_url, RIGHT);
  await worker.wait(won[0].body.submission_id);
  t.has(await serviceOf(worker), { state: "closed", max_submissions: 1, counted: 1, remaining: 0 });

  await owner.post("/v1/admin/workers/racer/grant", { budget: 2 });
  t.has(await serviceOf(worker), { state: "open", max_submissions: 3, remaining: 2 });
});

await t.test("cancelling frees a slot, but not once there is a result", async (t) => {
  const worker = await addWorker("undecided", { budget: 1 });
  const { submission_id } = (await worker.post("/v1/submissions")).body;
  for (const time of ["first", "repeated"]) {
    t.match(await worker.delete(`/v1/submissions/${submission_id}`), { body: { status: "expired" } }, time);
  }
  const { submission_id: uploaded } = await worker.submit(RIGHT);
  t.match(await worker.delete(`/v1/submissions/${uploaded}`), {
    status: 409,
    body: { code: "already_uploaded" },
  });
});

await t.test("attempts stop free failures from being repeated without end", async (t) => {
  const worker = await addWorker("careless");
  t.has(await worker.submit(Buffer.from("not a zip")), { status: "invalid" });
  t.has(await worker.submit({ "USAGE.md": "---\ninstall: exit 1\nrun: cat\n---\n" }), { status: "invalid" });
  t.match(await worker.post("/v1/submissions"), { status: 409, body: { code: "attempts_spent" } });
  t.has(await serviceOf(worker), { state: "closed", counted: 0, remaining: 20 });

  await owner.post("/v1/admin/workers/careless/grant", { attempts: 1 });
  t.equal((await worker.post("/v1/submissions")).status, 201);
});

await t.test("dry runs use no budget or attempt, and are limited by the hour", async (t) => {
  const worker = await addWorker("careful");
  t.has(await worker.submit(RIGHT, { dry_run: true }), { status: "checked" });
  t.has(await worker.submit(Buffer.from("not a zip"), { dry_run: true }), { status: "invalid" });
  t.has(await serviceOf(worker), { counted: 0, remaining: 20, attempts_remaining: 2 });

  const refused = await worker.post("/v1/submissions", { dry_run: true });
  t.match(refused, { status: 429, body: { code: "rate_limited" } });
  now += Number(refused.headers.get("retry-after")) * 1000;
  t.equal((await worker.post("/v1/submissions", { dry_run: true })).status, 201);
});

await t.test("a daily budget refills", async (t) => {
  const worker = await addWorker("ci", { per_day: 1 });
  await worker.submit(RIGHT);
  now += 23 * 3_600_000;
  t.match(await worker.post("/v1/submissions"), { status: 409, body: { hint: /24 hours/ } });
  now += 3_600_000;
  t.match(await worker.post("/v1/submissions"), { status: 201, body: { remaining: 0 } });
});

await t.test("a daily budget cannot be stockpiled by renewing reservations", async (t) => {
  const worker = await addWorker("hoarder", { per_day: 1 });
  const { submission_id } = (await worker.post("/v1/submissions")).body;
  for (let renewal = 0; renewal < 30; renewal++) {
    now += 50 * 60_000;
    await worker.post("/v1/submissions", { submission_id });
  }
  t.equal((await worker.post("/v1/submissions")).status, 409, "a day later it still holds the slot");
  await worker.submit(RIGHT, { submission_id });
  t.equal((await worker.post("/v1/submissions")).status, 409, "and it counts from its upload");
  now += 24 * 3_600_000;
  t.equal((await worker.post("/v1/submissions")).status, 201);
});

await t.test("a worker sees and touches only its own submissions and keys", async (t) => {
  const [one, other] = [await addWorker("one"), await addWorker("other")];
  const { submission_id } = (await one.post("/v1/submissions", { idempotency_key: "k" })).body;
  t.equal((await other.get(`/v1/submissions/${submission_id}?wait_seconds=5`)).status, 404);
  t.equal((await other.delete(`/v1/submissions/${submission_id}`)).status, 404);
  t.equal((await other.post("/v1/submissions", { submission_id })).status, 404);
  t.same((await other.get("/v1/submissions")).body.submissions, []);
  t.not((await other.post("/v1/submissions", { idempotency_key: "k" })).body.submission_id, submission_id);
});
