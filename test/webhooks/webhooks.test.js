import { createHmac } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import t from "tap";
import { makeProject, RIGHT, startServer } from "../support/server.js";
import { until } from "../support/wait.js";

const env = { HOOK_SECRET: "made-up secret" };
const received = [];
let status = 500;
const receiver = createServer(async (request, response) => {
  const text = Buffer.concat(await request.toArray()).toString();
  received.push({ status, text, headers: request.headers, body: JSON.parse(text) });
  if (status) response.writeHead(status).end();
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
t.teardown(() => receiver.close());
const url = `http://holdout:pass%20word@127.0.0.1:${receiver.address().port}/hook`;
const sheet = { benchmark: { score: { of: "mean" } }, webhooks: [{ url, secret_env: "HOOK_SECRET" }] };
const project = await makeProject(t, { sheet });
const delivered = () => received.filter((one) => one.status === 200);

await t.test("serve refuses a webhook that it could not sign", async (t) => {
  await t.rejects(startServer(t, { project }), { message: /HOOK_SECRET, which is not set/ });
});

await t.test("events are signed, retried, kept over a restart, and hold only what is listed", async (t) => {
  const first = await startServer(t, { project, env });
  const { submission_id } = await first.submit(RIGHT, { note: "the worker's own words" });
  await until(() => received.length >= 2);
  await first.close();

  status = 200;
  const { owner, worker, close } = await startServer(t, { project, env });
  await owner.post("/v1/admin/queue/pause");
  await owner.post(`/v1/admin/submissions/${await worker.upload(RIGHT)}/abandon`, { reason: "private" });
  writeFileSync(join(project.dir, ".holdout/benchmark.git/refs/heads/main"), `${"0".repeat(40)}\n`);
  await owner.post("/v1/admin/verify");
  await until(() => delivered().length === 3);

  const [published, failed, blocked] = delivered();
  const counts = { total: 3, passed: 3, failed: 0 };
  t.has(published.body, {
    event: "published",
    submission_id,
    status: "tested",
    tests: counts,
    base: counts,
    score: 1,
  });
  t.same(Object.keys(failed.body), ["id", "event", "at", "project", "submission_id", "worker", "status"]);
  t.same(Object.keys(blocked.body), ["id", "event", "at", "project"]);
  t.same([failed.body.event, blocked.body.event], ["failed", "blocked"]);
  t.equal(received[0].body.id, published.body.id, "a retry keeps its id");
  for (const { headers, text } of received) {
    const signature = createHmac("sha256", env.HOOK_SECRET).update(`${headers["holdout-timestamp"]}.${text}`);
    t.equal(headers["holdout-signature"], `sha256=${signature.digest("hex")}`);
    t.equal(headers.authorization, `Basic ${btoa("holdout:pass word")}`);
  }
  t.notMatch(first.logLines.join(), /pass.*word/);
  await close();
});

await t.test("a receiver that never answers does not hold up a stop", async (t) => {
  status = null;
  const { submit, close, logLines } = await startServer(t, { sheet, env });
  await Promise.all([once(receiver, "request"), submit(RIGHT)]);
  await close();
  t.notMatch(logLines.join(), "webhook not delivered", "it did not wait for the time-out");
});

await t.test("a delivery that cannot be recorded is repeated, and the service goes on", async (t) => {
  status = 200;
  received.length = 0;
  const { app, submit, logLines } = await startServer(t, { sheet, env });
  const { db } = app.project;
  db.exec(
    "CREATE TRIGGER full BEFORE UPDATE ON webhook_cursors BEGIN SELECT raise(FAIL, 'disk is full'); END",
  );
  await submit(RIGHT);
  await until(() => logLines.some((line) => line.includes("disk is full")));
  db.exec("DROP TRIGGER full");
  await until(() => received.length >= 2);
  t.equal(received[1].body.id, received[0].body.id);
});
