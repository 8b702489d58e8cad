/** The one writer of the worker's wiki. Each action is one write, and repeating it changes nothing. */
import { z } from "zod";
import { type BuiltIn, builtIn, type StepContext } from "../../../server/loops/index.js";
import type { Wiki } from "../../../server/wiki/wiki.js";
import { advanceBestBranch, recordExperiment } from "../experiments.js";
import type { WorkerProject } from "../worker.js";
import { Assessed, rankPool } from "./ideas.js";
import { Analysis, chooseProblems, ProblemChoice, recordAnalysis } from "./problems.js";

const Input = z.discriminatedUnion("action", [
  ProblemChoice.extend({ action: z.literal("choose") }),
  Assessed.extend({ action: z.literal("rank") }),
  z.object({ action: z.literal("result"), fault: z.string().nullable().default(null) }),
  Analysis.extend({ action: z.literal("analysis") }),
]);

export function workerMemory(worker: WorkerProject, wikiOf: (context: StepContext) => Wiki): BuiltIn {
  function remember(input: z.output<typeof Input>, context: StepContext): object {
    const wiki = wikiOf(context);
    switch (input.action) {
      case "choose":
        return { problems: chooseProblems(wiki, input) };
      case "rank":
        return { idea: rankPool(wiki, context, input) };
      case "result":
        return { result: recordExperiment(wiki, context, input.fault && worker.secrets.redact(input.fault)) };
      case "analysis":
        return recordAnalysis(wiki, context, input);
    }
  }

  return builtIn({
    input: Input,
    effects: true,
    rehearse: remember,
    async run(input, context) {
      const output = remember(input, context);
      if (input.action === "result") await advanceBestBranch(worker);
      return output;
    },
  });
}
