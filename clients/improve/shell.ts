import { createWriteStream } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { finished } from "node:stream/promises";
import { type ProcessOptions, type ProcessResult, startProcess } from "../../server/support/process.js";

const KEPT_BYTES = 8 * 2 ** 20;
const MOST_LOG_BYTES = 64 * 2 ** 20;

/** If Holdout is killed, a watcher ends the line's whole process group, so no agent goes on spending. */
const WATCHED = `( (while kill -0 $PPID; do sleep 1; done; kill -9 0) >/dev/null 2>&1 & ); exec sh -c "$1"`;

/** Runs one of the owner's `sh` lines, adding its output to `logFile`. */
export async function runLine(
  line: string,
  logFile: string,
  options: ProcessOptions,
): Promise<ProcessResult> {
  await mkdir(dirname(logFile), { recursive: true });
  const { child, result } = startProcess(["sh", "-c", WATCHED, "sh", line], {
    ...options,
    keepBytes: KEPT_BYTES,
  });
  const log = createWriteStream(logFile, { flags: "a" });
  let room = MOST_LOG_BYTES;
  log.write(`$ ${line}\n`);
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk: Buffer) => {
      room -= chunk.length;
      if (room >= 0) log.write(chunk);
    });
  }
  const [ended] = await Promise.all([result.finally(() => log.end()), finished(log)]);
  return ended;
}

export const lastLine = (output: string): string => output.trim().split("\n").at(-1)?.trim() ?? "";

export function howItFailed({ exitCode, timedOut }: ProcessResult): string | undefined {
  if (timedOut) return "ran out of time";
  if (exitCode === null) return "was killed";
  return exitCode === 0 ? undefined : `exited with ${exitCode}`;
}
