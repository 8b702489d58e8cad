import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import t from "tap";
import { create } from "tar";
import { sha256 } from "#server/support/digest.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, cli } from "../support/cli.js";
import { jsonLines, tempDir, writeFiles } from "../support/files.js";
import { parquetOf } from "../support/parquet.js";
import { caller, makeProject, startServer } from "../support/server.js";
import { workbookOf } from "../support/workbook.js";
import { zipOf } from "../support/zip.js";
import { layerOf, newLayer } from "./support.js";

const question = (n) => `Résumé number ${n}:\nhow many "apples" are left in the basket after lunch?`;
const LONG = [1, 2, 3].map((n) => ({ input: question(n), expected: String(n) }));
const sums = (from) =>
  Array.from({ length: 30 }, (_, n) => ({ input: `${from + n} 7`, expected: `${from + n + 7}` }));
const csv = (rows) =>
  rows.map(({ input, expected }, n) => `row${n},"${input.replaceAll('"', '""')}",${expected}\r\n`).join("");
const tarOf = (t, files) => create({ cwd: tempDir(t, files), sync: true }, ["."]).read();

const withAsset = (t, tests, content, more = {}) =>
  makeProject(t, {
    tests,
    sheet: { assets: ["data"], ...more.sheet },
    files: { data: content, ...more.files },
  });

await t.test("init refuses an asset that holds hidden tests, however they are saved", async (t) => {
  const one = jsonLines([{ input: question(9), expected: "9" }, LONG[1]]);
  const assets = {
    "among others": one,
    "as a table, in capitals": csv(LONG).replace(/[a-z]/g, (letter) => letter.toUpperCase()),
    "with accents in capitals": csv(LONG).toUpperCase(),
    "as UTF-16": Buffer.from(`\uFEFF${csv(LONG)}`, "utf16le"),
    "as Latin-1": Buffer.from(csv(LONG), "latin1"),
    "as XML": `<q>${LONG[0].input.replaceAll('"', "&quot;")}</q>`,
    "as Parquet": parquetOf(LONG),
    "as Python writes JSON": one.replaceAll("é", "\\u00e9").replaceAll('":', '": '),
    "without the answers": LONG[0].input,
    gzipped: gzipSync(one),
    "gzipped in a zip": zipOf({ "a.txt": "fine", "b.gz": gzipSync(one) }),
    "zipped in a tarball": gzipSync(tarOf(t, { "a.txt": "fine", "b.zip": zipOf({ b: one }) })),
  };
  for (const [how, content] of Object.entries(assets)) {
    await t.rejects(
      withAsset(t, LONG, content),
      /asset data cannot be public: (it|its member "b.*") holds hidden tests, such as base:\d/,
      how,
    );
  }
  await t.rejects(withAsset(t, sums(0), csv(sums(0))), /holds hidden tests/, "short tests as a table");
  await t.rejects(
    withAsset(t, sums(0), JSON.stringify(sums(0), null, 2)),
    /holds hidden tests/,
    "short tests, indented",
  );
  await t.rejects(withAsset(t, LONG, zipOf({ a: one }).subarray(0, 60)), /cannot be searched/);
  await t.rejects(makeProject(t, { sheet: { assets: ["."] } }), /which is hidden/);
  await t.rejects(makeProject(t, { sheet: { assets: ["tests.jsonl"] } }), /tests\.jsonl, which is hidden/);
  await t.rejects(makeProject(t, { sheet: { assets: ["absent"] } }), /does not exist/);
  const benchmark = { interface: "runner", runner: { files: ["repo/suite"], test: ["true"] } };
  await t.rejects(
    makeProject(t, {
      sheet: { assets: ["repo"], benchmark },
      files: { "repo/suite/test_all.py": "assert f(2) == 4" },
    }),
    /repo\/suite, which is hidden/,
  );
});

await t.test("a workbook of labels or a copy of the suite is refused, and the member is named", async (t) => {
  const labelled = Array.from({ length: 40 }, (_, n) => ({
    input: `item${n}`,
    expected: n % 3 ? "ham" : "spam",
  }));
  const labels = workbookOf({ Notes: [["None"]], Labels: labelled.map(Object.values) });
  await t.rejects(
    withAsset(t, labelled, zipOf({ "a.txt": "fine", "in/key.xlsx": labels })),
    /its member "in\/key.xlsx\/Labels" holds hidden tests, such as base:1/,
  );
  await t.resolves(withAsset(t, labelled, workbookOf({ Inputs: labelled.map(({ input }) => [input]) })));

  const header = "import json\nimport subprocess\n\nimport pytest\n\nfrom calculator import double, halve\n";
  const cases = Array.from(
    { length: 9 },
    (_, n) => `def test_${n}():\n    assert double(${n}) == ${2 * n}\n`,
  );
  const suite = header + cases.join("");
  const withStarter = (starter) =>
    makeProject(t, {
      tests: [{ id: "test_0" }, { id: "test_1" }],
      sheet: {
        assets: ["starter"],
        benchmark: { interface: "runner", runner: { files: ["test_all.py"], test: ["true"] } },
      },
      files: { "test_all.py": suite, "starter/a.json": '{"a": null}', "starter/old/checks.py": starter },
    });
  const refusal = /its member "old\/checks.py" holds hidden tests, such as suite:test_all.py/;
  await t.rejects(withStarter(suite), refusal);
  await t.rejects(withStarter(`# A copy\n${suite.replace("double(4)", "double(+4.0)")}`), refusal);
  await t.resolves(withStarter(`${header}def test_example():\n    assert double(None) is None\n`));
});

