/**
 * `library-contribution`. The planner records what would leave. The sender takes that record from the
 * journal, scans it again, shows it whole, and sends nothing else, however the loop is edited.
 */
import { z } from "zod";
import { libraryDirOf, RunError, readBaseline, type StepContext, type Workplace } from "../loops/index.js";
import { digestOf, shortDigest } from "../support/digest.js";
import { gitIdentity } from "../support/git-commit.js";
import { parseInput } from "../support/parse.js";
import { plural } from "../support/text.js";
import { unseenIn } from "./defects.js";
import { describeChanges, type FileChange } from "./install.js";
import { type Outgoing, outgoingOf } from "./outgoing.js";
import { type AuthoringProject, lastOutput } from "./project.js";
import { openPullRequest, pushBranch, type RemoteLibrary, readRemote, withClone } from "./remote.js";
import { secretsIn } from "./secrets.js";

export const REVIEWER = "contribution-reviewer";

const Request = z.object({ remote: z.string().min(1), paths: z.array(z.string()).default([]) });

interface Plan extends Outgoing, Omit<RemoteLibrary, "files"> {
  remote: string;
  /** What keeps all of it from leaving. */
  blocked: string[];
  ready: boolean;
  needs_review: boolean;
}

const lastPlan = (context: StepContext): Plan => lastOutput(context, "contribution-planner") as Plan;

export async function planContribution(project: AuthoringProject, { run }: StepContext): Promise<Plan> {
  const { remote, paths } = parseInput(Request, run.args, { locate: () => "The loop's arguments" });
  if (!project.hasResult()) {
    throw new RunError(
      "refused",
      "Only what has been tried is shared: contribute after a finished submission.",
    );
  }
  const { files, ...head } = await withClone(project, remote, readRemote);
  const outgoing = await outgoingOf(project.dir, files, paths);
  const blocked = await scan(project, outgoing.changes);
  const ready = outgoing.changes.length > 0 && blocked.length === 0;
  // A secret that was caught is kept out of the journal too.
  const changes = ready ? outgoing.changes : [];
  return { ...head, ...outgoing, changes, remote, blocked, ready, needs_review: run.side === "validator" };
}

async function scan(project: AuthoringProject, changes: readonly FileChange[]): Promise<string[]> {
  const files = Object.fromEntries(changes.map(({ path, after }) => [path, after]));
  const published = readBaseline(libraryDirOf(project.dir))?.files ?? {};
  const found = [...unseenIn(files), ...secretsIn(project, files, published)];

  // One pass over the benchmark for all files. A file's name stands as its line 0.
  const lines = changes.flatMap(({ path, after }) =>
    [path, ...after.split("\n")].map((text, line) => ({ text, place: `${path}:${line}` })),
  );
  const text = lines.map((line) => line.text).join("\n");
  const leaks = (await project.hiddenTests?.scan(text, Object.entries(published).flat())) ?? [];
  return [
    ...found,
    ...leaks.map(({ line, test }) => `${lines[line - 1]?.place} quotes the hidden test ${test}.`),
  ];
}

export function briefReviewer(project: AuthoringProject, context: StepContext): Workplace {
  const { changes } = lastPlan(context);
  return {
    input: { digest: digestOf(changes), diff: describeChanges(changes) },
    toolbox: project.hiddenTests?.search,
  };
}

/** As for feedback: a pass for exactly these changes, and no call that found a leak in them. */
function passedReview({ steps }: StepContext, digest: string): boolean {
  const reviews = steps(REVIEWER).filter(({ given }) => (given as { digest: string }).digest === digest);
  return reviews.length > 0 && reviews.every(({ output }) => (output as { leaks: unknown }).leaks === false);
}

export async function sendContribution(project: AuthoringProject, context: StepContext): Promise<object> {
  const plan = lastPlan(context);
  const { changes, remote, withheld } = plan;
  const digest = digestOf(changes);
  const faults = [...plan.blocked, ...(await scan(project, changes))];
  if (changes.length === 0) faults.push("There is nothing to send.");
  if (plan.needs_review && !passedReview(context, digest)) faults.push(`${REVIEWER} has not passed it.`);
  if (faults.length > 0) throw new RunError("refused", `Nothing was sent. ${faults.join(" ")}`);

  const branch = `library/${context.run.side}-${shortDigest(digest)}`;
  const message = `Change ${plural(changes.length, "file")} of the ${context.run.side}'s library`;
  const parcel = { ...plan, branch, message };
  return withClone(project, remote, async (clone) => {
    const { name, email } = await gitIdentity(clone);
    const document = [
      `Branch ${branch}, with one commit by ${name} <${email}>: "${message}".`,
      "A pull request with that title is opened if gh is installed.",
      ...withheld.map((reason) => `Stays here: ${reason}`),
      `\n${describeChanges(changes)}`,
    ].join("\n");
    const { decision } = context.askOwner({ question: `Send this to ${remote}?`, document });
    if (decision !== "approve") return { sent: false };
    await pushBranch(clone, parcel);
    return { sent: true, branch, pull_request: await openPullRequest(clone, project, parcel) };
  });
}
