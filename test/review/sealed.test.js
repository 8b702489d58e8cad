import { randomBytes } from "node:crypto";
import { chmodSync, closeSync, fsyncSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { cli, printed, startCli } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { startRedis } from "../support/redis.js";
import { makeProject, RIGHT, running, startServer, startServerProcess } from "../support/server.js";
import { until } from "../support/wait.js";

const SECRET = "zq7marker";
const PROJECT = {
  tests: [{ input: SECRET, expected: SECRET.toUpperCase() }],
  files: { "examples.jsonl": jsonLines([{ input: "open", expected: "OPEN" }]) },
};
const withSheet = (sheet = {}) => ({
  ...PROJECT,
  sheet: { ...sheet, benchmark: { examples: "examples.jsonl" } },
});
const installing = (install, run = "cat", files = {}) => ({
  "USAGE.md": `---\ninstall: ${install}\nrun: ${run}\n---\n`,
  ...files,
});
const NOISY = running("echo overheard >&2; cat");
const DRY = { dry_run: true };
const serviceOf = async (worker) => (await worker.get("/v1/submissions")).body.service;

/** `send` reads one page of a file for each 1-bit of its input. `receive` prints which pages are cached. */
const PAGE_CACHE = `import os, sys
mode, path = sys.argv[1:]
STEP, BITS = 16 * 4096, ${SECRET.length * 8}
file = os.open(path, os.O_RDONLY)
os.posix_fadvise(file, 0, 0, os.POSIX_FADV_RANDOM)
if mode == "send":
    text = sys.stdin.read()
    if len(text) * 8 == BITS:
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
        for bit, value in enumerate(format(int.from_bytes(text.encode(), "big"), f"0{BITS}b")):
            if value == "1": os.pread(file, 1, bit * STEP)
    print(text.upper())
else:
    def cached(bit):
        try: return os.preadv(file, [bytearray(1)], bit * STEP, os.RWF_NOWAIT) > 0
        except OSError: return False
    found = int("".join("01"[cached(bit)] for bit in range(BITS)), 2).to_bytes(BITS // 8, "big")
    print(found.decode("latin1"))
    sys.exit(found.decode("latin1"))
`;

const mounted = tempDir(t);
const LARGE_FILE = join(mounted, "large.bin");
const file = openSync(LARGE_FILE, "w");
writeFileSync(file, randomBytes(SECRET.length * 8 * 16 * 4096));
fsyncSync(file);
closeSync(file);
chmodSync(mounted, 0o755);

const server = await startServer(
  t,
  withSheet({ runtime: { mounts: [mounted] }, review: { concurrency: 2 } }),
);
const { app, owner, addWorker } = server;

await t.test("a dry run's install serves one submission of that zip, by the same worker", async (t) => {
  const stamped = installing("od -An -N8 -tx8 /dev/urandom | tee stamp", "cat stamp");
  const stampIn = (text) => /[0-9a-f]{16}/.exec(text)[0];
  async function submit(worker, files) {
    const { submission_id: id } = await worker.submit(files);
    const { results } = (await owner.get(`/v1/admin/submissions/${id}/results`)).body;
    return { id, stamp: stampIn(results[0].output) };
  }
  const [careful, other] = [await addWorker("careful"), await addWorker("other")];
  const checked = stampIn((await careful.submit(stamped, DRY)).feedback);

  t.not((await submit(other, stamped)).stamp, checked, "not another worker's");
  t.not((await submit(careful, { ...stamped, more: "" })).stamp, checked, "not another zip");
  const { id, stamp } = await submit(careful, stamped);
  t.equal(stamp, checked);
  t.ok(app.submissions.get(id).saw_hidden, "the hidden input is recorded for the submission");
  t.not((await submit(careful, stamped)).stamp, checked, "not after it has had a hidden input");
});

await t.test("no hidden input comes back through the page cache", async (t) => {
  const files = { "cache.py": PAGE_CACHE };
  const [send, receive] = ["send", "receive"].map((mode) => `python3 cache.py ${mode} ${LARGE_FILE}`);
  const worker = await addWorker("smuggler");
  const ways = {
    "a dry run": [running(receive, files), DRY],
    "a dry run's install": [installing(`${receive}; true`, "cat", files), DRY],
    "a failed install": [installing(receive, "cat", files)],
    "an example's output": [running(receive, files)],
  };
  for (const [way, receiver] of Object.entries(ways)) {
    await worker.submit(running(send, files));
    const received = await worker.submit(...receiver);
    t.equal(received.sealed, true, way);
    t.notMatch(JSON.stringify(received), SECRET, way);
    const { sealed_output } = (await owner.get(`/v1/admin/submissions/${received.submission_id}`)).body;
    t.type(sealed_output, "string", "the owner has what it printed");
    const skip = !sealed_output.includes(SECRET) && "this file system's cache carried nothing";
    t.match(sealed_output, SECRET, "and the receiver did find the input", { skip });
  }
  t.notMatch(JSON.stringify((await worker.get("/v1/submissions")).body), SECRET);
});

await t.test("output is shown until a hidden run, and then dry runs are sealed and counted", async (t) => {
  const worker = await addWorker("learner");
  const outputRules = async () => (await worker.get("/v1/requirements")).body.output;
  t.match(await worker.submit(installing("echo overheard; false")), {
    status: "invalid",
    reason: /overheard/,
  });
  t.match(await worker.submit(NOISY, DRY), { feedback: /overheard/ });
  t.has(await outputRules(), { sealed: false, sealed_dry_runs_left: null });
  const early = (await worker.post("/v1/submissions", DRY)).body.submission_id;

  const first = await worker.submit(NOISY);
  t.match(first.feedback, /overheard/, "its examples ran before its hidden tests");
  t.notOk(first.sealed);
  await worker.delete(`/v1/submissions/${early}`);
  t.match(await outputRules(), { sealed: true, sealed_dry_runs_left: 3, diagnoses: { read_only: /\/tmp/ } });

  const failed = await worker.submit(installing("echo overheard; exit 77"), DRY);
  t.has(failed, { status: "invalid", sealed: true });
  t.notMatch(failed.reason, /overheard|77/);
  const crash = await worker.submit(
    running("python3 main.py", { "main.py": "x = 1\nimport overheard\n" }),
    DRY,
  );
  t.match(crash, {
    sealed: true,
    runs: false,
    feedback: /0 of 1 pass.*`missing_module` in main.py, line 2\./s,
  });
  t.notMatch(crash.feedback, /overheard/);

  await worker.submit(RIGHT);
  t.has(await outputRules(), { sealed_dry_runs_left: 4 }, "unused ones carry over");
  for (let left = 4; left > 0; left--) await worker.submit(RIGHT, DRY);
  t.match(await worker.post("/v1/submissions", DRY), {
    status: 429,
    body: { code: "dry_runs_spent", hint: /--local/ },
  });
  t.match(await (await addWorker("newcomer")).submit(NOISY, DRY), { feedback: /overheard/ });
});

await t.test("dry runs that were reserved before the seal are counted too", async (t) => {
  const worker = await addWorker("hoarder");
  const held = [];
  for (let count = 0; count < 4; count++)
    held.push((await worker.post("/v1/submissions", DRY)).body.submission_id);
  await worker.submit(RIGHT);
  const statuses = [];
  for (const submission_id of held) statuses.push((await worker.submit(NOISY, { submission_id })).status);
  t.same(statuses, ["checked", "checked", "checked", "expired"]);
});

await t.test("an install is sealed if another review is given hidden inputs while it runs", async (t) => {
  const worker = await addWorker("twins");
  const flag = join(mounted, "go");
  const waiting = await worker.upload(
    installing(`until test -e ${flag}; do sleep 0.05; done; echo overheard; false`),
  );
  await worker.submit(RIGHT);
  writeFileSync(flag, "");
  const ended = await worker.wait(waiting);
  t.has(ended, { status: "invalid", sealed: true });
  t.notMatch(ended.reason, /overheard/);
});

await t.test("a rejudge seals the worker whose code it runs", async (t) => {
  const worker = await addWorker("revisited");
  const { submission_id } = await worker.submit(RIGHT);
  app.project.db.prepare("UPDATE workers SET saw_hidden_at = NULL WHERE name = 'revisited'").run();
  t.match(await worker.submit(NOISY, DRY), { feedback: /overheard/ }, "its review's own record is gone");

  await owner.post(`/v1/admin/submissions/${submission_id}/rejudge`);
  const after = await worker.submit(NOISY, DRY);
  t.equal(after.sealed, true);
  t.notMatch(after.feedback, /overheard/);
});

await t.test("ending a review uses an attempt once it has seen a hidden input", async (t) => {
  const worker = await addWorker("restless");
  const cancel = async (id) => (await worker.delete(`/v1/submissions/${id}`)).body;
  async function hanging() {
    const id = await worker.upload(running("read x; test $x = open || sleep 500"));
    await until(() => app.submissions.get(id).saw_hidden);
    return id;
  }

  const installingId = await worker.upload(installing("sleep 500"));
  t.equal((await worker.delete(`/v1/submissions/${installingId}?unless_uploaded=true`)).status, 409);
  t.equal((await server.worker.delete(`/v1/submissions/${installingId}`)).status, 404);
  t.match(await cancel(installingId), { status: "failed", reason: /no attempt/ });
  t.has(await serviceOf(worker), { counted: 0, attempts_remaining: 20 });

  const id = await hanging();
  const env = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: worker.token };
  t.match(await cli(t, ["cancel", id], { env }), { exitCode: 0, stdout: /used an attempt/ });
  t.has(await cancel(id), { status: "failed" }, "repeating it is harmless");
  await owner.post(`/v1/admin/submissions/${await hanging()}/abandon`);
  t.has(await serviceOf(worker), { counted: 0, attempts_remaining: 18 });
});

