/**
 * Eight workers submit at once while the server is killed, connections drop and the disk fills.
 * `CAMPAIGN_KILLS=200` runs the long campaign, and `CAMPAIGN_SEED` picks other faults.
 */
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import t from "tap";
import { isFinal } from "#server/submissions/status.js";
import { sha256 } from "#server/support/digest.js";
import { allPages } from "#server/support/paging.js";
import { runProcess } from "#server/support/process.js";
import { cli, printed } from "../support/cli.js";
import { makeCollection } from "../support/collection.js";
import { tempDir } from "../support/files.js";
import { processesWith } from "../support/processes.js";
import { caller, makeProject, put, running, startServerProcess } from "../support/server.js";
import { until } from "../support/wait.js";
import { zipOf } from "../support/zip.js";

const KILLS = Number(process.env.CAMPAIGN_KILLS ?? 8);
const SEED = Number(process.env.CAMPAIGN_SEED ?? 1);
const WORKERS = 8;
const STRAY = `stray-${process.pid}`;
t.setTimeout(120_000 + KILLS * 30_000);

/** Numbers from 0 to 99. Each user has a stream of its own, so that timing does not change who draws what. */
function dice(stream) {
  const rolls = fc.sample(fc.noBias(fc.nat(99)), { seed: SEED * 100 + stream, numRuns: 5000 });
  let next = 0;
  return () => rolls[next++ % rolls.length];
}

/** A small disk of the project's own, where one may be mounted. */
async function smallDisk(t) {
  const dir = tempDir(t);
  const mounted =
    (await runProcess(["mount", "-t", "tmpfs", "-o", "size=128m,mode=755", "holdout", dir])).exitCode === 0;
  if (mounted) t.teardown(() => runProcess(["umount", "-l", dir]));
  else t.comment("No disk could be mounted, so none will fill.");
  const filler = join(dir, "filler");
  const fill = () => mounted && runProcess(["dd", "if=/dev/zero", `of=${filler}`, "bs=1M"]);
  return { dir, fill, free: () => rmSync(filler, { force: true }) };
}

