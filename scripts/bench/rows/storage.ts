import { randomBytes, randomUUID } from "node:crypto";
import { join } from "node:path";
import { unpackZip } from "../../../server/deliverable/zip.js";
import { Sheet } from "../../../server/task/sheet.js";
import { HOLDOUT, type Lab } from "../lab.js";
import { type Row, timed, timesItsTime } from "../row.js";
import { startValidator, type Validator, zipOf } from "../validator.js";

const LAYER_TESTS = 10;

async function addLayer({ url, owner_token }: Validator): Promise<void> {
  const tests = Array.from({ length: LAYER_TESTS }, (_, at) => {
    const input = randomUUID();
    return {
      id: `${at}`,
      input,
      expected: input.toUpperCase(),
      derived_from: ["base:1"],
      variation: "other text",
    };
  });
  const response = await fetch(`${url}/v1/admin/layers`, {
    method: "POST",
    headers: { authorization: `Bearer ${owner_token}`, "content-type": "application/json" },
    body: JSON.stringify({ problem: "Digits and dashes.", method: "Random text.", tests }),
  });
  const reply = await response.text();
  if (!response.ok) throw new Error(reply);
}

async function withLayers(lab: Lab, layers: number): Promise<Validator> {
  const validator = await startValidator(lab, 100);
  for (let layer = 0; layer < layers; layer++) await addLayer(validator);
  return validator;
}

export const storageRows: Row[] = [
  {
    name: "unzip",
    work: "a 5,000-file zip, unpacked and checked",
    baseline: "unzip",
    target: timesItsTime(2),
    async prepare(lab) {
      const files = Array.from({ length: 5000 }, (_, at) => [
        `src/${at % 50}/${at}.txt`,
        randomBytes(1024).toString("hex"),
      ]);
      const zip = await zipOf(lab, "true", Object.fromEntries(files));
      const { limits } = Sheet.parse({ benchmark: { tests: "tests.jsonl" } });
      return {
        ours: () => timed(() => unpackZip(zip, lab.folder(), limits)),
        baseline: () => timed(() => lab.run(["unzip", "-q", zip, "-d", lab.folder()])),
      };
    },
  },
  {
    name: "verify",
    work: "holdout verify at 1,000 layers",
    baseline: "git fsck --full and git log --raw",
    target: timesItsTime(3),
    async prepare(lab) {
      const { dir, stop } = await withLayers(lab, 1000);
      await stop();
      const cwd = join(dir, ".holdout/benchmark.git");
      return {
        ours: () => timed(() => lab.run([...HOLDOUT, "verify", dir])),
        baseline: () => timed(() => lab.run(["sh", "-ec", "git fsck --full; git log --raw main"], { cwd })),
      };
    },
  },
  {
    name: "add-layer",
    work: "one layer added to 1,000",
    baseline: "one added to 10",
    target: timesItsTime(3),
    async prepare(lab) {
      const [many, few] = [await withLayers(lab, 1000), await withLayers(lab, 10)];
      return { ours: () => timed(() => addLayer(many)), baseline: () => timed(() => addLayer(few)) };
    },
  },
];
