/** `run replay`, `export` and `import`. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeDurably } from "../../../../benchmark-store/durable-file.js";
import {
  ARCHIVE_SUFFIX,
  archiveOf,
  importRecording,
  libraryDirOf,
  openJournal,
  readArchive,
  readLibrary,
  recordingOf,
} from "../../../../server/loops/index.js";
import { type Replay, replay } from "../../../../server/loops/runtime.js";
import { EXIT, Refusal } from "../../../../server/support/refusal.js";
import { plural } from "../../../../server/support/text.js";
import { stateDirOf } from "../../../../server/task/layout.js";
import type { Define } from "../../commands.js";
import { withJournal } from "../../loops/project.js";
import { type JsonOption, progress, report, subcommand } from "../../output.js";

interface ReplayOptions extends JsonOption {
  ci?: boolean;
  allowSourceChange?: boolean;
}

interface ExportOptions extends JsonOption {
  withHiddenTests?: boolean;
  transcripts: boolean;
}

export const defineRecordings: Define = (run) => {
  subcommand(
    run,
    "replay <id-or-archive>",
    "Run the present script against a recorded run, with no model and no effects",
  )
    .option("--ci", "print the report as JSON")
    .option("--allow-source-change", "go on past changed files, to find the first call that differs")
    .action(replayRun);

  subcommand(run, "export <id> [file]", "Write a run as one archive that replays anywhere")
    .option(
      "--with-hidden-tests",
      "confirm that a validator's run, which holds hidden tests, is to be written",
    )
    .option("--no-transcripts", "leave out the transcripts, which a replay does not need")
    .action(exportRun);

  subcommand(run, "import <file>", "Add an archived run to this folder's journal")
    .option("--as <id>", "the id to give it, if its own is taken")
    .action(async (file: string, options: JsonOption & { as?: string }) => {
      const recording = readArchive(file);
      const { id, loop, status } = await withJournal(
        (journal) => importRecording(journal, recording, options.as),
        openJournal,
      );
      report(options, { id, loop, status }, () => `Imported ${id}. Replay it with: holdout run replay ${id}`);
    });
};

async function replayRun(wanted: string, { ci, json, allowSourceChange }: ReplayOptions): Promise<void> {
  const recording = await withJournal((journal) =>
    !journal.find(wanted) && existsSync(wanted) ? readArchive(wanted) : recordingOf(journal, wanted),
  );
  const result = await replay(recording, {
    library: readLibrary(libraryDirOf(".")),
    dir: ".",
    allowSourceChange,
  });
  if (result.source === "snapshot")
    progress(`This folder has no loop ${recording.run.loop}, so the run's own snapshot was replayed.`);
  report({ json: ci || json }, result, describeReplay);
  if (result.divergence) process.exitCode = EXIT.diverged;
}

function describeReplay({ run_id, calls_replayed, divergence }: Replay): string {
  if (!divergence) return `Run ${run_id} matches: ${plural(calls_replayed, "call")} replayed.`;
  const { kind, step, detail, expected, got } = divergence;
  const where = step ? ` at step ${step}` : "";
  return `Run ${run_id} diverges${where}: ${kind}. ${detail}\nexpected: ${JSON.stringify(expected)}\ngot:      ${JSON.stringify(got)}`;
}

async function exportRun(id: string, given: string | undefined, options: ExportOptions): Promise<void> {
  const recording = await withJournal((journal) =>
    recordingOf(journal, id, { withTranscripts: options.transcripts }),
  );
  const secret = recording.run.side === "validator";
  if (secret && !options.withHiddenTests) {
    const message = `Run ${id} is a validator's, so its archive would hold hidden tests.`;
    throw new Refusal(
      "forbidden",
      message,
      "Add --with-hidden-tests, and keep the file where no worker can read it.",
    );
  }
  const file = given ?? join(secret ? join(stateDirOf("."), "exports") : ".", id + ARCHIVE_SUFFIX);
  if (given && existsSync(given) && !given.endsWith(ARCHIVE_SUFFIX)) {
    throw new Refusal("already_exists", `${given} exists already.`, "Name another file.");
  }
  await writeDurably(file, archiveOf(recording), secret ? 0o600 : undefined);
  report(options, { id, file }, () => `Wrote ${file}.`);
}
