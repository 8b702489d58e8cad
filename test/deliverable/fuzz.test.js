/** HOLDOUT_FUZZ_RUNS and HOLDOUT_FUZZ_SEED make a longer or a different campaign. */
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import t from "tap";
import { listFiles } from "#server/deliverable/files.js";
import { parseUsage } from "#server/deliverable/usage.js";
import { checkZip, unpackZip } from "#server/deliverable/zip.js";
import { tempDir } from "../support/files.js";
import { link, zipOf } from "../support/zip.js";
import { LIMITS, USAGE } from "./support.js";

const campaign = {
  seed: Number(process.env.HOLDOUT_FUZZ_SEED ?? 1),
  numRuns: Number(process.env.HOLDOUT_FUZZ_RUNS ?? 400),
};
const scratch = tempDir(t);

/** Whether the reading worked. It may only fail with a refusal that says what to do. */
async function accepts(reading) {
  try {
    await reading();
    return true;
  } catch (error) {
    if (error.code === "invalid" && error.message && error.hint) return false;
    throw error;
  }
}

function destinationOf(path) {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined; // it dangles
  }
}

async function readsSafely(bytes) {
  const [zip, around] = [join(scratch, "a.zip"), join(scratch, "around")];
  const dir = join(around, "in");
  rmSync(around, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  writeFileSync(zip, bytes);

  const checked = await accepts(() => checkZip(zip, LIMITS));
  assert.equal(await accepts(() => unpackZip(zip, dir, LIMITS)), checked);
  assert.deepEqual(readdirSync(around), ["in"]);
  for await (const { path } of listFiles(dir)) {
    assert.ok(`${destinationOf(join(dir, path)) ?? dir}/`.startsWith(`${dir}/`), `${path} leads out`);
  }
  return checked;
}

/** Runs a campaign, which proves little unless some cases are accepted and some refused. */
async function fuzz(t, cases, read) {
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(cases, async (value) => void outcomes.add(await read(value))),
    campaign,
  );
  t.equal(outcomes.size, 2);
}

t.test("zips with damaged bytes", (t) => {
  const whole = zipOf({
    "w/USAGE.md": USAGE,
    "w/a/stored": { content: "plain", method: 0 },
    "w/a/wide": { content: "abc".repeat(50), method: 9 },
    "w/l": link("a/stored"),
  });
  const edit = fc.tuple(
    fc.noBias(fc.nat(whole.length - 1)),
    fc.oneof(fc.nat(255), fc.constantFrom(0, 255)),
    fc.constantFrom(1, 1, 2, 4),
  );
  return fuzz(t, fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
    const bytes = Buffer.from(whole);
    for (const [at, value, width] of edits) bytes.subarray(at, at + width).fill(value);
    return readsSafely(bytes);
  });
});

t.test("zips with tangled paths and links", (t) => {
  const pathFrom = (...names) =>
    fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));
  const target = pathFrom("a", "b", "c", ".", "..").map(link);
  const entry = fc.tuple(
    pathFrom("a", "b", "c", "a", "b", "c", "A", "", "a\\b"),
    fc.oneof(fc.constant("x"), target, target),
  );
  return fuzz(t, fc.array(entry, { maxLength: 4 }), (entries) =>
    readsSafely(zipOf([["USAGE.md", USAGE], ...entries])),
  );
});

t.test("front matter", (t) => {
  const words = [
    "\nrun: ",
    "\ninstall:",
    "\nRun",
    "\n  ",
    "\n- ",
    "\n---\n",
    "\r\n",
    "&a ",
    "*a",
    "!!",
    "<<: ",
    "__proto__",
  ];
  const piece = fc.oneof(
    fc.constantFrom(...words),
    fc.constantFrom(..." \t:#'\"[]{}|>,?%\\\0".split("")),
    fc.string({ maxLength: 3, unit: "binary" }),
  );
  return fuzz(t, fc.array(piece, { maxLength: 12 }), (pieces) =>
    accepts(() => {
      const { install = "x", run = "x" } = parseUsage(Buffer.from(`---\nrun: ${pieces.join("")}\n---\n`));
      assert.match(install + run, /^[^\0]{2,}$/);
    }),
  );
});
