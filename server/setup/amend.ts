/**
 * Freezes a corrected grader, harness or reference as a new revision of the terms.
 *
 * The corrected files are copied to a draft folder and tried there, as `init` would. Then the folder moves
 * to `frozen/revisions/<number>/`, where it counts for nothing until one transaction records the new terms
 * with the benchmark's commit that vouches for them. Earlier revisions keep their files.
 */
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { makeFolderDurably, renameDurably } from "../../benchmark-store/durable-file.js";
import { testName } from "../../benchmark-store/snapshot.js";
import { whyInvalid } from "../benchmark/fitness.js";
import { isTable } from "../benchmark/import/read-rows.js";
import { andPrivate } from "../benchmark/private.js";
import { createTestChecker, termsWarnings } from "../benchmark/test-warnings.js";
import type { Snapshot } from "../benchmark/types.js";
import { rejudgeKey } from "../review/rejudge.js";
import { withLock } from "../support/database.js";
import { digestOf, requireApproved } from "../support/digest.js";
import { remove } from "../support/paths.js";
import { Refusal } from "../support/refusal.js";
import { programsIn, revisionDirOf } from "../task/layout.js";
import { programPaths } from "../task/originals.js";
import { type Project, projectUnder } from "../task/project.js";
import type { BenchmarkTerms, SheetFile } from "../task/sheet.js";
import { readSheet } from "../task/sheet-file.js";
import { differences, digestFiles, revisionOf, type Terms } from "../task/terms.js";
import { type Comparing, changedResults } from "./amend-preview.js";
import type { Amendment } from "./amend-schemas.js";
import { freezePrograms } from "./freeze-programs.js";
import { quickProbe } from "./probe/quick.js";
import { tryPrograms } from "./program-trial.js";
import { requireSoundSheet } from "./trial.js";

/** The parts of `benchmark` that say how an answer is judged, and not what the tests are. */
const AMENDABLE = ["grader", "tolerance", "match", "pass", "runner", "reference"] as const;

export interface Amending extends Comparing {
  env: NodeJS.ProcessEnv;
  /** Whether a deliverable is being measured under the present terms. */
  isMeasuring(): boolean;
}

export interface AmendRequest {
  reason: string;
  dry_run?: boolean;
  approve?: string;
}

export const amendTerms = (parts: Amending, request: AmendRequest): Promise<Amendment> =>
  withLock(join(parts.project.stateDir, "amend.lock"), "Another amendment is under way.", async () => {
    const draftDir = join(parts.project.stateDir, "draft-amend");
    await remove(draftDir);
    return amend(parts, request, draftDir).finally(() => remove(draftDir));
  });

async function amend(parts: Amending, { reason, dry_run, approve }: AmendRequest, draftDir: string) {
  const { project, benchmark } = parts;
  const written = readSheet(project.sheetFile);
  const corrected = correctedBenchmark(project, written);
  if (!dry_run) requireIdle(parts);
  await benchmark.checkFrozenFiles();

  const revision = revisionOf(project.terms) + 1;
  const folder = revisionDirOf(project.frozenDir, revision);
  const programsDir = join(draftDir, "programs");
  await makeFolderDurably(programsDir);
  const programs = programsIn(programsDir);
  await freezePrograms({ dir: project.dir, ...programs }, corrected, project);
  const files = await digestFiles(programsDir);
  const changed = whatChanged(project, corrected, files);
  const originals = programPaths(corrected).map((path) => relative(project.dir, resolve(project.dir, path)));
  const placed = Object.entries(files).map(([path, digest]) => [
    relative(project.frozenDir, join(folder, path)),
    digest,
  ]);
  const terms: Terms = {
    ...project.terms,
    revision,
    sheet: { ...project.terms.sheet, benchmark: corrected },
    files: { ...project.terms.files, ...Object.fromEntries(placed) },
    originals: [...new Set([...project.terms.originals, ...originals])],
  };
  const sha256 = digestOf(terms);
  if (approve !== undefined) requireApproved("the correction", sha256, approve);

  const revised = projectUnder(project, terms, written);
  const reference = revised.reference && { ...revised.reference, zip: programs.referenceZip };
  const draft = { ...revised, ...programs, reference };
  const snapshot = await benchmark.snapshot();
  const warnings = await tryDraft(draft, snapshot, parts.env);
  const preview = approve === undefined ? await changedResults(parts, draft, snapshot) : {};
  const outcome = { revision, sha256, changed, warnings, ...preview };
  if (dry_run) return { ...outcome, frozen: false };

  await makeFolderDurably(dirname(folder));
  // Whole folders are moved, so that a check of the frozen files never meets one that is half removed.
  if (existsSync(folder)) await renameDurably(folder, join(draftDir, "left-by-a-crash"));
  await renameDurably(programsDir, folder);
  const commit = await benchmark.revise({ terms, written, reason, changed, check: () => requireIdle(parts) });
  // They would be taken for results of the new revision.
  for await (const { submission_id } of parts.submissions.all({}))
    parts.results.remove(rejudgeKey(submission_id));
  return { ...outcome, frozen: true, commit };
}

