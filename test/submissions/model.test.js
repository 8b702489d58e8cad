/** Random sequences of transitions, against a model of the contract's table of statuses. */

import assert from "node:assert/strict";
import fc from "fast-check";
import t from "tap";
import { createAudit } from "#server/audit/audit.js";
import { createReservations } from "#server/submissions/reservations.js";
import { createSubmissions } from "#server/submissions/submissions.js";
import { openDatabase } from "#server/support/database.js";
import { createBudgets, isClosed } from "#server/workers/budgets.js";
import { createWorkers } from "#server/workers/workers.js";

const [BUDGET, ATTEMPTS, DRY_RUNS, MINUTE] = [3, 2, 2, 60_000];
const WORKERS = ["a", "b"];
const COUNTED = ["queued", "reviewing", "tested", "rejected_cheating", "unusable"];
const OPEN = ["awaiting_upload", "queued", "reviewing"];

const published = (verdict) => ({
  status: "published",
  verdict,
  tests: null,
  base: null,
  topics: [],
  feedback: "",
  reviewed_by: "measurement",
  benchmark_commit: "c",
});
const ENDINGS = [
  ["tested", published("valid")],
  ["rejected_cheating", published("cheating")],
  ["unusable", published("unusable")],
  ["invalid", { status: "invalid", reason: "r" }],
  ["failed", { status: "failed", cause: "c", derailed: false }],
  ["failed", { status: "failed", cause: "c", derailed: true }],
];

function setUp() {
  const model = { now: 0, all: [], granted: { a: 0, b: 0 } };
  const db = openDatabase(":memory:", "holdout");
  const parts = { db, clock: () => model.now, stateDir: "unused" };
  parts.audit = createAudit(parts);
  parts.workers = createWorkers(parts);
  parts.budgets = createBudgets({
    ...parts,
    isClosedTo: () => false,
    allowance: { budget: BUDGET, attempts: ATTEMPTS },
  });
  parts.submissions = createSubmissions(parts);
  parts.reservations = createReservations({
    ...parts,
    admit() {},
    sealing: { requireDryRun() {} },
    limits: { upload_minutes: 10, dry_runs_per_hour: DRY_RUNS },
  });
  for (const name of WORKERS) parts.workers.add({ name });
  return { model, real: parts };
}

function budgetOf(model, worker) {
  const count = (matches) =>
    model.all.filter((one) => one.worker === worker && !one.dry && matches(one)).length;
  const counted = count(({ status }) => COUNTED.includes(status));
  const remaining =
    BUDGET + model.granted[worker] - counted - count(({ status }) => status === "awaiting_upload");
  const attempts = ATTEMPTS - count(({ status, derailed }) => status === "invalid" || derailed);
  const closed = (remaining === 0 || attempts <= 0) && count(({ status }) => OPEN.includes(status)) === 0;
  return { counted, remaining, attempts_remaining: Math.max(0, attempts), closed };
}

function refusalFor(model, worker, dry) {
  const recent = model.all.filter(
    (one) => one.worker === worker && one.dry && one.at > model.now - 60 * MINUTE,
  );
  if (dry) return recent.length >= DRY_RUNS && "rate_limited";
  const { remaining, attempts_remaining } = budgetOf(model, worker);
  return attempts_remaining === 0 ? "attempts_spent" : remaining === 0 && "budget_spent";
}

const STEPS = {
  reserve(model, { reservations }, { worker, dry, key }) {
    const reserve = () => reservations.reserve(worker, { dry_run: dry, idempotency_key: key });
    let one = key && model.all.find((other) => other.worker === worker && other.key === key);
    const code = !one && refusalFor(model, worker, dry);
    if (code) return assert.throws(reserve, { code });
    const { submission, uploadToken } = reserve();
    if (!one)
      model.all.push(
        (one = { id: submission.submission_id, worker, dry, key, at: model.now, status: OPEN[0] }),
      );
    assert.equal(submission.submission_id, one.id);
    assert.equal(uploadToken !== null, one.status === "awaiting_upload");
    if (uploadToken)
      Object.assign(one, { stale: one.token, token: uploadToken, expires: model.now + 10 * MINUTE });
  },
  upload(_model, { reservations }, { one }) {
    if (one.stale) assert.throws(() => reservations.accept(one.stale, "sha"), { code: "not_found" });
    const accept = () => reservations.accept(one.token, "sha");
    if (one.status !== "awaiting_upload") {
      return assert.throws(accept, { code: one.status === "expired" ? "upload_expired" : "not_found" });
    }
    accept();
    one.status = "queued";
  },
  cancel(_model, { reservations }, { one, worker }) {
    const cancel = () => reservations.cancel(worker, one.id);
    if (worker !== one.worker) return assert.throws(cancel, { code: "not_found" });
    if (!["awaiting_upload", "expired"].includes(one.status))
      return assert.throws(cancel, { code: "already_uploaded" });
    cancel();
    one.status = "expired";
  },
  start(_model, { submissions }, { one }) {
    submissions.start(one.id);
    if (one.status === "queued") one.status = "reviewing";
  },
  finish(_model, { submissions }, { one, ending: [status, outcome] }) {
    if (one.status === "awaiting_upload" && status !== "invalid") return;
    submissions.finish(one.id, outcome);
    if (OPEN.includes(one.status)) Object.assign(one, { status, derailed: outcome.derailed });
  },
  grant(model, { workers }, { worker }) {
    workers.grant(worker, { budget: 1 });
    model.granted[worker]++;
  },
  wait(model, { reservations }, { minutes }) {
    model.now += minutes * MINUTE;
    reservations.expireDue();
    for (const one of model.all)
      if (one.status === "awaiting_upload" && one.expires <= model.now) one.status = "expired";
  },
};

const step = fc.record({
  name: fc.constantFrom("reserve", "reserve", "upload", "finish", ...Object.keys(STEPS)),
  worker: fc.constantFrom(...WORKERS),
  dry: fc.constantFrom(false, false, true),
  key: fc.constantFrom(undefined, undefined, "x", "y"),
  pick: fc.nat(),
  ending: fc.constantFrom(...ENDINGS),
  minutes: fc.integer({ min: 1, max: 30 }),
});

await t.test("statuses and budgets always match the model", async (t) => {
  const reached = new Set();
  const property = fc.property(fc.array(step, { minLength: 30, maxLength: 80 }), (steps) => {
    const { model, real } = setUp();
    for (const { name, pick, ...input } of steps) {
      const one = model.all[pick % model.all.length];
      if (one || name === "reserve") STEPS[name](model, real, { ...input, one });
      for (const { id, status } of model.all) {
        assert.equal(real.submissions.get(id).status, status);
        reached.add(status);
      }
      for (const worker of WORKERS) {
        const budget = real.budgets.of(worker);
        const { counted, remaining, attempts_remaining } = budget;
        assert.deepEqual(
          { counted, remaining, attempts_remaining, closed: isClosed(budget) },
          budgetOf(model, worker),
        );
      }
    }
    real.db.close();
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 20270102, numRuns: 150 }));
  t.same(reached, new Set([...COUNTED, "awaiting_upload", "expired", "failed", "invalid"]));
});