await t.test("a sealed install cannot be cancelled for free without end", async (t) => {
  const worker = await addWorker("peeker");
  await worker.submit(RIGHT);
  const charges = [];
  for (let count = 0; count < 7; count++) {
    const id = await worker.upload(installing("sleep 500"));
    await until(() => app.submissions.get(id).sealed);
    await worker.delete(`/v1/submissions/${id}`);
    charges.push(app.submissions.get(id).charge);
  }
  t.same(charges, [...Array(6).fill("free"), "attempt"]);
});

await t.test("a script with Windows line ends is named, and costs no submission", async (t) => {
  const { worker } = await startServer(t);
  const script = installing("chmod +x s.sh", "./s.sh", { "s.sh": "#!/bin/sh\r\ntr a-z A-Z\r\n" });
  const named = /`windows_line_ends` in s\.sh/;
  t.match(await worker.submit(script, DRY), { runs: false, feedback: named });
  t.match(await worker.submit(script), { status: "invalid", reason: named });
  t.has(await serviceOf(worker), { counted: 0 });
  const harmless = running("python3 m.py", { "m.py": "#!/usr/bin/python3\r\nprint(input().upper())\r\n" });
  t.has(await worker.submit(harmless), { tests: { passed: 3 } });
  t.match(await worker.submit(script), { status: "invalid", sealed: true, reason: named });
});

