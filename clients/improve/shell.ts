import { createWriteStream } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { type Launch, launch, startCommand } from "../../server/loops/index.js";
import { MB } from "../../server/support/bytes.js";
import { withoutGitLocation } from "../../server/support/git.js";
import type { ProcessOptions, ProcessResult } from "../../server/support/process.js";
import { artifactsDir, type ImproveJob, inSandbox, scratchDirOf } from "./job.js";
import { redirectPython } from "./linked-packages.js";

const MAX_LOG_BYTES = 64 * MB;

/** In the sandbox, the lines of one attempt share a home, and no later attempt finds what they left in it. */
export const COMMANDS_SCRATCH = "commands";

async function commandFor(job: ImproveJob, line: string): Promise<Launch> {
  const workplace = job.confinesCommands ? await inSandbox(job, scratchDirOf(job, COMMANDS_SCRATCH)) : {};
  if (workplace.wrap) return launch(["sh", "-c", line], job.env, workplace);
  const redirected = await redirectPython(job, line);
  const env = { ...withoutGitLocation(job.env), ...redirected.env };
  return { argv: ["sh", "-c", redirected.line], options: { cwd: job.tree.dir, env } };
}

interface LineOptions extends Pick<ProcessOptions, "input" | "signal" | "timeoutMs"> {
  attempt: number;
  /** The file among the attempt's artifacts that the output is added to. */
  logFile: string;
}

/** Runs one of the owner's `sh` lines in the work tree. */
export async function runLine(
  job: ImproveJob,
  line: string,
  { attempt, logFile, ...rest }: LineOptions,
): Promise<ProcessResult> {
  await mkdir(artifactsDir(job, attempt), { recursive: true });
  const launched = await commandFor(job, line);
  const env = { ...launched.options.env, HOLDOUT_ATTEMPT: String(attempt) };
  const { child, result } = startCommand(launched, { ...rest, env });
  const log = createWriteStream(join(artifactsDir(job, attempt), logFile), { flags: "a" });
  let room = MAX_LOG_BYTES;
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

export function howItFailed({ exitCode, timedOut }: ProcessResult): string | undefined {
  if (timedOut) return "ran out of time";
  if (exitCode === null) return "was killed";
  return exitCode === 0 ? undefined : `exited with ${exitCode}`;
}
