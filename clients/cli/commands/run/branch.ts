/** `run branch`. */
import { basename } from "node:path";
import pLimit from "p-limit";
import {
  type BranchRequest,
  type Comparison,
  comparisonOf,
  INCUMBENT,
  readSource,
} from "../../../../server/loops/index.js";
import { dollars, seconds, truncate } from "../../../../server/support/text.js";
import type { Define } from "../../commands.js";
import { runBranch } from "../../loops/follow.js";
import { withLoops } from "../../loops/project.js";
import { assignments, numberBetween, splitAssignment } from "../../options.js";
import { type JsonOption, report, subcommand, table } from "../../output.js";

type Variants = BranchRequest["variants"];

interface Options extends JsonOption {
  step?: string;
  role?: Variants;
  param?: Variants;
  incumbent: boolean;
  maxCostUsd?: number;
  concurrency: number;
}

function roleVariants(text: string, earlier: Variants = []): Variants {
  const [name, file] = splitAssignment(text);
  return [...earlier, { label: `${name}=${basename(file)}`, roles: { [name]: readSource(file) } }];
}

const paramVariants = (text: string, earlier: Variants = []): Variants => [
  ...earlier,
  { label: text, params: assignments(text) },
];

export const defineBranch: Define = (run) => {
  subcommand(
    run,
    "branch <id>",
    "Continue a recorded run from one step under each variant, with no effects, and compare them",
  )
    .option("--step <key-or-role>", "the first step to do again (default: the one that failed)")
    .option("--role <name=file>", "a variant with this file for the role (repeatable)", roleVariants)
    .option("--param <name=value>", "a variant with this parameter (repeatable)", paramVariants)
    .option("--no-incumbent", "leave out the branch that has the project's files unchanged")
    .option("--max-cost-usd <usd>", "the cap for each branch (default: the run's own)", numberBetween(0.01))
    .option("--concurrency <n>", "branches at once", numberBetween(1, 16), 1)
    .action(async (id: string, options: Options) => {
      const { step, role = [], param = [], maxCostUsd: max_cost_usd } = options;
      const variants = [...(options.incumbent ? [{ label: INCUMBENT }] : []), ...role, ...param];
      const ended = await withLoops(async (owner) => {
        const { runs } = await owner.call("branch_run", { id, step, variants, max_cost_usd });
        return pLimit(Math.floor(options.concurrency)).map(runs, (branch) => runBranch(owner, branch));
      });
      const branches = ended.map((branch) => comparisonOf(branch, branch.steps));
      report(options, { branches }, () => table(branches.map(row)));
    });
};

const row = ({ label, id, status, failure, output, errors, usage, duration_ms }: Comparison) => ({
  variant: label,
  status,
  outcome: truncate(failure?.kind ?? JSON.stringify(output), 40),
  errors,
  turns: usage.turns,
  time: seconds(duration_ms),
  cost: dollars(usage.cost_usd),
  run: id,
});
