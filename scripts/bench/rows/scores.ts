import type { Row, Target } from "../row.js";
import { timed } from "../row.js";
import { init, jsonLines, serve, usage, type Validator, zipOf } from "../validator.js";

const RUNS = 10;
const MILLION = 1_000_000;

async function scoreOf({ client }: Validator, path: string): Promise<number> {
  const submission = await client.wait((await client.submit(path)).submission_id);
  if (typeof submission.score !== "number") throw new Error(`No score: ${JSON.stringify(submission)}`);
  return submission.score;
}

/** Its time goes by `steps`, and is nearly all computing. */
const counting = (steps: number): string => `awk '{ for (i = 0; i < ${steps}; i++) sum += i; print }'`;

/** In how many of the runs a copy scored within 5% of the original, and a faster program scored best. */
const tally = { alike: 0, first: 0 };

const steady: Target = {
  text: "two copies within 5% in 9 runs of 10; one 25% faster first in all",
  judge: () => ({
    figure: `${tally.alike} and ${tally.first} of ${RUNS}`,
    met: tally.alike >= RUNS - 1 && tally.first === RUNS,
  }),
};

const speedRow: Row = {
  name: "score-speed",
  work: "three programs timed on 4 tests, ten times over",
  target: steady,
  rounds: 1,
  async prepare(lab) {
    const dir = lab.folder({
      "holdout.yaml":
        "budget: 100\nbenchmark: { tests: tests.jsonl, reference: reference, score: { of: speedup } }\n",
      "tests.jsonl": jsonLines(["a", "b", "c", "d"].map((input) => ({ input, expected: input }))),
      "reference/USAGE.md": usage(counting(2 * MILLION)),
    });
    const validator = await serve(lab, await init(lab, dir));
    const [usual, faster] = [
      await zipOf(lab, counting(2 * MILLION)),
      await zipOf(lab, counting(1.6 * MILLION)),
    ];
    async function compare(): Promise<void> {
      for (let run = 0; run < RUNS; run++) {
        const copies = [await scoreOf(validator, usual), await scoreOf(validator, usual)];
        if (Math.max(...copies) <= 1.05 * Math.min(...copies)) tally.alike++;
        if ((await scoreOf(validator, faster)) > Math.max(...copies)) tally.first++;
      }
    }
    return { ours: () => timed(compare) };
  },
};

const millionRow = (name: string, work: string, inputs: "hidden" | "public"): Row => ({
  name,
  work,
  mostMb: 400,
  rounds: 1,
  async prepare(lab) {
    const tests = Array.from({ length: MILLION }, (_, id) => {
      const expected = Number(Math.sin(id * id) > 0);
      return { id, input: expected + Math.cos(id), expected };
    });
    const dir = lab.folder({
      "holdout.yaml": `benchmark: { tests: tests.jsonl, interface: jsonl, inputs: ${inputs}, own_ids: true, score: { of: auc } }\n`,
      "tests.jsonl": jsonLines(tests),
      "predictions.csv": `id,output\n${tests.map(({ id, input }) => `${id},${input}\n`).join("")}`,
    });
    const validator = await serve(lab, await init(lab, dir));
    const path = inputs === "public" ? `${dir}/predictions.csv` : await zipOf(lab, "sed s/input/output/");
    return { ours: () => timed(() => scoreOf(validator, path)), peakMb: validator.peakMb };
  },
});

export const scoreRows: Row[] = [
  speedRow,
  millionRow("score-1m", "AUC over 1,000,000 tests, jsonl", "hidden"),
  millionRow("predictions-1m", "AUC over a CSV file of 1,000,000 predictions", "public"),
];