/** One result must not be measured partly under each revision. */
function requireIdle(parts: Amending): void {
  if (!parts.isMeasuring()) return;
  throw new Refusal(
    "busy",
    "A submission is being measured under the present terms, so nothing was amended.",
    "Run `holdout admin queue pause`, amend once `queue show` counts no review, then run `queue resume`.",
  );
}

function correctedBenchmark(project: Project, written: SheetFile): BenchmarkTerms {
  const frozen = project.sheet.benchmark;
  if (frozen.repository) {
    throw new Refusal(
      "wrong_state",
      "A repository task has no grader or harness to amend: its suite is the benchmark.",
      "Add a corrected test file with `holdout admin layers add --tests FILE`, and retire the wrong test with `holdout admin layers retire base --tests ID`.",
    );
  }
  requireSoundSheet(project, written);
  const corrected = {
    ...frozen,
    ...Object.fromEntries(AMENDABLE.map((key) => [key, written.benchmark[key]])),
  };
  const [other] = differences(corrected, written.benchmark);
  if (!other) return corrected;
  throw new Refusal(
    "terms_changed",
    `${project.sheetFile}: benchmark.${other.field} was edited, and cannot be amended.`,
    `Put it back. An amendment may change ${AMENDABLE.join(", ")}, and their files.`,
  );
}

/** The names of the settings and files that differ from the present revision's. */
function whatChanged(project: Project, corrected: BenchmarkTerms, files: Terms["files"]): string[] {
  const prefix = relative(project.frozenDir, dirname(project.graderDir));
  const before = Object.entries(project.terms.files)
    .map(([path, digest]) => [relative(join("/", prefix), join("/", path)), digest] as const)
    .filter(([path]) => /^(grader\/|harness\/|reference\.zip$)/.test(path));
  const changed = [
    ...differences(project.sheet.benchmark, corrected, ["benchmark"]),
    ...differences(Object.fromEntries(before), files),
  ].map(({ field }) => field);
  if (changed.length > 0) return changed;
  throw new Refusal(
    "wrong_state",
    "The grader, the harness and the reference are as they were frozen, so there is nothing to amend.",
    "Correct their files, or their settings in holdout.yaml, and run this again.",
  );
}

/** Gives the warnings. */
async function tryDraft(draft: Project, snapshot: Snapshot, env: NodeJS.ProcessEnv): Promise<string[]> {
  const { benchmark: terms, limits } = draft.sheet;
  const checker = createTestChecker({
    terms,
    examples: draft.examples,
    outputMb: limits.output_mb,
    isTable: isTable(terms.tests),
  });
  for await (const tests of andPrivate(draft, snapshot.tests())) {
    for (const test of tests) {
      const why = whyInvalid(test, terms);
      if (why)
        throw new Refusal(
          "invalid",
          `Test ${testName(test)} could not be used: ${why}.`,
          "Choose another grader, or retire the test.",
        );
      checker.add({ ...test, id: testName(test) });
    }
  }
  const warnings = [...termsWarnings(terms), ...checker.warnings()];
  try {
    await tryPrograms({ project: draft, snapshot, env, onWarning: (warning) => void warnings.push(warning) });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const hint = error.hint.replace("`holdout init`", "`holdout admin terms amend`");
    throw new Refusal(error.code, `${error.message}\nNothing was amended.`, hint);
  }
  return [...warnings, ...(await quickProbe(terms, snapshot))];
}
