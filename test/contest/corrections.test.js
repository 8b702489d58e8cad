import { createPublicKey, verify } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createLocalJWKSet, decodeJwt, exportJWK, generateKeyPair, jwtVerify, SignJWT } from "jose";
import t from "tap";
import { sha256 } from "#server/support/digest.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { caller, RIGHT, running, startServer } from "../support/server.js";
import { until } from "../support/wait.js";

/** A grader that finds an answer right where `test` holds for it, `o`, and the expected one, `e`. */
const grader = (test) => `import json, sys
for line in sys.stdin:
    r = json.loads(line); o, e = r["output"].strip(), r["expected"]
    print(json.dumps({"id": r["id"], "metrics": {"correct": int(${test})}}), flush=True)
`;

const server = await startServer(t, {
  sheet: {
    benchmark: { grader: { command: ["python3", "grade.py"], files: ["grade.py"] }, reference: "reference" },
  },
  files: { "grade.py": grader("o.upper() == e"), "reference/USAGE.md": RIGHT["USAGE.md"] },
});
const { owner, worker, dir } = server;
const admin = (...args) => cli(t, ["admin", ...args], { cwd: dir });
const amend = (more) => owner.post("/v1/admin/terms/amend", { reason: "It ignored case.", ...more });
const ECHO = running("cat");
const asWorker = { env: { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: worker.token } };
const wrong = await worker.submit(ECHO);
await worker.submit(RIGHT);
const keys = (await caller(t, server.url).get("/.well-known/jwks.json")).body;

await t.test("an amendment is tried and previewed, then frozen as a revision", async (t) => {
  t.has(wrong, { revision: 1, base: { passed: 3 } });
  await owner.post("/v1/admin/submissions/s001/rejudge");
  t.match((await amend()).body.message, /nothing to amend/);
  writeFileSync(join(dir, "grade.py"), grader("False"));
  t.match((await amend()).body.message, /reference does not pass 3 tests[^]*Nothing was amended/);

  writeFileSync(join(dir, "grade.py"), grader("o == e"));
  rmSync(join(dir, "reference"), { recursive: true });
  const preview = (await amend({ dry_run: true })).body;
  t.has(preview, { frozen: false, revision: 2, compared: 2 });
  t.same(preview.changed, ["grader/grade.py"]);
  t.same(
    preview.changes.map((one) => [one.submission_id, one.amended.base.passed, one.tests_changed]),
    [["s001", 0, 3]],
  );
  t.equal((await amend({ approve: "0".repeat(12) })).body.code, "digest_mismatch");

  // What a crash leaves between moving the files and recording them.
  const leftOver = join(dir, ".holdout/frozen/revisions/2/grader");
  mkdirSync(leftOver, { recursive: true });
  writeFileSync(join(leftOver, "old.py"), "");
  t.equal((await owner.post("/v1/admin/verify")).status, 200);

  t.match(
    (await admin("terms", "amend", "--reason", "It ignored case.")).stdout,
    /1 of 2 results would change[^]*s001 +worker +3\/3 +0\/3[^]*Revision 2 is frozen/,
  );
  t.has((await worker.get("/v1/submissions/s001")).body.submission, wrong, "the published result stands");
  t.notMatch(
    (await owner.get("/v1/admin/results.csv?rejudged=true")).body,
    "s001",
    "an older rejudging does not",
  );
  t.has(await worker.submit(ECHO), { revision: 2, base: { passed: 0 } });
  const { submissions } = (await owner.post("/v1/admin/rejudge")).body;
  t.has(
    submissions.find(({ submission_id }) => submission_id === "s001"),
    { revision: 2, base: { passed: 0 } },
  );
});

