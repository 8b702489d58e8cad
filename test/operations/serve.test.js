import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import t from "tap";
import { serve } from "#server/serve.js";
import { sha256 } from "#server/support/digest.js";
import { runProcess } from "#server/support/process.js";
import { layerOf } from "../benchmark/support.js";
import { cleanEnv, cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { processesWith } from "../support/processes.js";
import { startRedis } from "../support/redis.js";
import { makeProject, RIGHT, running, startServer, startServerProcess } from "../support/server.js";
import { startStandIn } from "../support/stand-in.js";
import { until } from "../support/wait.js";

await t.test("a project has one server, and a port one listener", async (t) => {
  const { dir, url, worker } = await startServer(t);
  t.match(await cli(t, ["serve", dir]), { exitCode: 2, stderr: /Another Holdout process/ });
  t.ok(existsSync(join(dir, ".holdout/serve.json")), "the refused one leaves the first one's address alone");
  t.equal((await worker.get("/v1/task")).status, 200);
  const other = { dir: (await makeProject(t)).dir, port: Number(new URL(url).port), env: cleanEnv(t) };
  await t.rejects(serve(other), { message: /something else listens there/ });
});

await t.test("serve refuses edited terms, naming the field", async (t) => {
  const project = await makeProject(t);
  const sheet = join(project.dir, "holdout.yaml");
  writeFileSync(sheet, `${readFileSync(sheet, "utf8")}budget: 99\n`);
  await t.rejects(startServer(t, { project }), { code: "terms_changed", message: /budget is 99/ });
});

await t.test("a database from a newer version is refused untouched", async (t) => {
  const project = await makeProject(t);
  const file = join(project.dir, ".holdout/holdout.db");
  const db = new Database(file);
  db.pragma("user_version = 999");
  db.close();
  const before = sha256(readFileSync(file));
  await t.rejects(startServer(t, { project }), { message: /from a newer Holdout/ });
  t.equal(sha256(readFileSync(file)), before);
});

await t.test("SIGTERM stops the service in the middle of an owner's long operation", async (t) => {
  const run = "read word; if [ $word = slow ]; then sleep 3000; fi; echo $word | tr a-z A-Z";
  const project = await makeProject(t, {
    sheet: { benchmark: { reference: "solution" }, limits: { test_seconds: 3000 } },
    files: { "solution/USAGE.md": running(run)["USAGE.md"] },
  });
  const { owner, kill } = await startServerProcess(t, project);
  const adding = t.rejects(owner.post("/v1/admin/layers", layerOf("slow")));
  await until(() => processesWith("sleep\u00003000").length > 0);
  t.equal((await kill("SIGTERM")).exitCode, 0);
  await adding;
  t.has((await cli(t, ["verify", project.dir, "--json"])).json(), { ok: true, layers: 1 });
});

await t.test("with no terminal, as under nohup, a hang-up does not stop the service", async (t) => {
  const { child, worker, kill } = await startServerProcess(t, await makeProject(t));
  child.kill("SIGHUP");
  t.equal((await worker.get("/v1/task")).status, 200);
  t.equal((await kill("SIGTERM")).exitCode, 0);
});

await t.test("OpenTelemetry's SDK and BullMQ are loaded only where they are used", async (t) => {
  const preload = 'process.on("exit", () => console.log(Object.keys(require.cache).join("\\n")));';
  const NODE_OPTIONS = `--require=${join(tempDir(t, { "list.cjs": preload }), "list.cjs")}`;
  async function loadedBy(sheet, env, use) {
    const project = await makeProject(t, { sheet });
    const server = await startServerProcess(t, project, { env: { NODE_OPTIONS, ...env } });
    await use?.(server);
    const { stdout } = await server.kill("SIGTERM");
    return ["fastify", "@opentelemetry/sdk-trace-base", "bullmq"].filter((name) =>
      stdout.includes(`node_modules/${name}/`),
    );
  }
  const review = (server) => server.submit(RIGHT);

  t.same(await loadedBy({}, {}, review), ["fastify"]);
  const collector = { OTEL_EXPORTER_OTLP_ENDPOINT: (await startStandIn(t)).url };
  t.same(await loadedBy({}, collector, review), ["fastify", "@opentelemetry/sdk-trace-base"]);
  t.same(await loadedBy({ queue: { url: (await startRedis(t)).url } }), ["fastify", "bullmq"]);
});

await t.test("the systemd unit has this installation's paths, and verifies clean", async (t) => {
  const { stdout } = await cli(t, ["systemd", "--root", "/srv/tasks"]);
  t.match(stdout, `ExecStart="${process.execPath}" "`);
  t.match(stdout, "ReadWritePaths=/srv/tasks/%i");
  t.match(stdout, /^MemoryMax=\d+%\nMemorySwapMax=0$/m, "the kernel bounds the memory of all sandboxes");
  const dir = tempDir(t, { "holdout@.service": stdout });
  const verified = await runProcess(["systemd-analyze", "verify", join(dir, "holdout@demo.service")], {
    env: cleanEnv(t),
  });
  t.has(verified, { exitCode: 0, stdout: "", stderr: "" });
  t.match(await cli(t, ["systemd", "--user", "x\nExecStartPre=/bin/true"]), { exitCode: 2 });
});
