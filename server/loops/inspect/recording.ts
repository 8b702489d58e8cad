/** A run apart from any journal: all that a replay needs. As gzipped JSON it is the run's archive. */
import { readFileSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { z } from "zod";
import { MB } from "../../support/bytes.js";
import { digestOf, sha256 } from "../../support/digest.js";
import { parseInput } from "../../support/parse.js";
import { codeOf, isSystemError, Refusal } from "../../support/refusal.js";
import { unreadable } from "../../support/text.js";
import type { Journal } from "../journal.js";
import { parseRunId, Run, RunId, Step, Stop } from "../records.js";

const FORMAT = "holdout-run/1";
const MAX_MB = 256;

export const ARCHIVE_SUFFIX = ".holdout-run.json.gz";

const Recording = z.object({
  format: z.literal(FORMAT, `is not ${FORMAT}. A newer Holdout may read it.`),
  run: Run.extend({ id: RunId }),
  steps: z.array(Step),
  stops: z.array(Stop),
  library: z.string(),
  task: z.string(),
  transcripts: z.record(z.string(), z.string()),
});
export type Recording = z.infer<typeof Recording>;

export function recordingOf(journal: Journal, id: string, { withTranscripts = false } = {}): Recording {
  const run = journal.get(id);
  if (run.status === "running") {
    throw new Refusal(
      "wrong_state",
      `Run ${id} has not ended.`,
      "Wait for it, or resume it if it was interrupted.",
    );
  }
  const steps = journal.steps(id);
  const transcribed = withTranscripts ? steps.filter((step) => step.attempts > 0) : [];
  return {
    format: FORMAT,
    run,
    steps,
    stops: journal.stops(id),
    library: journal.snapshot(run.library_sha256),
    task: journal.snapshot(run.task_sha256),
    transcripts: Object.fromEntries(transcribed.map(({ key }) => [key, journal.transcript(id, key)])),
  };
}

export const archiveOf = (recording: Recording): Buffer => gzipSync(JSON.stringify(recording));

export function readArchive(path: string): Recording {
  const hint = "Give a file that `holdout run export` wrote.";
  let value: unknown;
  try {
    value = JSON.parse(gunzipSync(readFileSync(path), { maxOutputLength: MAX_MB * MB }).toString());
  } catch (error) {
    if (codeOf(error) === "ERR_BUFFER_TOO_LARGE")
      throw new Refusal(
        "too_large",
        `${path} holds over ${MAX_MB} MB.`,
        "Export it again with --no-transcripts.",
      );
    if (isSystemError(error)) throw unreadable(path, error);
    throw new Refusal("bad_input", `${path} is not a run's archive, or is damaged.`, hint);
  }
  const recording = parseInput(Recording, value, { locate: () => path, hint });
  const { library, task, run } = recording;
  if (sha256(library) === run.library_sha256 && sha256(task) === run.task_sha256) return recording;
  throw new Refusal("bad_input", `The snapshots in ${path} are not the ones that its run names.`, hint);
}

/** An imported run can be read and replayed. It is never resumed or branched, so nothing in it is ever performed. */
export function importRecording(journal: Journal, recording: Recording, id = recording.run.id): Run {
  const run: Run = { ...recording.run, id: parseRunId(id), origin: "imported", subject: null };
  return journal.durably(() => {
    const present = journal.find(id);
    if (present?.started_at === run.started_at && digestOf(journal.steps(id)) === digestOf(recording.steps))
      return present;
    if (present)
      throw new Refusal(
        "already_exists",
        `There is another run ${id} here.`,
        "Give this one an id with --as ID.",
      );

    journal.saveSnapshot(recording.library);
    journal.saveSnapshot(recording.task);
    journal.saveRun(run);
    for (const step of recording.steps) journal.saveStep(id, step);
    for (const stop of recording.stops) journal.saveStop({ ...stop, run: id });
    for (const [step, lines] of Object.entries(recording.transcripts)) journal.addTranscript(id, step, lines);
    return run;
  });
}
