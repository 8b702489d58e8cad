import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { uploadRoute } from "#server/api/upload-route.js";
import { createHttpApp } from "#server/protocol/http.js";
import { silentLog } from "#server/support/log.js";

const IDLE_MS = 500;

await t.test(
  "an upload is answered even if checking it takes longer than a connection may idle",
  async (t) => {
    const receive = async (_token, upload) =>
      sleep(2 * IDLE_MS, { bytes: (await buffer(upload.open())).length });
    const http = createHttpApp({ log: silentLog(), idleTimeoutMs: IDLE_MS });
    const lease = async () => ({
      value: { uploads: { receive }, reservations: { holderOf() {} } },
      release() {},
    });
    const catalog = { list: () => [{ name: "task", served: true }] };
    await http.register(uploadRoute({ home: {}, catalog, tasks: { acquire: lease, acquireStore: lease } }));
    const url = await http.listen({ port: 0, host: "127.0.0.1" });
    t.teardown(() => http.close());

    const response = await fetch(`${url}/upload/token`, { method: "PUT", body: "zip" });
    t.same(await response.json(), { bytes: 3 });
  },
);