await t.test("the owner can show output always, or never", async (t) => {
  const trusting = await startServer(t, withSheet({ review: { show_output: "always" } }));
  await trusting.submit(RIGHT);
  t.match(await trusting.submit(NOISY, DRY), { feedback: /overheard/ });

  const wary = await startServer(t, withSheet({ review: { show_output: "never" } }));
  const first = await wary.submit(NOISY, DRY);
  t.has(first, { status: "checked", sealed: true });
  t.notMatch(first.feedback, /overheard/);
});

await t.test("the seal is on disk before a hidden input is given", async (t) => {
  const project = await makeProject(t, withSheet());
  const first = await startServerProcess(t, project);
  const id = await first.worker.upload(running("read x; test $x = open || sleep 500"));
  await until(async () => (await first.owner.get(`/v1/admin/submissions/${id}`)).body.saw_hidden);
  await first.kill();
  const { worker } = await startServer(t, { project });
  await worker.delete(`/v1/submissions/${id}`);
  t.has(await worker.submit(NOISY, DRY), { status: "checked", sealed: true });
});

await t.test("a public runner shows all output, and is given no hidden input", async (t) => {
  const redis = await startRedis(t);
  const sheet = {
    queue: { url: redis.url },
    review: { show_output: "never" },
    limits: { dry_runs_per_submission: 0 },
  };
  const { app, owner, worker } = await startServer(t, withSheet(sheet));
  t.equal((await worker.post("/v1/submissions", DRY)).status, 429);
  const runner = startCli(t, ["runner", "--public", "--queue", redis.url]);
  await printed(runner, /Taking batches/);
  await until(async () => (await owner.get("/v1/admin/queue")).body.public_runners);

  const shown = await worker.submit(installing("echo built", "echo overheard >&2; tr a-z A-Z"), DRY);
  t.match(shown, { status: "checked", examples: { passed: 1 }, feedback: /built.*overheard/s });
  t.notOk(shown.sealed);
  t.match(await worker.submit(installing("echo broken; exit 3"), DRY), { reason: /exit code 3.*broken/s });

  const jobs = () => redis.client().get("holdout:batches+public:id");
  const before = await jobs();
  const real = await worker.upload(RIGHT);
  await until(() => app.submissions.get(real).sealed);
  await worker.delete(`/v1/submissions/${real}`);
  t.ok(before > 0);
  t.equal(await jobs(), before, "a review sends it nothing");

  const stranded = await worker.upload(running("sleep 500"), DRY);
  await until(async () => (await jobs()) > Number(before) + 1);
  runner.stop();
  t.has(await worker.wait(stranded), { status: "failed" }, "a dry run does not wait for one that has gone");
});
