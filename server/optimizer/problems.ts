/** A problem is one kind of fault, made in several runs by the present text of one role. */
import { z } from "zod";
import { type Fields, isFinal, type Journal, pathOf, type Run } from "../loops/index.js";
import { caseNamed } from "../loops/runtime.js";
import { faultsOf } from "./faults.js";
import { type OptimizerProject, RoleFault } from "./project.js";

export const OPTIMIZER_LOOP = "trajectory-optimizer";
export const REVIEW_LOOP = "proposal-review";

const MAX_LISTED = 200;

export const Occurrence = RoleFault.extend({ run: z.string() });
export type Occurrence = z.infer<typeof Occurrence>;

export interface RecurringProblem {
  role: string;
  kind: string;
  /** Its first fault in each run, newest run first. A proposal is tried on all of them. */
  sightings: Occurrence[];
}

const Params = z.object({ recent_runs: z.int(), min_runs: z.int() });

/** Newest first. The optimizer never looks at its own, so it cannot rewrite itself. */
export const recentRuns = (journal: Journal, count: number): Run[] =>
  journal
    .list({ origin: "live", limit: MAX_LISTED })
    .items.filter((run) => isFinal(run) && run.loop !== OPTIMIZER_LOOP && run.loop !== REVIEW_LOOP)
    .slice(0, count)
    .map(({ id }) => journal.get(id));

export const optimizerRuns = (journal: Journal): string[] =>
  journal.list({ loop: OPTIMIZER_LOOP, origin: "live", limit: MAX_LISTED }).items.map(({ id }) => id);

/** The first answer of one of the optimizer's roles. A later call cannot take its place. */
export const firstAnswer = <Output>(journal: Journal, run: string, role: string): Output | undefined =>
  journal.steps(run, role).find(({ status }) => status === "done")?.output as Output | undefined;

export const problemsOf = (journal: Journal, run: string): RecurringProblem[] =>
  firstAnswer<{ problems: RecurringProblem[] }>(journal, run, "problem-finder")?.problems ?? [];

export async function occurrencesIn(project: OptimizerProject, runs: Run[]): Promise<Occurrence[]> {
  const sightings: Occurrence[] = [];
  for (const run of runs) {
    for (const fault of await faultsOf(project, run)) sightings.push({ run: run.id, ...fault });
  }
  return sightings;
}

const keyOf = ({ run, role, kind }: Occurrence): string => `${run} ${role} ${kind}`;

/** An occurrence is shown to the optimizer once, so that one problem is not paid for again after every run. */
function offeredBefore(journal: Journal): Set<string> {
  const offered = optimizerRuns(journal).flatMap((id) => problemsOf(journal, id));
  return new Set(offered.flatMap(({ sightings }) => sightings.map(keyOf)));
}

/** Given a case, its one run is enough, however often it has been looked at. */
export async function findProblems(
  project: OptimizerProject,
  params: Fields,
  caseName?: string,
): Promise<RecurringProblem[]> {
  const { recent_runs, min_runs } = Params.parse(params);
  const { journal } = project.engine();
  const { files } = project.engine().library();
  const runs = caseName ? [journal.get(caseNamed(journal, caseName).run)] : recentRuns(journal, recent_runs);
  const passed = caseName ? new Set<string>() : offeredBefore(journal);

  function isOfPresentRole({ run, role }: Occurrence): boolean {
    const then = journal.library(journal.get(run));
    return then.text("role", role) === files[pathOf("role", role)];
  }

  const problems = new Map<string, RecurringProblem>();
  for (const sighting of await occurrencesIn(project, runs)) {
    if (passed.has(keyOf(sighting)) || !isOfPresentRole(sighting)) continue;
    passed.add(keyOf(sighting));
    const { role, kind } = sighting;
    const sightings = problems.get(`${role} ${kind}`)?.sightings ?? [];
    problems.set(`${role} ${kind}`, { role, kind, sightings: [...sightings, sighting] });
  }
  return [...problems.values()].filter(({ sightings }) => caseName || sightings.length >= min_runs);
}
