/** Records a published result in its worker's wiki, wherever that takes no judgement. */
import { linesOf } from "../benchmark/leaks/scan.js";
import { openProblems } from "../wiki/pack.js";
import { type Edge, MAX_TEXT_CHARACTERS, WikiChange } from "../wiki/schema.js";
import type { Wiki } from "../wiki/wiki.js";
import { draftsOf } from "./leaks/gate.js";
import type { Review } from "./review.js";

interface Reported {
  present: NonNullable<WikiChange["problems"]>;
  solved: string[];
}

const VERDICT_PROBLEMS = {
  cheating: { id: "problem:cheating", title: "It was judged to be cheating" },
  unusable: { id: "problem:unusable", title: "It could not be run" },
};

/** What the feedback reports. Undefined if only a reader could tell. */
function reported({ submission, facts }: Review, wiki: Wiki): Reported | undefined {
  const { verdict = "valid", feedback = "" } = submission;
  if (verdict !== "valid") {
    const text = feedback.slice(0, MAX_TEXT_CHARACTERS);
    return { present: [{ ...VERDICT_PROBLEMS[verdict], severity: "high", text }], solved: [] };
  }
  const open = openProblems(wiki.graph()).map(({ id }) => id);
  const draft = draftsOf(facts).at(-1);
  if (draft?.is_fixed) return { present: [], solved: open };
  if (!draft) return undefined;
  const mended = Object.values(VERDICT_PROBLEMS).map(({ id }) => id);
  const wasPublished = draft.text !== "" && feedback.includes(draft.text);
  const listed = wasPublished ? facts.last("verdict-writer")?.problems : [];
  if (!listed) return undefined;

  // The list has not been through the leak gate, so each problem's words are taken from the feedback.
  const present = listed
    .filter(({ state }) => state === "present")
    .map(({ id, title, severity }) => ({
      id,
      title,
      severity,
      text: linesOf(draft.text).find((line) => line.includes(title)),
    }));
  if (present.some(({ text }) => text === undefined)) return undefined;
  const named = [...mended, ...listed.map(({ id }) => id)];
  const solved = open.filter((id) => named.includes(id) && !present.some((problem) => problem.id === id));
  return { present, solved };
}

/** Gives validator-memory's output, or undefined if that role has to read the feedback. */
export function recordResult(review: Review, wiki: Wiki): { summary: string } | undefined {
  const problems = reported(review, wiki);
  if (!problems) return undefined;
  const { submission_id, verdict, tests, base } = review.submission;
  const from = `exp:${submission_id}`;
  const metrics =
    tests && base
      ? { passed: tests.passed, total: tests.total, base_passed: base.passed, base_total: base.total }
      : undefined;
  const present = problems.present.map(({ id }) => id);
  const edges = (type: Edge["type"], ids: string[]): Edge[] => ids.map((to) => ({ from, type, to }));
  const change = {
    experiments: [
      { id: from, title: `Submission ${submission_id}`, submission_id, result: verdict, metrics },
    ],
    problems: problems.present,
    edges: [...edges("reproduces", present), ...edges("solves", problems.solved)],
  };
  if (!WikiChange.safeParse(change).success) return undefined;
  wiki.record("validator-memory", change);
  return {
    summary: `Present: ${present.join(", ") || "none"}. Solved: ${problems.solved.join(", ") || "none"}.`,
  };
}
