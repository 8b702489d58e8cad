/** Failed runs, kept under a name until they are fixed and as a guard afterwards, and counted by kind and day. */
import { z } from "zod";
import { DAY_MS, isoTime } from "../../support/clock.js";
import { parseInput } from "../../support/parse.js";
import { Refusal } from "../../support/refusal.js";
import type { Journal } from "../journal.js";
import { libraryDirOf, readLibrary } from "../library.js";
import { RunId } from "../records.js";
import { recordingOf } from "./recording.js";
import { replay } from "./replay.js";

export interface Case {
  name: string;
  run: string;
  /** The failure's own kind, unless the owner knew better. */
  kind: string;
  note: string;
  /** A branch of the run that got past the failure. */
  fixed_by: string | null;
  created_at: string;
}

const NewCase = z.object({
  name: RunId,
  run: z.string(),
  kind: RunId.optional(),
  note: z.string().default(""),
});

export function addCase(journal: Journal, wanted: z.input<typeof NewCase>, now: number): Case {
  const { name, run, kind, note } = parseInput(NewCase, wanted);
  const { failure } = journal.get(run);
  if (!failure) {
    throw new Refusal(
      "wrong_state",
      `Run ${run} did not fail.`,
      "Find one with `holdout run list --status failed`.",
    );
  }
  const kept: Case = {
    name,
    run,
    kind: kind ?? failure.kind,
    note,
    fixed_by: null,
    created_at: isoTime(now),
  };
  const insert = "INSERT OR IGNORE INTO cases VALUES (@name, @run, @kind, @note, @fixed_by, @created_at)";
  if (journal.db.prepare(insert).run(kept).changes > 0) return kept;
  throw new Refusal("already_exists", `There is a case named ${name} already.`, "Choose another name.");
}

export const listCases = (journal: Journal): Case[] =>
  journal.db.prepare<[], Case>("SELECT * FROM cases ORDER BY name").all();

export function caseNamed(journal: Journal, name: string): Case {
  const found = listCases(journal).find((each) => each.name === name);
  if (!found)
    throw new Refusal("not_found", `There is no case ${name}.`, "See them with `holdout run case list`.");
  return found;
}

export const removeCase = (journal: Journal, { name }: Case): void =>
  void journal.db.prepare("DELETE FROM cases WHERE name = ?").run(name);

export const markFixed = (journal: Journal, { name }: Case, branch: string): void =>
  void journal.db.prepare("UPDATE cases SET fixed_by = ? WHERE name = ?").run(branch, name);

export interface CaseResult {
  name: string;
  kind: string;
  /** `changed`: the files have moved on, so only a live branch can tell. */
  result: "fixed" | "failing" | "changed";
  detail: string;
}

/** Replays a case against the present files, at no cost: its fix if it has one, else its failure. */
export async function replayCase(journal: Journal, dir: string, kept: Case): Promise<CaseResult> {
  const { name, kind } = kept;
  const recording = recordingOf(journal, kept.fixed_by ?? kept.run);
  const { divergence } = await replay(recording, { library: readLibrary(libraryDirOf(dir)), dir });
  if (divergence) return { name, kind, result: "changed", detail: divergence.detail };
  const { failure, id } = recording.run;
  return {
    name,
    kind,
    result: failure ? "failing" : "fixed",
    detail: failure?.message ?? `Run ${id} replays.`,
  };
}

export const FailureCount = z.object({ day: z.string(), kind: z.string(), count: z.int() });
export type FailureCount = z.infer<typeof FailureCount>;

/** Live runs that failed in the last `days` days, newest day first. A case's kind overrides the failure's. */
export const failuresByDay = (
  journal: Journal,
  { days, loop }: { days: number; loop?: string },
  now: number,
): FailureCount[] =>
  journal.db
    .prepare<object, FailureCount>(`
      SELECT substr(summary ->> 'ended_at', 1, 10) AS day,
        coalesce((SELECT kind FROM cases WHERE run = runs.id), summary ->> '$.failure.kind') AS kind,
        count(*) AS count
      FROM runs
      WHERE status = 'failed' AND origin = 'live' AND (@loop IS NULL OR loop = @loop) AND day > @before
      GROUP BY 1, 2 ORDER BY 1 DESC, 3 DESC, 2`)
    .all({ loop: loop ?? null, before: isoTime(now - days * DAY_MS).slice(0, 10) });
