import { readdirSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import t from "tap";
import { sha256 } from "#server/support/digest.js";
import { put, RIGHT, startServer } from "../support/server.js";
import { until } from "../support/wait.js";
import { zipOf } from "../support/zip.js";

let now = Date.now();
const { app, dir, worker, owner, addWorker, logLines } = await startServer(t, {
  clock: () => now,
  sheet: { budget: 100, limits: { upload_mb: 0.05 } },
});
await owner.post("/v1/admin/queue/pause");
const zip = zipOf(RIGHT);

const reserve = async (input) => (await worker.post("/v1/submissions", input)).body;
const statusOf = async ({ submission_id }) =>
  (await worker.get(`/v1/submissions/${submission_id}`)).body.submission.status;
const incoming = () =>
  readdirSync(join(dir, ".holdout"), { recursive: true }).filter((path) => path.startsWith("incoming/"));

/** Sends the first half of the zip, and waits until the server is writing it. */
async function beginUpload(url) {
  const sending = request(url, { method: "PUT", headers: { "content-length": zip.length } });
  const status = new Promise((resolve) => {
    sending
      .on("response", (response) => resolve(response.resume().statusCode))
      .on("error", () => resolve("broken"));
  });
  sending.write(zip.subarray(0, 50));
  await until(() => incoming().length > 0);
  return { status, finish: () => sending.end(zip.subarray(50)), drop: () => sending.destroy() };
}

await t.test("a URL works once, whatever the content type", async (t) => {
  for (const type of ["application/zip", "application/json", "multipart/form-data; boundary=x", "nonsense"]) {
    const { upload_url, submission_id } = await reserve();
    const response = await fetch(upload_url, { method: "PUT", body: zip, headers: { "content-type": type } });
    t.same(await response.json(), { submission_id, status: "queued", sha256: sha256(zip) }, type);
    t.equal((await put(upload_url, zip)).status, 404);
  }
});

await t.test("a form must hold exactly one file", async (t) => {
  const { upload_url } = await reserve();
  const post = (files) => {
    const body = new FormData();
    body.append("comment", "a field");
    for (let count = 0; count < files; count++) body.append("file", new Blob([zip]), "a.zip");
    return fetch(upload_url, { method: "POST", body });
  };
  t.match(await (await post(0)).json(), { code: "bad_input", message: /no file/ });
  t.match(await (await post(2)).json(), { code: "bad_input", message: /more than one file/ });
  t.match(await (await post(1)).json(), { status: "queued", sha256: sha256(zip) });
});

await t.test("of two uploads that race for one URL, one wins", async (t) => {
  const { upload_url } = await reserve();
  const first = await beginUpload(upload_url);
  t.match(await put(upload_url, zip), { status: 409, body: { code: "upload_in_progress" } });
  first.finish();
  t.equal(await first.status, 200);
});

await t.test("a broken connection leaves the URL usable, and nothing on disk", async (t) => {
  const reservation = await reserve();
  (await beginUpload(reservation.upload_url)).drop();
  await until(() => incoming().length === 0);
  t.equal(await statusOf(reservation), "awaiting_upload");
  t.equal(await until(async () => (await put(reservation.upload_url, zip)).body.status), "queued");
});

await t.test("a new URL replaces the old, and ends an upload that hangs on it", async (t) => {
  const old = await reserve({ idempotency_key: "again" });
  const hanging = await beginUpload(old.upload_url);
  const renewed = await reserve({ idempotency_key: "again" });
  t.match(renewed, { submission_id: old.submission_id, remaining: old.remaining });
  t.equal((await put(old.upload_url, zip)).status, 404);
  t.equal((await put(renewed.upload_url, zip)).status, 200);
  t.equal(await hanging.status, "broken");
  t.has(await reserve({ submission_id: old.submission_id }), { upload_url: null, status: "queued" });
});

await t.test("a URL expires, but not under an upload that has begun", async (t) => {
  const [idle, busy] = [await reserve(), await reserve()];
  const slow = await beginUpload(busy.upload_url);
  now += 61 * 60_000;
  t.match(await put(idle.upload_url, zip), { status: 410, body: { code: "upload_expired" } });
  t.equal(await statusOf(idle), "expired");
  slow.finish();
  t.equal(await slow.status, 200);
});

await t.test("a waiting query returns when its submission expires", { timeout: 40_000 }, async (t) => {
  const { worker } = await startServer(t, { sheet: { limits: { upload_minutes: 0.01 } } });
  const { submission_id } = (await worker.post("/v1/submissions")).body;
  t.has(await worker.wait(submission_id), { status: "expired" });
});

await t.test("a submission that is cancelled under its upload stays cancelled", async (t) => {
  const reservation = await reserve();
  const slow = await beginUpload(reservation.upload_url);
  await worker.delete(`/v1/submissions/${reservation.submission_id}`);
  slow.finish();
  t.equal(await slow.status, 410);
  t.notOk(readdirSync(join(dir, ".holdout/deliverables")).includes(`${reservation.submission_id}.zip`));
});

await t.test("too large an upload is invalid, however it is sent", async (t) => {
  const big = Buffer.alloc(3_000_000);
  const form = new FormData();
  form.append("file", new Blob([big]), "a.zip");
  const ways = {
    declared: { method: "PUT", body: big },
    chunked: { method: "PUT", body: new Blob([big]).stream(), duplex: "half" },
    form: { method: "POST", body: form },
  };
  for (const [way, init] of Object.entries(ways)) {
    const reservation = await reserve();
    const response = await fetch(reservation.upload_url, init);
    t.equal(response.status, 413, way);
    t.match(await response.json(), { reason: /0.05 MB/ });
    t.equal(await statusOf(reservation), "invalid");
  }
  t.same(incoming(), []);
});

await t.test("a zip that breaks a rule is invalid, and told which", async (t) => {
  const reservation = await reserve();
  t.match(await put(reservation.upload_url, { "solve.py": "" }), {
    status: 422,
    body: { reason: /USAGE\.md/ },
  });
  t.equal(await statusOf(reservation), "invalid");
  t.equal((await put(reservation.upload_url, zip)).status, 404);
});

await t.test("revoking a worker ends its URLs too", async (t) => {
  const { upload_url } = (await (await addWorker("gone")).post("/v1/submissions")).body;
  await owner.post("/v1/admin/workers/gone/revoke");
  t.equal((await put(upload_url, zip)).status, 410);
});

await t.test("no token or upload URL is logged or stored", async (t) => {
  t.match(logLines.join(""), /submission\.uploaded/);
  t.notMatch(logLines.join(""), /holdout_(upload|worker|owner)_/);
  t.notMatch(app.project.db.serialize().toString("latin1"), /holdout_(upload|worker|owner)_/);
});
