import { once } from "node:events";
import { request } from "node:http";
import t from "tap";
import { createPacing } from "#server/api/pacing.js";
import { createHttpApp, listen } from "#server/protocol/http.js";
import { silentLog } from "#server/support/log.js";

t.test("during a review, requests wait and go ahead together", async (t) => {
  let reviewing = false;
  const pace = createPacing(() => reviewing);
  t.equal(pace(), undefined, "otherwise nothing waits");

  reviewing = true;
  let released = 0;
  const requests = Array.from({ length: 50 }, () => pace().then(() => released++));
  await new Promise(setImmediate);
  t.equal(released, 0);
  await Promise.race(requests);
  await new Promise(setImmediate);
  t.equal(released, 50);
});

t.test("a malformed URL waits too, and so does a body that was held back", async (t) => {
  let waits = 0;
  let onWait = () => {};
  async function pace() {
    waits++;
    setImmediate(onWait);
  }
  const app = createHttpApp({ log: silentLog(), pace });
  app.post("/:name", async () => ({}));
  const url = await listen(app, "127.0.0.1", 0);
  t.teardown(() => app.close());

  t.same([(await fetch(`${url}/%zz`, { method: "POST" })).status, waits], [404, 1]);
  for (const [body, status] of [
    ["{}", 200],
    ["{", 400],
  ]) {
    waits = 0;
    const call = request(`${url}/late`, { method: "POST", headers: { "content-type": "application/json" } });
    await new Promise((resolve) => {
      onWait = resolve;
      call.flushHeaders();
    });
    const [reply] = await once(call.end(body), "response");
    t.same([reply.resume().statusCode, waits], [status, 2]);
  }
});
