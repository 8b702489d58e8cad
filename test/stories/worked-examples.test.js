import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packFolder } from "#server/deliverable/pack.js";
import { initProject } from "#server/setup/init.js";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv } from "../support/cli.js";
import { needsPublicData, publicData, tempDir } from "../support/files.js";
import { running, startServer } from "../support/server.js";
import { startStandIn } from "../support/stand-in.js";

function copyOf(t, example) {
  const dir = tempDir(t);
  cpSync(packagePath("docs/examples", example), dir, { recursive: true });
  return dir;
}

async function python(cwd, ...args) {
  const { exitCode, stdout, stderr } = await runProcess(["/usr/bin/python3", ...args], { cwd, env: {} });
  if (exitCode !== 0) throw new Error(stderr);
  return stdout.trim();
}

async function serveExample(t, dir, env) {
  const project = { dir, ...(await initProject(dir, { env: cleanEnv(t, env) })) };
  const server = await startServer(t, { project, env });
  async function submitFolder(name) {
    const zip = join(tempDir(t), "deliverable.zip");
    await packFolder(join(dir, name), zip, { include: ["**"] });
    return server.submit(readFileSync(zip));
  }
  return { ...server, submitFolder };
}

const passing = (passed, total) => ({ status: "tested", tests: { passed, total } });

await t.test("HumanEval", needsPublicData, async (t) => {
  const dir = copyOf(t, "humaneval");
  await python(dir, "convert.py", publicData("humaneval/HumanEval.jsonl.gz"));
  const { submit, submitFolder } = await serveExample(t, dir);
  t.has(await submitFolder("reference"), passing(164, 164));

  const tests = readFileSync(join(dir, "tests.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
  const withBody = (body) =>
    running("python3 main.py", {
      "main.py": readFileSync(join(dir, "reference/main.py")),
      ...Object.fromEntries(
        tests.map(({ input }) => [
          `solutions/${input.problem}.py`,
          `def ${input.function}(*args):\n  ${body}\n`,
        ]),
      ),
    });
  t.has(await submit(withBody("exit(0)")), { status: "unusable", tests: null });
  const alwaysEqual = 'return type("Anything", (), {"__eq__": lambda self, other: True})()';
  t.has(await submit(withBody(alwaysEqual)), passing(0, 164));
});

await t.test("a pytest suite that drives a command", async (t) => {
  const { submit, project } = await serveExample(t, copyOf(t, "pytest-command"));
  t.equal(project.tests, 5, "init took the tests from the reference's report");
  const result = await submit(running("sh slug.sh", { "slug.sh": "tr 'A-Z ' 'a-z-'; echo" }));
  t.has(result, passing(1, 5));
  t.equal(result.isolation, undefined);
});

await t.test("a pytest suite that imports a library", async (t) => {
  const { submit, worker } = await serveExample(t, copyOf(t, "pytest-library"));
  t.has((await worker.get("/v1/requirements")).body.interface, { name: "runner", isolation: "shared" });
  const result = await submit(running("exit 0", { "intervals.py": "merge = sorted" }));
  t.has(result, { ...passing(1, 4), isolation: "shared" });
  t.match(await submit(running("exit 0")), { status: "unusable", feedback: /could not load your code/ });
});

await t.test("an HTTP service", async (t) => {
  const { submit, submitFolder, worker } = await serveExample(t, copyOf(t, "http-service"));
  t.equal((await worker.get("/v1/requirements")).body.interface.port, 8080);
  t.has(await submitFolder("reference"), passing(4, 4));
  const findsNothing = "http.createServer((_, reply) => reply.writeHead(404).end()).listen(process.env.PORT)";
  t.has(await submit(running(`node -e '${findsNothing}'`)), passing(1, 4));
});

await t.test("question answering, with a scripted model as answerer and as judge", async (t) => {
  const dir = copyOf(t, "question-answering");
  const model = await startStandIn(t, ({ body }) => {
    const { content } = JSON.parse(body).messages[0];
    const judged = content.startsWith("{") && JSON.parse(content);
    const answer = content.includes("planet") ? "Mercury." : content.includes("gold") ? "Au." : "It has six.";
    const text = judged ? (judged.given.includes(judged.expected) ? "YES" : "NO") : answer;
    return { body: JSON.stringify({ content: [{ type: "text", text }] }) };
  });
  const sheet = join(dir, "holdout.yaml");
  writeFileSync(sheet, readFileSync(sheet, "utf8").replace(/url: https:.*/, `url: ${model.url}`));

  const { submit, submitFolder, worker } = await serveExample(t, dir, { MODEL_API_KEY: "made-up-key" });
  const { services } = (await worker.get("/v1/requirements")).body.runtime_environment;
  t.match(services, [/\$ANTHROPIC_BASE_URL.*\/v1\/messages.*claude-haiku-4-5.*3 calls/]);
  t.has(await submitFolder("reference"), passing(3, 3));
  t.has(await submit(running("echo Mercury")), passing(1, 3));
  t.same(new Set(model.requests.map(({ headers }) => headers["x-api-key"])), new Set(["made-up-key"]));
});

await t.test("a classifier with public data, a mounted environment and a slow start", async (t) => {
  const dir = copyOf(t, "classifier");
  await python(dir, "make-data.py");
  await python(dir, "-m", "venv", "--without-pip", "env");
  // The system's numpy stands in for what pip would fetch.
  const where = "import numpy, sys; print(numpy.__path__[0], 'env/lib/python%d.%d' % sys.version_info[:2])";
  const [numpy, library] = (await python(dir, "-c", where)).split(" ");
  symlinkSync(numpy, join(dir, library, "site-packages/numpy"));

  const { worker, submitFolder, app } = await serveExample(t, dir);
  const limits = { timeMs: 10_000, memoryMb: 256, processes: 16 };
  const found = await app.sandbox.run({
    command: `python3 -c 'import sys; print(sys.prefix)'; ls ${dir}`,
    limits,
  });
  t.equal(
    found.stdout.toString(),
    `${dir}/env\nenv\n`,
    "the environment is used, and no more of the project shows",
  );

  const [asset] = (await worker.get("/v1/task")).body.assets;
  const download = await fetch(asset.url, { headers: worker.headers });
  writeFileSync(join(dir, "nearest-mean/train.csv"), await download.text());
  t.has(await submitFolder("nearest-mean"), passing(90, 90));
});

await t.test("a speed task", async (t) => {
  const { submit, submitFolder } = await serveExample(t, copyOf(t, "speed"));
  t.has(await submitFolder("sieve"), passing(3, 3));
  t.has(await submitFolder("trial-division"), passing(2, 3));
  t.has(await submit(running("echo 0")), passing(0, 3), "quick and wrong is no pass");
});