await t.test("data that is only like the tests is accepted", async (t) => {
  await t.resolves(
    withAsset(t, LONG, jsonLines([4, 5, 11].map((n) => ({ input: question(n), expected: "1" })))),
  );
  await t.resolves(withAsset(t, sums(0), Buffer.concat([Buffer.from(csv(sums(28))), randomBytes(2 ** 21)])));
  const examples = {
    sheet: { benchmark: { examples: "e.jsonl" } },
    files: { "e.jsonl": jsonLines([LONG[0]]) },
  };
  await t.resolves(withAsset(t, LONG, LONG[0].input, examples), "a public example is no secret");
});

await t.test("a worker lists and downloads assets, and an edit cannot leak", async (t) => {
  const name = "it's $(mine).bin";
  const content = randomBytes(100_000);
  const { dir, url, worker, owner } = await startServer(t, {
    tests: LONG,
    sheet: { assets: [name, "starter"] },
    files: { [name]: content, "starter/main.py": "print()" },
  });
  const listed = async () => (await worker.get("/v1/task")).body.assets;
  const [asset, folder] = await listed();
  t.has(asset, { name, size: content.length, sha256: sha256(content) });
  t.equal(folder.name, "starter.zip");

  const cwd = tempDir(t);
  await runProcess(["sh", "-c", asset.download_command], { cwd, env: cleanEnv(t) });
  t.equal(sha256(readFileSync(join(cwd, name))), asset.sha256, "an agent's shell needs no token of its own");

  const statusWith = async (token, to) =>
    (await fetch(to, { headers: { authorization: `Bearer ${token}` } })).status;
  const downloadTokenIn = ({ download_command }) => /Bearer (\w+)/.exec(download_command)[1];
  t.equal(await statusWith(downloadTokenIn(asset), `${url}/v1/task`), 401, "that token opens nothing else");
  const { token } = (await owner.post("/v1/admin/workers", { name: "ada" })).body;
  const adas = downloadTokenIn((await caller(t, url, token).get("/v1/task")).body.assets[0]);
  t.equal(await statusWith(adas, asset.url), 200);
  await owner.post("/v1/admin/workers/ada/revoke");
  t.equal(await statusWith(adas, asset.url), 401, "and it ends with the worker's own");

  const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token };
  t.match((await cli(t, ["task"], { cwd, env })).stderr, /starter\.zip\n.*--download/);
  await cli(t, ["task", "--download", "files"], { cwd, env });
  t.equal(sha256(readFileSync(join(cwd, "files", "starter.zip"))), folder.sha256);

  const part = await fetch(asset.url, { headers: { ...worker.headers, range: "bytes=10-19" } });
  t.equal(part.status, 206);
  t.strictSame(Buffer.from(await part.arrayBuffer()), content.subarray(10, 20));
  t.equal((await fetch(asset.url)).status, 401);
  t.equal((await fetch(`${url}/v1/assets/..%2Fowner.token`, { headers: worker.headers })).status, 404);

  writeFiles(dir, { [name]: jsonLines(LONG), "starter/answers.csv": csv(LONG) });
  t.equal((await fetch(asset.url, { headers: worker.headers })).status, 404);
  t.strictSame(await listed(), []);
  t.equal((await owner.get("/v1/admin/audit?type=asset.withheld")).body.events.length, 2);

  writeFiles(dir, { [name]: "put right" });
  t.match(await listed(), [{ sha256: sha256("put right") }]);
});

await t.test("a test that an asset already holds cannot be added later", async (t) => {
  const { app, owner, worker } = await startServer(t, {
    tests: LONG,
    sheet: { assets: ["train.csv"] },
    files: { "train.csv": csv([4, 5].map((n) => ({ input: question(n), expected: "1" }))) + "\nten,TEN" },
  });
  const inputs = [question(4), question(5), question(6), "ten"];
  const reason = "a public asset holds it";
  const { refused } = await app.benchmark.screen(newLayer(...inputs).tests);
  t.strictSame(
    refused,
    inputs.slice(0, 2).map((id) => ({ id, reason })),
    "one short test may be there by chance",
  );
  t.match(await owner.post("/v1/admin/layers", layerOf(...inputs)), {
    status: 422,
    body: { message: reason },
  });
  t.equal((await owner.post("/v1/admin/layers", layerOf(...inputs.slice(2)))).status, 201);
  t.equal((await worker.get("/v1/task")).body.assets.length, 1);
});
