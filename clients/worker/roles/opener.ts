import { z } from "zod";
import { type BuiltIn, builtIn, type StepContext } from "../../../server/loops/index.js";
import type { Checkout } from "../../../server/support/git.js";
import { Refusal } from "../../../server/support/refusal.js";
import { truncate } from "../../../server/support/text.js";
import type { Graph, WikiNode } from "../../../server/wiki/graph.js";
import { ineffectiveIdeas, queryPack } from "../../../server/wiki/pack.js";
import type { Wiki } from "../../../server/wiki/wiki.js";
import { startingCommit } from "../experiments.js";
import { isSetUpFile } from "../trees.js";
import { AFTER_APPROACH } from "./ideas.js";

const FAILURES_TOLD = 20;
const CHARACTERS_PER_FAILURE = 1500;

/** `holdout loop run` fetches none, and a round without it would spend money and a submission on nothing. */
const noTask = (): Refusal =>
  new Refusal(
    "bad_input",
    "This round has no task.",
    "Run `holdout worker run --rounds 1`, or add `--task task.md`.",
  );

export const roundOpener = (checkout: Checkout, wikiOf: (context: StepContext) => Wiki): BuiltIn =>
  builtIn({
    input: z.object({}),
    effects: false,
    async run(_input, context) {
      if (context.mode === "live" && !context.run.subject && !context.task) throw noTask();
      const graph = wikiOf(context).graph();
      const commit = await startingCommit(checkout, graph);
      const paths = (await checkout.run(["ls-tree", "--name-only", commit])).split("\n");
      return {
        commit,
        has_code: paths.some((path) => path !== "" && !path.startsWith(".") && !isSetUpFile(path)),
        pack: queryPack(graph),
        latest: graph.nodes("exp").at(-1) ?? null,
        ineffective: ineffectiveIdeas(graph)
          .slice(0, FAILURES_TOLD)
          .map((idea) => failureOf(graph, idea)),
      };
    },
  });

/** What was tried and how it ended, without the feedback, which would also tell what works. */
function failureOf(graph: Graph, { id, title, text = "" }: WikiNode) {
  const experiment = graph.node(graph.linked(id, "invalidates").at(-1) ?? "");
  const [howItEnded = ""] = experiment?.text?.split("\n") ?? [];
  return {
    idea: title,
    tried: truncate(text.split(AFTER_APPROACH)[0] ?? "", CHARACTERS_PER_FAILURE),
    result:
      experiment?.result === "set aside"
        ? "It was built, and did worse than before."
        : truncate(howItEnded, 300),
  };
}
