/** Problems, as the selector chooses them and the analyst finds them. */
import { z } from "zod";
import { truncate } from "../../../server/support/text.js";
import type { WikiNode } from "../../../server/wiki/graph.js";
import { openProblems } from "../../../server/wiki/pack.js";
import { type Edge, MAX_TITLE_CHARACTERS, SEVERITIES } from "../../../server/wiki/schema.js";
import type { Wiki } from "../../../server/wiki/wiki.js";
import { experimentId, MEMORY_ROLE } from "../experiments.js";
import { type Problem, type Round, required } from "../round.js";

const MAX_REGRESSIONS = 3;

const Stated = z.object({ id: z.string(), statement: z.string() });
const StatedProblem = Stated.extend({ severity: z.enum(SEVERITIES).optional() });

const Survey = z.object({
  id: z.string(),
  title: z.string(),
  url: z.string().optional(),
  finding: z.string().optional(),
  problems: z.array(z.string()).default([]),
});

export const ProblemChoice = z.object({
  problems: z.array(StatedProblem).default([]),
  surveys: z.array(Survey).default([]),
});

export const Analysis = z.object({
  problems: z.array(StatedProblem.extend({ state: z.enum(["present", "solved"]) })).default([]),
  claims: z.array(Stated.extend({ evidence: z.enum(["supports", "invalidates"]) })).default([]),
});

/** The first sentence, as a line that the wiki will take. */
export function titleOf(text: string): string {
  const [sentence] = text.trim().split(/(?<=[.?!])\s+(?=\p{Lu})|\n/u);
  return truncate(sentence || "Untitled", MAX_TITLE_CHARACTERS);
}

const asNode = ({ id, statement }: z.output<typeof Stated>) => ({
  id,
  title: titleOf(statement),
  text: statement,
});

const asProblemNode = (problem: z.output<typeof StatedProblem>) => ({
  ...asNode(problem),
  severity: problem.severity,
});

export const asProblem = ({ id, title, text }: WikiNode): Problem => ({ id, statement: text ?? title });

/** Of two mentions of one id, the later stands. */
const distinct = <Item extends { id: string }>(items: Item[]): Item[] => [
  ...new Map(items.map((item) => [item.id, item])).values(),
];

/** The round's problems: regressions first, whatever was chosen, and none that is closed. */
export function chooseProblems(wiki: Wiki, { problems, surveys }: z.output<typeof ProblemChoice>): Problem[] {
  const isKnown = (id: string): boolean =>
    problems.some((problem) => problem.id === id) || wiki.graph().node(id)?.type === "problem";
  wiki.record(MEMORY_ROLE, {
    problems: problems.map(asProblemNode),
    surveys: surveys.map(({ id, title, url, finding }) => ({
      id,
      title: titleOf(title),
      url,
      thesis: finding,
    })),
    edges: surveys.flatMap(({ id, problems: addressed }) =>
      addressed.filter(isKnown).map((to): Edge => ({ from: id, type: "addresses", to })),
    ),
  });

  const open = openProblems(wiki.graph());
  const regressed = open.filter((problem) => problem.regressed).slice(0, MAX_REGRESSIONS);
  const chosen = problems.flatMap(({ id }) => open.find((problem) => problem.id === id) ?? []);
  const picked = distinct([...regressed, ...chosen]);
  return (picked.length > 0 ? picked : open.slice(0, 1)).map(asProblem);
}

export function recordAnalysis(wiki: Wiki, round: Round, analysis: z.output<typeof Analysis>): object {
  const graph = wiki.graph();
  const { id: from, result } = required(graph.node(experimentId(round)), "the round's result");
  // The next round starts without a build that was set aside, so what it solved is not solved.
  const problems = distinct(analysis.problems).filter(
    ({ state }) => state === "present" || result === "kept",
  );
  const claims = distinct(analysis.claims);
  return wiki.record(MEMORY_ROLE, {
    problems: problems.map((problem) =>
      problem.state === "solved" && graph.node(problem.id) ? { id: problem.id } : asProblemNode(problem),
    ),
    claims: claims.map((claim) => ({
      ...asNode(claim),
      status: claim.evidence === "supports" ? "unproven" : "refuted",
    })),
    edges: [
      ...problems.map(
        ({ id, state }): Edge => ({ from, type: state === "solved" ? "solves" : "reproduces", to: id }),
      ),
      ...claims.flatMap(({ id, evidence }): Edge[] => [
        { from: id, type: "tested_by", to: from },
        { from, type: evidence, to: id },
      ]),
    ],
  });
}
