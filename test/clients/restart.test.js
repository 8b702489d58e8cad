import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { createClient } from "holdout";
import t from "tap";
import { printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { makeProject, RIGHT, running, startServer, startServerProcess } from "../support/server.js";
import { freePort } from "../support/wait.js";

/** Passes requests on to `url`, but cuts the connection of those that `cut` picks, at the moment it names. */
async function flakyProxy(t, url, cut) {
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers, socket } = incoming;
    const moment = cut(method);
    if (moment === "before it arrives") return socket.destroy();
    const onward = request(url + incoming.url, { method, headers }, (reply) => {
      if (moment === "after it took effect") socket.destroy();
      else reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    });
    onward.on("error", () => socket.destroy());
    if (moment !== "halfway") return incoming.pipe(onward);
    incoming.once("data", (chunk) => onward.write(chunk.subarray(0, 10), () => onward.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => proxy.close());
  return `http://127.0.0.1:${proxy.address().port}`;
}

t.test("a connection lost at any step costs no second slot", async (t) => {
  const server = await startServer(t);
  const dir = tempDir(t, RIGHT);
  const faults = ["POST", "PUT", "GET"].flatMap((method) =>
    ["before it arrives", "after it took effect"].map((moment) => [method, moment]),
  );

  for (const [spent, [method, moment]] of [...faults, ["PUT", "halfway"]].entries()) {
    let cuts = 0;
    const url = await flakyProxy(t, server.url, (seen) => seen === method && cuts++ === 0 && moment);
    const client = createClient({ url, token: server.worker.token });
    const { status } = await client.wait((await client.submit(dir)).submission_id);
    const { service, submissions } = await client.query();
    t.same(
      [status, service.remaining, submissions.length],
      ["tested", 19 - spent, spent + 1],
      `${method}, ${moment}`,
    );
    t.ok(cuts > 0);
  }

  await t.test("Ctrl-C before the upload arrives frees the slot", async (t) => {
    const url = await flakyProxy(t, server.url, (method) => method === "PUT" && "before it arrives");
    const remaining = async () => (await server.worker.get("/v1/submissions")).body.service.remaining;
    const before = await remaining();
    const submit = startCli(t, ["submit", dir], {
      env: { HOLDOUT_URL: url, HOLDOUT_TOKEN: server.worker.token },
    });
    await printed(submit, /Trying again/);
    submit.child.kill("SIGINT");
    t.match(await submit.result, { stderr: /Interrupted/ });
    t.equal(await remaining(), before);
  });

  await t.test("and a client that gives up frees its slot", async (t) => {
    const url = await flakyProxy(t, server.url, (method) => method === "PUT" && "before it arrives");
    const client = createClient({ url, token: server.worker.token, retrySeconds: 0 });
    const before = (await client.query()).service;
    await t.rejects(client.submit(dir), { code: "unreachable" });
    t.same((await client.query()).service, before);
  });
});

t.test("submit --wait rides out a server that starts late and is killed during the review", async (t) => {
  const [project, port] = [await makeProject(t), await freePort()];
  const junit = join(tempDir(t), "holdout.xml");
  const flags = ["--wait", "--min-pass", "1", "--junit", junit, "--retry-seconds", "200"];
  const env = { HOLDOUT_URL: `http://127.0.0.1:${port}`, HOLDOUT_TOKEN: project.worker_token };
  const submit = startCli(t, ["submit", tempDir(t, running("sleep 0.5; tr a-z A-Z")), ...flags], { env });

  await printed(submit, /Trying again/);
  const waiting = printed(submit, /s001 is (queued|reviewing)/);
  const first = await startServerProcess(t, project, { port });
  await waiting;
  const noticed = printed(submit, /Trying again/);
  await Promise.all([first.kill(), noticed]);
  const second = await startServerProcess(t, project, { port });

  t.match(await submit.result, { exitCode: 0, stdout: /s001: tested, 3 of 3/ });
  t.match(readFileSync(junit, "utf8"), /failures="0"/);
  t.has((await second.worker.get("/v1/submissions")).body.service, { counted: 1, remaining: 19 });
});