await t.test("fresh tests need no parents, and --min-pass counts them", async (t) => {
  const elsewhere = tempDir(t, {
    "more.csv": "\uFEFFinput;expected\r\nfour;FOUR\r\nsix;SIX\r\n",
    "d/USAGE.md": running("tr a-w A-W")["USAGE.md"],
  });
  const add = () =>
    cli(t, ["admin", "layers", "add", "--tests", "more.csv", "--dir", dir, "--json"], { cwd: elsewhere });
  t.has((await add()).json(), { id: "inc-001", tests: 2 });
  t.match((await add()).stderr, /repeats the input of inc-001/);
  const gated = await cli(t, ["submit", join(elsewhere, "d"), "--min-pass", "0.9"], asWorker);
  t.equal(gated.exitCode, 1);
  t.match(gated.stderr, /4 of 5 of the owner's tests passed/);
});

await t.test("the owner downloads a deliverable", async (t) => {
  const url = `${server.url}/v1/admin/submissions/s001/deliverable`;
  const bytes = await (await fetch(url, { headers: owner.headers })).arrayBuffer();
  t.equal(sha256(new Uint8Array(bytes)), wrong.deliverable_sha256);
  t.equal((await fetch(url, { headers: worker.headers })).status, 403);
});

await t.test("a signed result verifies anywhere, and an altered one nowhere", async (t) => {
  const jws = (await cli(t, ["attest", "s001"], asWorker)).stdout.trim();
  const { payload } = await jwtVerify(jws, createLocalJWKSet(keys));
  const { base, benchmark_commit, deliverable_sha256 } = wrong;
  t.has(payload, {
    submission_id: "s001",
    worker: "worker",
    revision: 1,
    base,
    benchmark_commit,
    deliverable_sha256,
  });
  t.notOk(keys.keys[0].d, "the private part stays");
  const [header, body, signature] = jws.split(".");
  const key = createPublicKey({ key: keys.keys[0], format: "jwk" });
  t.ok(
    verify(
      "sha256",
      Buffer.from(`${header}.${body}`),
      { key, dsaEncoding: "ieee-p1363" },
      Buffer.from(signature, "base64url"),
    ),
  );
  const later = decodeJwt((await owner.get("/v1/admin/submissions/s003/attestation")).body.attestation);
  t.not(later.terms_sha256, payload.terms_sha256);

  const better = { ...payload, base: { ...base, passed: 4 } };
  const own = await generateKeyPair("ES256");
  const forged = await new SignJWT(better)
    .setProtectedHeader({ alg: "ES256", kid: keys.keys[0].kid, jwk: await exportJWK(own.publicKey) })
    .sign(own.privateKey);
  const altered = [header, Buffer.from(JSON.stringify(better)).toString("base64url"), signature].join(".");
  const cwd = tempDir(t, { sound: `\uFEFF${jws}\r\n`, altered, forged, "keys.json": JSON.stringify(keys) });
  const check = (...args) => cli(t, ["attest", "--json", "--verify", ...args], { cwd });
  t.has((await check("sound", "--keys", "keys.json")).json(), { ok: true });
  t.equal((await check("altered", "--keys", "keys.json")).exitCode, 1);
  t.equal((await check("forged", "--keys", "keys.json")).exitCode, 1);
  t.equal((await check("forged")).exitCode, 1, "the key in the file itself is not believed");
  const HOME = tempDir(t);
  await cli(t, ["attest", "s001"], { env: { HOME, HOLDOUT_URL: server.url, HOLDOUT_TOKEN: worker.token } });
  const offline = async (file) =>
    (await cli(t, ["attest", "--verify", file], { cwd, env: { HOME } })).exitCode;
  t.same([await offline("sound"), await offline("forged")], [0, 1]);

  t.equal((await (await server.addWorker("other")).get("/v1/submissions/s001/attestation")).status, 404);
  await owner.post("/v1/admin/submissions/s001/void", { reason: "The grader was wrong." });
  t.match((await worker.get("/v1/submissions/s001/attestation")).body.message, /voided/);
});

await t.test("a backup holds every revision and the key, and verify guards them", async (t) => {
  const place = tempDir(t);
  const [file, restored] = [join(place, "backup.tar.gz"), join(place, "restored")];
  t.equal((await cli(t, ["backup", dir, file])).exitCode, 0);
  t.equal((await cli(t, ["restore", file, restored])).exitCode, 0);
  const again = await startServer(t, { project: { ...server.project, dir: restored } });
  t.same((await again.worker.get("/.well-known/jwks.json")).body, keys);
  t.has(await again.submit(ECHO), { revision: 2, base: { passed: 0 } });
  writeFileSync(join(restored, ".holdout/frozen/revisions/2/grader/grade.py"), grader("True"));
  t.equal((await again.owner.post("/v1/admin/verify")).body.code, "benchmark_changed");
});

await t.test(
  "a setting is amended from the sheet, but not while a review runs, and never the tests",
  async (t) => {
    const plain = await startServer(t, { sheet: { benchmark: { grader: "exact" } } });
    const sheetFile = join(plain.dir, "holdout.yaml");
    const sheet = readFileSync(sheetFile, "utf8").replace("exact", "text");
    const amendPlain = async () =>
      (await plain.owner.post("/v1/admin/terms/amend", { reason: "Too strict." })).body;
    const SPACED = running("tr a-z A-Z; echo '  '");
    t.equal((await plain.submit(SPACED)).base.passed, 0);
    writeFileSync(sheetFile, sheet.replace("tests.jsonl", "other.jsonl"));
    t.match((await amendPlain()).message, /benchmark.tests was edited/);
    writeFileSync(sheetFile, sheet);
    const slow = await plain.worker.upload(running("sleep 60"));
    await until(() => plain.app.submissions.get(slow).status === "reviewing");
    t.equal((await amendPlain()).code, "busy");
    await plain.worker.delete(`/v1/submissions/${slow}`);
    t.same((await amendPlain()).changed, ["benchmark.grader"]);
    t.equal((await plain.submit(SPACED)).base.passed, 3);
    await plain.close();
    t.equal((await (await startServer(t, { project: plain.project })).submit(SPACED)).revision, 2);
  },
);

await t.test("an amendment warns of what init would", async (t) => {
  async function warningsOf(tests, benchmark, grader) {
    const { dir, owner, project } = await startServer(t, {
      tests,
      sheet: { benchmark: { grader: "tokens", ...benchmark } },
    });
    t.same(project.warnings, []);
    const sheetFile = join(dir, "holdout.yaml");
    writeFileSync(sheetFile, readFileSync(sheetFile, "utf8").replace("tokens", grader));
    return (await owner.post("/v1/admin/terms/amend", { reason: "Simpler.", dry_run: true })).body.warnings;
  }
  t.match(await warningsOf([{ input: "1/3", expected: "0.3333333" }], { tolerance: 0.001 }, "text"), [
    /The text grader ignores benchmark.tolerance/,
    /must match digit for digit in 1 test: base:1/,
  ]);
  const parities = Array.from({ length: 10 }, (_, at) => ({ input: at, expected: at % 2 ? "odd" : "even" }));
  t.match(await warningsOf(parities, {}, "contains"), [/can be gamed/]);
});

await t.test("a harness and a reference are amended, and each is tried against the other", async (t) => {
  const harness = (answer) => `import json, os, subprocess
with open(os.environ["HOLDOUT_RESULTS"], "w") as results:
    for test in map(json.loads, open(os.environ["HOLDOUT_TESTS"])):
        said = subprocess.run([os.environ["HOLDOUT_CALL"]], input=test["input"], capture_output=True, text=True).stdout
        metrics = {"correct": int(${answer} == test["expected"])}
        print(json.dumps({"id": test["id"], "status": "ok", "metrics": metrics}), file=results)
`;
  const runner = { files: ["harness.py"], test: ["python3", "-S", "harness.py"] };
  const { dir, owner, submit } = await startServer(t, {
    tests: [{ input: "one", expected: "ONE" }],
    sheet: { benchmark: { interface: "runner", runner, reference: "reference" } },
    files: { "harness.py": harness("said.upper()"), "reference/USAGE.md": ECHO["USAGE.md"] },
  });
  const amendBoth = async () =>
    (await owner.post("/v1/admin/terms/amend", { reason: "It ignored case." })).body;
  t.has(await submit(ECHO), { revision: 1, base: { passed: 1 } });

  writeFileSync(join(dir, "harness.py"), harness("said"));
  t.match((await amendBoth()).message, /reference does not pass 1 test[^]*Nothing was amended/);
  writeFileSync(join(dir, "reference/USAGE.md"), RIGHT["USAGE.md"]);
  const { changed, changes, frozen } = await amendBoth();
  t.same([frozen, changed.toSorted()], [true, ["harness/harness.py", "reference.zip"]]);
  t.has(changes, [{ submission_id: "s001", amended: { base: { passed: 0 } } }]);
  t.has(await submit(ECHO), { revision: 2, base: { passed: 0 } });

  const tests = [{ id: "1", input: "two", expected: "TWO", derived_from: ["base:1"], variation: "Another." }];
  const added = await owner.post("/v1/admin/layers", { problem: "Few words.", method: "By hand.", tests });
  t.equal(added.status, 201, "the corrected reference checks new tests");
});
