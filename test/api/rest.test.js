import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import t from "tap";
import { operations } from "#server/api/operations.js";
import { createHttpApp } from "#server/protocol/http.js";
import { caller, RIGHT, startServer } from "../support/server.js";

const server = await startServer(t, { sheet: { server: { calls_per_minute: 50 } } });
const { url, dir, worker, owner, addWorker } = server;
const nobody = caller(t, url);

await t.test("every route asks for its own kind of token", async (t) => {
  const routes = operations
    .filter(({ access }) => access)
    .flatMap(({ access, http }) => http.map((route) => ({ access, ...route })));
  for (const { access, method, url: path } of [
    ...routes,
    { access: "owner", method: "GET", url: "/metrics" },
  ]) {
    const statusFor = async (who) => (await who[method.toLowerCase()](path.replace(/:\w+/g, "x"))).status;
    t.same(
      [await statusFor(nobody), await statusFor(access === "owner" ? worker : owner)],
      [401, 403],
      `${method} ${path}`,
    );
  }
  t.same(
    operations.filter(({ access }) => !access).map(({ name }) => name),
    ["public_keys", "health"],
  );
  t.match(await nobody.get("/health"), { status: 200, body: { status: "ok" } });
});

await t.test("a body is JSON however curl labels it, and may be empty", async (t) => {
  const post = async (body, type) => {
    const headers = { ...worker.headers, "content-type": type };
    const response = await fetch(`${url}/v1/submissions`, { method: "POST", headers, body });
    return { ...(await response.json()), http: response.status };
  };
  t.has(await post("", "application/json"), { http: 201 });
  t.has(await post('\uFEFF{"note":"x"}', "application/x-www-form-urlencoded"), { http: 201 });
  t.match(await post("{broken", "application/json"), { http: 400, code: "bad_input", hint: String });
  t.match(await post("[]", "application/json"), { http: 400, message: /not a JSON object/ });
  t.match(await post(`{"note":"${"x".repeat(2 ** 21)}"}`, "application/json"), {
    http: 413,
    code: "too_large",
  });
  t.match(await worker.get("/v1/submissions/s001?wait_seconds=51"), {
    status: 400,
    body: { message: /wait_seconds/ },
  });
  t.match(await worker.get("/v1/nothing"), { status: 404, body: { code: "not_found" } });
});

await t.test("OpenAPI describes every route, and the viewer is served from here", async (t) => {
  const { paths } = (await nobody.get("/openapi.json")).body;
  for (const { method, url: path } of operations.flatMap(({ http }) => http)) {
    t.ok(paths[path.replace(/:(\w+)/g, "{$1}")][method.toLowerCase()].summary, `${method} ${path}`);
  }
  const { body: page } = await nobody.get("/docs");
  const assets = [...page.matchAll(/(?:src|href)="([^"]+)"/g)].map(
    ([, path]) => new URL(path, `${url}/docs`),
  );
  t.ok(assets.length > 2);
  for (const asset of assets)
    t.same([asset.origin, asset.origin === url && (await fetch(asset)).status], [url, 200]);
});

await t.test("a rotated or revoked token stops working", async (t) => {
  const first = await addWorker("changing");
  t.match(await owner.post("/v1/admin/workers", { name: "Changing" }), {
    status: 409,
    body: { code: "already_exists" },
  });
  const second = caller(t, url, (await owner.post("/v1/admin/workers/changing/rotate")).body.token);
  t.same([(await first.get("/v1/task")).status, (await second.get("/v1/task")).status], [401, 200]);
  await owner.post("/v1/admin/workers/changing/revoke");
  t.equal((await second.get("/v1/task")).status, 401);
});

await t.test("lists are paged", async (t) => {
  for (const name of ["workers", "submissions", "audit"]) {
    const itemsOf = ({ body }) => Object.values(body).find(Array.isArray);
    const seen = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await owner.get(`/v1/admin/${name}?limit=1${cursor && `&cursor=${cursor}`}`);
      seen.push(...itemsOf(page));
      cursor = page.body.next_cursor;
    }
    t.ok(seen.length > 1, name);
    t.same(seen, itemsOf(await owner.get(`/v1/admin/${name}`)));
  }
});

await t.test("wrong tokens are slowed, without locking anyone out", async (t) => {
  const guesser = caller(t, url, "wrong");
  const replies = await Promise.all(Array.from({ length: 30 }, () => guesser.get("/v1/task")));
  t.ok(Number(replies.find(({ status }) => status === 429).headers.get("retry-after")) > 0);
  t.equal((await owner.get("/v1/admin/queue")).status, 200);
});

await t.test("one worker's flood is refused, and another is served", async (t) => {
  const [flooder, other] = [await addWorker("flooder"), await addWorker("other")];
  const { submission_id } = (await flooder.post("/v1/submissions")).body;
  const replies = await Promise.all(Array.from({ length: 60 }, () => flooder.get("/v1/task")));
  t.equal(replies.filter(({ status }) => status === 429).length, 11);
  t.equal((await other.get("/v1/task")).status, 200);

  const waits = Array.from({ length: 101 }, () =>
    flooder.get(`/v1/submissions/${submission_id}?wait_seconds=50`),
  );
  t.match(await Promise.race(waits), { status: 429, body: { message: /waiting queries/ } });
  await owner.post("/v1/admin/workers/flooder/revoke");
  t.equal((await Promise.all(waits)).filter(({ body }) => body.submission?.status === "expired").length, 100);
});

await t.test("a client that falls silent is dropped", async (t) => {
  const http = createHttpApp({ log: server.app.log, idleTimeoutMs: 50 });
  await http.listen({ port: 0, host: "127.0.0.1" });
  t.teardown(() => http.close());
  const socket = connect(http.server.address().port, "127.0.0.1").resume();
  socket.write("GET / HTTP/1.1\r\nHost: a");
  await t.resolves(once(socket, "close"));
  t.ok(server.http.server.timeout > 50_000, "but the service's own limit outlasts a waiting query");
});

await t.test("metrics count submissions, and name routes only by their pattern", async (t) => {
  await (await addWorker("measured")).submit(RIGHT);
  const { body } = await owner.get("/metrics");
  t.match(body, /^holdout_submissions\{status="tested"\} 1$/m);
  t.match(body, /^holdout_budget_remaining\{worker="measured"\} 19$/m);
  t.match(body, /^holdout_benchmark_tests 3$/m);
  t.match(body, /route="\/upload\/:token"/);
  t.notMatch(body, /holdout_upload_/);
});

await t.test("the owner's token can be rotated", async (t) => {
  const { token } = (await owner.post("/v1/admin/owner/rotate")).body;
  t.match((await owner.get("/v1/admin/queue")).body, { code: /unauthorized|rate_limited/ });
  t.equal((await caller(t, url, token).get("/v1/admin/queue")).status, 200);
  t.equal(readFileSync(join(dir, ".holdout/owner.token"), "utf8").trim(), token);
  t.equal(statSync(join(dir, ".holdout/owner.token")).mode & 0o777, 0o600);
});