/** A fixed address in front of whichever server is alive, which cuts some connections at a random byte. */
async function flakyProxy(t, state) {
  const roll = dice(0);
  const proxy = createServer((client) => {
    const server = connect(state.server.port, "127.0.0.1");
    let bytesLeft = state.faulty && roll() < 30 ? roll() * 60 : Infinity;
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.on("error", () => {}).on("close", () => to.destroy());
      from.on("data", (chunk) => {
        to.write(chunk.subarray(0, Math.max(0, bytesLeft)));
        if ((bytesLeft -= chunk.length) < 0) to.destroySoon();
      });
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => void proxy.close().unref());
  return `http://127.0.0.1:${proxy.address().port}`;
}

/** Repeats a request until the server has really answered it. */
const persist = (request) =>
  until(async () => {
    const reply = await request().catch(() => undefined);
    return reply?.status < 500 && reply.status !== 429 && reply;
  });

/** `tasks` are a collection's. A single project has one with no name. */
async function campaign(t, made, tasks, kills) {
  const disk = await smallDisk(t);
  const project = { ...made, dir: join(disk.dir, "project") };
  cpSync(made.dir, project.dir, { recursive: true });
  const env = { TMPDIR: join(disk.dir, "scratch") };
  mkdirSync(env.TMPDIR);

  const state = { faulty: true, server: await startServerProcess(t, project, { env }) };
  const url = await flakyProxy(t, state);
  const owner = caller(t, url, project.owner_token);
  const workers = [];
  for (let index = 0; index < WORKERS; index++) {
    const { token } = await state.server.addWorker(`w${index}`);
    workers.push({ name: `w${index}`, ...caller(t, url, token) });
  }

  const acknowledged = new Map();
  const overspent = [];
  let keys = 0;

  const about = (task) => (task ? `&task=${task}` : "");

  async function submitOnce(worker) {
    const task = tasks[keys % tasks.length];
    const key = `key-${keys++}`;
    const zip = zipOf(running(`sh -c 'sleep 600' ${STRAY} >/dev/null 2>&1 & tr a-z A-Z`, { key }));
    for (;;) {
      const { body } = await persist(() =>
        worker.post("/v1/submissions", { idempotency_key: key, note: key, task }),
      );
      if (body.code === "budget_spent")
        return persist(() => owner.post(`/v1/admin/workers/${worker.name}/grant`, { budget: 1, task }));
      const receipt = body.upload_url
        ? await put(body.upload_url, zip).catch(() => undefined)
        : { status: 200 };
      if (receipt?.status !== 200) continue;
      acknowledged.set(`${task} ${body.submission_id}`, sha256(zip));
      return until(async () => {
        const { service, submission } = (
          await persist(() =>
            worker.get(`/v1/submissions/${body.submission_id}?wait_seconds=5${about(task)}`),
          )
        ).body;
        if (service.in_flight > service.max_submissions || service.counted > service.max_submissions)
          overspent.push(service);
        return !submission || isFinal(submission.status);
      });
    }
  }

  let layers = 0;
  async function addLayer() {
    const input = `layer ${layers++}`;
    const tests = [
      { id: "x", input, expected: input.toUpperCase(), derived_from: ["base:1"], variation: "longer" },
    ];
    await persist(() =>
      owner.post("/v1/admin/layers", {
        problem: "a campaign",
        method: "counting",
        tests,
        task: tasks[layers % tasks.length],
      }),
    );
    await sleep(layers * 300);
  }

  async function whileFaulty(job) {
    while (state.faulty) await job();
  }
  // Two at a time for each worker, so that they race for its last slot.
  const jobs = [...workers, ...workers].map((worker) => whileFaulty(() => submitOnce(worker)));
  jobs.push(whileFaulty(addLayer));

  const roll = dice(1);
  for (let kill = 0; kill < kills; kill++) {
    // Counted in logged events rather than time, so that a slow machine gets just as far between kills.
    await printed(state.server, new RegExp(`^(.*\\n){${1 + Math.floor(roll() / 4)}}`));
    await sleep(roll());
    if (roll() < 30) {
      await disk.fill();
      await sleep(roll() * 10);
      if (roll() < 50) await sleep(roll() * 10, disk.free());
    }
    t.equal((await state.server.kill()).exitCode, null, "the server was alive until it was killed");
    disk.free();
    state.server = await startServerProcess(t, project, { env });
  }
  state.faulty = false;
  await Promise.all(jobs);

  const allOf = async (task, name, key = name) => {
    const items = [];
    const fetchPage = async (cursor) => {
      const { body } = await state.server.owner.get(
        `/v1/admin/${name}?limit=1000${about(task)}${cursor ? `&cursor=${cursor}` : ""}`,
      );
      return { items: body[key], next_cursor: body.next_cursor };
    };
    for await (const item of allPages(fetchPage)) items.push({ ...item, task });
    return items;
  };
  const everything = async (name, key) =>
    (await Promise.all(tasks.map((task) => allOf(task, name, key)))).flat();
  const submissions = await everything("submissions");
  const tested = submissions.filter(({ status }) => status === "tested");
  t.comment(`${submissions.length} submissions, ${tested.length} tested, ${layers} layers`);

  t.ok(tested.length >= WORKERS, "real work went through");
  t.same(
    new Map(submissions.map((one) => [`${one.task} ${one.submission_id}`, one.deliverable_sha256])),
    acknowledged,
    "no upload is lost",
  );
  t.equal(
    new Set(submissions.map(({ note }) => note)).size,
    submissions.length,
    "no key made two submissions",
  );
  t.same(
    tested.filter(({ tests }) => tests.passed !== tests.total),
    [],
    "no fault changed a count",
  );
  const isFullDisk = ({ status, charge, cause }) =>
    status === "failed" && charge === "free" && /full|ENOSPC|space/i.test(cause);
  t.same(
    submissions.filter((one) => one.status !== "tested" && !isFullDisk(one)),
    [],
    "the rest met a full disk, for free",
  );

  t.same(overspent, []);
  for (const { name, task, counted, max_submissions, attempts_remaining } of await everything("workers")) {
    t.equal(
      counted,
      tested.filter((one) => one.worker === name && one.task === task).length,
      `${name} paid once for each result`,
    );
    t.ok(counted <= max_submissions && attempts_remaining === 20);
  }
  const endings = (await everything("audit", "events")).filter(({ type }) =>
    /^submission\.(published|failed)/.test(type),
  );
  t.equal(endings.length, submissions.length, "each ended once");

  t.equal((await state.server.kill("SIGTERM")).exitCode, 0);
  t.equal((await cli(t, ["verify", project.dir])).exitCode, 0);
  const files = readdirSync(disk.dir, { recursive: true });
  t.same(
    files.filter((path) => /^scratch\/|\/incoming\/|\.unfinished$/.test(path)),
    [],
    "no scratch file is left",
  );
  t.same(processesWith(STRAY), [], "no process is left");
}

const sheet = { budget: 2, review: { concurrency: 2 } };

await t.test(`nothing is lost, overspent, charged twice or left behind over ${KILLS} kills`, async (t) =>
  campaign(t, await makeProject(t, { sheet }), [undefined], KILLS),
);

await t.test("nor in a collection", async (t) => {
  const made = await makeCollection(t, { a: {}, b: {}, c: {} }, { sheet });
  await campaign(t, made, made.tasks, process.env.CAMPAIGN_KILLS ? KILLS : 4);
});
