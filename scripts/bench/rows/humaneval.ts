import { cpSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../../server/support/package.js";
import { HOLDOUT } from "../lab.js";
import { type Row, timed, timesItsRate } from "../row.js";
import { init, serve } from "../validator.js";

const SAMPLES = `from human_eval.data import read_problems, write_jsonl
write_jsonl("samples.jsonl", [{"task_id": id, "completion": one["canonical_solution"]} for id, one in read_problems().items()])`;
const EVALUATE = `from human_eval.evaluation import evaluate_functional_correctness
assert evaluate_functional_correctness("samples.jsonl", [1]) == {"pass@1": 1}`;

export const humanEvalRow: Row = {
  name: "humaneval",
  work: "HumanEval's 164 reference solutions, through `holdout submit --wait`",
  baseline: "OpenAI's harness, no sandbox",
  target: timesItsRate(7),
  async prepare(lab) {
    const checkout = process.env.HUMAN_EVAL;
    if (!checkout) throw new Error("Set HUMAN_EVAL to a checkout of github.com/openai/human-eval.");
    const cwd = lab.folder();
    const theirs = (code: string) => lab.run(["python3", "-c", code], { cwd, env: { PYTHONPATH: checkout } });
    await theirs(SAMPLES);

    cpSync(packagePath("docs/examples/humaneval"), cwd, { recursive: true });
    await lab.run(["python3", "convert.py", join(checkout, "data/HumanEval.jsonl.gz")], { cwd });
    const { url, worker_token } = await serve(lab, await init(lab, cwd));
    const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: String(worker_token) };
    return {
      ours: () => timed(() => lab.run([...HOLDOUT, "submit", "reference", "--min-pass", "1"], { cwd, env })),
      baseline: () => timed(() => theirs(EVALUATE)),
    };
  },
};
