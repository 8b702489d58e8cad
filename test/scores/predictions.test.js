import { join } from "node:path";
import { gzipSync } from "node:zlib";
import t from "tap";
import { cli } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { makeProject, running, startServer } from "../support/server.js";

const LABELS = "0110100111010001011011100100101100011010".split("").map(Number);
const TESTS = LABELS.map((expected, at) => ({
  id: `row-${at}`,
  input: `a sentence that is long enough to be known by, number ${at}`,
  expected,
}));
const benchmark = { inputs: "public", score: { of: "mae" } };
const csv = (rows, header = "id,output") => `${[header, ...rows].join("\n")}\n`;
const HALVES = TESTS.map(({ id }) => `${id},0.5`);

async function inputsOf({ url, worker }) {
  const text = await (await fetch(`${url}/v1/assets/inputs.jsonl`, { headers: worker.headers })).text();
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

await t.test("public inputs", async (t) => {
  const server = await startServer(t, {
    tests: TESTS,
    files: {
      "test.csv": csv(
        TESTS.map(({ id, input }) => `${id},"${input}"`),
        "id,text",
      ),
      "examples.jsonl": jsonLines([{ input: "x", expected: 1 }]),
    },
    sheet: { benchmark: { ...benchmark, examples: "examples.jsonl" }, assets: ["test.csv"], attempts: 1 },
  });
  const { submit, worker, owner, url } = server;

  await t.test("come without answers, in another order", async (t) => {
    const inputs = await inputsOf(server);
    const wanted = TESTS.map(({ id, input }) => ({ id, input }));
    t.notSame(inputs, wanted);
    t.strictSame(
      inputs.toSorted((a, b) => a.id.slice(4) - b.id.slice(4)),
      wanted,
    );
    t.match((await worker.get("/v1/requirements")).body.predictions[0], "inputs.jsonl");
  });

  await t.test("slips are named, and cost nothing", async (t) => {
    const rows = [...HALVES.slice(2), "row-1,NaN", "row-5,1", "stranger,1"];
    const { status, reason, submission_id } = await submit({ "p.csv": csv(rows) });
    t.equal(status, "invalid");
    t.match(
      reason,
      /^p.csv .*Missing \(1 id\): "row-0". Repeated \(1 id\): "row-5". Unknown \(1 id\): "stranger". Not one finite number \(1 id\): "row-1"/,
    );
    t.match(
      (await submit({ "p.csv": csv(HALVES, "row,output") })).reason,
      /^p.csv:2: there is no field "id"/,
    );
    t.has((await owner.get(`/v1/admin/submissions/${submission_id}`)).body, { charge: "free" });
    t.has(await submit({ "p.csv": csv(HALVES) }, { dry_run: true }), { status: "checked", runs: true });
    t.has((await worker.get("/v1/submissions")).body.service, { remaining: 20 });
  });

  await t.test("predictions are scored in any format, and run no code", async (t) => {
    const right = TESTS.map(({ id, expected }) => ({ id, prediction: expected })).reverse();
    for (const [files, score] of [
      [
        {
          "p.csv": `\uFEFF${csv(
            HALVES.map((row, at) => `${at},${row}`),
            ",ID,Survived",
          )
            .replaceAll(",", ";")
            .replaceAll("\n", "\r\n")}`,
        },
        0.5,
      ],
      [{ "out/p.jsonl.gz": gzipSync(jsonLines(right)), "out/USAGE.md": "Made by a model." }, 0],
    ]) {
      const result = await submit(files);
      t.has(result, { status: "tested", score, base: { passed: 40 } });
      t.has((await owner.get(`/v1/admin/submissions/${result.submission_id}`)).body, { saw_hidden: false });
    }
    const file = join(tempDir(t, { "p.csv": csv(HALVES) }), "p.csv");
    const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token };
    t.has(await cli(t, ["submit", file, "--min-score", "0.6"], { env }), { exitCode: 0 });
  });

  await t.test("a program is still welcome", async (t) => {
    t.has(await submit(running("cat half.json", { "half.json": "0.5" })), { score: 0.5 });
  });
});

await t.test("an asset with the answers is still refused", async (t) => {
  const files = { "key.csv": csv(TESTS.map(({ id, expected }) => `${id},${expected}`)) };
  await t.rejects(
    makeProject(t, { tests: TESTS, files, sheet: { benchmark, assets: ["key.csv"] } }),
    /holds hidden tests/,
  );
});

await t.test(
  "ids that give the answers away are replaced, and a review with an inspector is skipped",
  async (t) => {
    const tests = LABELS.toSorted((a, b) => a - b).map((expected, input) => ({ input, expected }));
    const server = await startServer(t, {
      tests,
      sheet: { benchmark, review: { loop: "submission-review", claude: ["false"] } },
    });
    t.match(server.project.warnings.join(), "workers get random ids");
    const inputs = await inputsOf(server);
    t.ok(inputs.every(({ id }) => /^t[0-9a-f]{16}$/.test(id)));
    const byRow = await server.submit({
      "p.csv": csv(tests.map(({ expected }, at) => `${at + 1},${expected}`)),
    });
    t.match(byRow.reason, "Unknown (40 ids)");
    const rows = inputs.map(({ id, input }) => `${id},${tests[input].expected}`);
    t.has(await server.submit({ "p.csv": csv(rows) }), { score: 0, reviewed_by: "measurement" });
  },
);

await t.test("a column for each class, and inputs that are files", async (t) => {
  const { submit, worker } = await startServer(t, {
    tests: ["a", "b", "c"].map((name, id) => ({ id, input: `${name}.bin`, expected: name })),
    files: { "a.bin": "1", "b.bin": "2", "c.bin": "2" },
    sheet: { benchmark: { inputs: "public", score: { of: "log_loss" }, fields: { files: ["input"] } } },
  });
  t.same(
    (await worker.get("/v1/task")).body.assets.map(({ name }) => name),
    ["inputs.jsonl", "input-files.zip"],
  );
  t.has(await submit({ "p.csv": csv(["0,.5,.5,0", "1,0,0.5,0.5", "2,0.25,0.25,0.5"], "id,a,b,c") }), {
    score: 0.693,
  });
});

await t.test("a task with hidden inputs says that it takes no predictions", async (t) => {
  const { submit } = await startServer(t);
  t.match(await submit({ "p.csv": csv(HALVES) }), { status: "invalid", reason: /inputs are hidden/ });
});
