/** The optimizer on a worker. An edit that won is committed, and the next round starts with it. */
import { join, relative } from "node:path";
import type { Step } from "../../server/loops/index.js";
import type { RoleChange } from "../../server/optimizer/edit.js";
import { answersOf, blame, checkedBy } from "../../server/optimizer/faults.js";
import type { OptimizerHooks, RoleFault } from "../../server/optimizer/project.js";
import { commitChange } from "../../server/support/git-commit.js";
import { MEMORY_ROLE, type Result } from "./experiments.js";
import type { Idea, SubmitterResult } from "./round.js";
import type { WorkerProject } from "./worker.js";

interface Titled {
  title?: string;
}

function buildFaults(steps: Step[]): RoleFault[] {
  const unfinished = answersOf<{ ready: boolean; summary: string }>(steps, "implementer").flatMap((step) =>
    step.output.ready ? [] : blame(step, "unfinished", step.output.summary),
  );
  const failedDryRuns = answersOf<SubmitterResult>(steps, "submitter").flatMap((step) => {
    const { fault, submission } = step.output;
    return fault && submission ? blame(checkedBy(steps, step, "implementer"), "dry_run_failed", fault) : [];
  });
  return [...unfinished, ...failedDryRuns];
}

function ideaFaults(steps: Step[]): RoleFault[] {
  const authorOf = ({ title }: Titled = {}): Step | undefined =>
    steps.find(({ output }) => title && (output as Titled | null)?.title === title);

  const assessments = answersOf<{ dropped?: { slot: number; reason: string }[] }>(steps, "idea-assessor");
  const dropped = assessments.flatMap(({ input, output }) => {
    const { ideas = [] } = input as { ideas?: (Titled & { slot: number })[] };
    return (output.dropped ?? []).flatMap(({ slot, reason }) =>
      blame(authorOf(ideas.find((idea) => idea.slot === slot)), "idea_dropped", reason),
    );
  });

  const remembered = answersOf<{ idea?: Idea | null; result?: Result }>(steps, MEMORY_ROLE);
  const idea = remembered.find(({ output }) => output.idea)?.output.idea;
  if (!idea || !remembered.some(({ output }) => output.result === "set aside")) return dropped;
  const detail = `"${idea.title}" was built, and did worse than the best build.`;
  return [
    ...dropped,
    ...[authorOf(idea), assessments[0]].flatMap((step) => blame(step, "idea_failed", detail)),
  ];
}

export function workerOptimizer({ checkout, dir, libraryDir, secrets }: WorkerProject): OptimizerHooks {
  const inCheckout = (path: string): string => relative(dir, join(libraryDir, path));
  const committedText = async (path: string): Promise<string | undefined> => {
    const { exitCode, stdout } = await checkout.tryRun(["cat-file", "blob", `HEAD:${path}`]);
    return exitCode === 0 ? stdout.replaceAll("\r\n", "\n") : undefined;
  };

  /** A commit of this file would sweep in what the owner has changed there and not committed. */
  const isClean = async ({ path, before }: RoleChange): Promise<boolean> =>
    ((await committedText(inCheckout(path))) ?? before) === before;

  async function commit(change: RoleChange, message: string): Promise<void> {
    const path = inCheckout(change.path);
    const ignored = (await checkout.run(["status", "--porcelain", "--ignored", "--", path])).startsWith("!!");
    if (ignored || !(await isClean(change))) return;
    // The old text goes in first, so that the edit can be read and reverted by itself.
    if ((await committedText(path)) === undefined)
      await commitChange(checkout, { message: `Track ${path}`, contents: { [path]: change.before } });
    await commitChange(checkout, { message: secrets.redact(message), contents: { [path]: change.after } });
  }

  return {
    faults: (steps) => [...buildFaults(steps), ...ideaFaults(steps)],
    objection: (after) => (secrets.redact(after) === after ? null : "The new text holds a secret."),
    adoptsAlone: isClean,
    commit,
  };
}
