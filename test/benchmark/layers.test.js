import t from "tap";
import { CAPITALS, makeProject, RIGHT, startServer } from "../support/server.js";
import { git, layerOf, newLayer, openBenchmark } from "./support.js";

const LAYERS = "/v1/admin/layers";

await t.test("the owner adds and retires tests", async (t) => {
  const tests = [
    ...CAPITALS.map((test) => ({ ...test, topic: "words" })),
    { input: { a: 1, b: 2 }, expected: '{"A":1,"B":2}' },
  ];
  const { dir, url, owner, submit } = await startServer(t, { tests });
  const withTest = (change) => ({ ...layerOf(), tests: [{ ...layerOf("new").tests[0], ...change }] });

  await t.test("a layer is one commit that stock git reads", async (t) => {
    const { status, body } = await owner.post(LAYERS, layerOf("four", "five"));
    t.strictSame(
      [status, body],
      [201, { id: "inc-001", tests: 2, commit: git(dir, "rev-parse", "main"), warnings: [] }],
    );
    const stored = git(dir, "show", "main:layers/inc-001/tests-00001.jsonl")
      .split("\n")
      .map((line) => JSON.parse(line));
    t.has(stored[0], {
      id: "four",
      input: "four",
      expected: "FOUR",
      topic: "words",
      derived_from: ["base:1"],
    });
    t.match(await submit(RIGHT), {
      tests: { total: 6, passed: 6 },
      base: { total: 4 },
      benchmark_commit: body.commit,
    });
  });

  await t.test("the gate refuses the whole layer, naming the test", async (t) => {
    const head = git(dir, "rev-parse", "main");
    const cases = [
      [withTest({ derived_from: ["base:1", "base:99"] }), /new: its parent base:99 is not/],
      [withTest({ derived_from: [] }), /names no parent/],
      [layerOf("six", "one"), /one: it repeats the input of base:1/],
      [layerOf("four"), /repeats the input of inc-001:four/],
      [withTest({ input: { b: 2, a: 1 } }), /repeats the input of base:4/],
      [layerOf("six", "six"), /its id is used twice/],
      [withTest({ expected: undefined }), /no expected answer/],
      [layerOf(), /it has no tests/],
    ];
    for (const [layer, message] of cases)
      t.match(await owner.post(LAYERS, layer), { status: 422, body: { message } });
    t.equal(git(dir, "rev-parse", "main"), head);
  });

  await t.test("of two layers that race with one input, one is added", async (t) => {
    const replies = await Promise.all([1, 2].map(() => owner.post(LAYERS, layerOf("race"))));
    t.strictSame(
      replies.map(({ status }) => status).sort((a, b) => a - b),
      [201, 422],
    );
  });

  await t.test("numbers keep every digit, and a key makes a repeat harmless", async (t) => {
    const body = JSON.stringify({ ...withTest({ id: 7, input: "N" }), idempotency_key: "k" }).replace(
      '"N"',
      "[12345678901234567890.10]",
    );
    const add = async () =>
      (await fetch(url + LAYERS, { method: "POST", headers: owner.headers, body })).json();
    t.strictSame(await add(), await add());
    t.match((await owner.get(`${LAYERS}/inc-003/tests`)).body.tests, [
      { name: "inc-003:7", input: "[12345678901234567890.10]" },
    ]);
  });

  await t.test("retired tests stop counting, and can be corrected", async (t) => {
    const retire = (id, body) => owner.post(`${LAYERS}/${id}/retire`, { reason: "wrong", ...body });
    t.equal((await retire("base")).status, 422);
    t.equal((await retire("base", { tests: ["1", "99"] })).status, 422);
    t.equal((await retire("inc-099")).status, 404);
    t.match((await retire("base", { tests: [1] })).body, { retired: 1 });
    const { body } = await retire("inc-003");
    t.strictSame((await retire("inc-003")).body, { ...body, retired: 0 });
    t.equal((await owner.post(LAYERS, layerOf("one"))).status, 201);

    const { layers } = (await owner.get(LAYERS)).body;
    t.strictSame(
      layers.map(({ active }) => active),
      [3, 2, 1, 0, 1],
    );
    t.match(await submit(RIGHT), { tests: { total: 7, passed: 7 }, base: { total: 3 } });
    t.notMatch(git(dir, "log", "--format=", "--name-status"), /^[^A\n]/m, "every commit only adds");
    t.equal(git(dir, "fsck", "--strict", "--no-dangling"), "");
  });
});

await t.test("a reference supplies missing answers and checks given ones", async (t) => {
  const { owner } = await startServer(t, {
    sheet: { benchmark: { reference: "r" } },
    files: { "r/USAGE.md": RIGHT["USAGE.md"] },
  });
  const layer = layerOf("four", "five");
  delete layer.tests[0].expected;
  layer.tests[1].expected = "5";
  t.match(await owner.post(LAYERS, layer), {
    status: 422,
    body: { message: /five: the reference disagrees/ },
  });
  layer.tests[1].expected = "FIVE";
  await owner.post(LAYERS, layer);
  t.match((await owner.get(`${LAYERS}/inc-001/tests`)).body.tests, [
    { expected: "FOUR" },
    { expected: "FIVE" },
  ]);
});

await t.test("a layer in several parts is read, searched and sampled as one", async (t) => {
  const tests = Array.from({ length: 3000 }, (_, n) => ({ input: `${n}`.padEnd(1000, "."), expected: "x" }));
  const benchmark = openBenchmark((await makeProject(t, { tests })).dir);
  t.teardown(benchmark.close);
  await benchmark.retire({ layer: "base", reason: "r", tests: ["1"] });
  const snapshot = await benchmark.snapshot();
  const groups = [];
  for await (const group of snapshot.tests()) groups.push(group);
  t.equal(groups.length, 3);
  t.ok(groups.flat().every(({ id, position }, n) => position === n + 1 && id === String(n + 2)));

  const sample = (await snapshot.sample(20)).map(({ position }) => position);
  t.equal(new Set(sample).size, 20);
  t.ok(sample[0] > 0 && sample[19] > 2700);
  t.match((await benchmark.screen(newLayer(tests[2999].input).tests)).refused, [{ reason: /base:3000/ }]);
});
