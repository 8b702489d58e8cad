/** Performs a role by running the command that its file names. */
import { MB } from "../../support/bytes.js";
import { runProcess } from "../../support/process.js";
import { isSystemError, messageOf } from "../../support/refusal.js";
import { outOfTime, RunError } from "../failure.js";
import { launch } from "./launch.js";
import type { Assignment } from "./performer.js";
import { programDigests } from "./program.js";

const KEEP_BYTES = 8 * MB;

export async function performWithCommand(
  assignment: Assignment,
  env: NodeJS.ProcessEnv,
  projectDir: string,
): Promise<unknown> {
  const { role, input, workplace, signal, allowance, step, record } = assignment;
  const request = JSON.stringify({ role: role.name, instructions: role.instructions, input });
  const { argv, options } = launch(role.command ?? [], env, workplace);
  const limits = { signal, timeoutMs: allowance.leftMs(), keepBytes: KEEP_BYTES };
  const before = await programDigests(projectDir, role);
  const { exitCode, timedOut, stdout, stderr } = await runProcess(argv, {
    ...options,
    ...limits,
    input: request,
  }).catch((error: unknown) => {
    throw isSystemError(error)
      ? new RunError("crashed", `The command of ${role.name} could not be started: ${messageOf(error)}`)
      : error;
  });

  // A file that the command itself changes is its output or its log.
  const after = await programDigests(projectDir, role);
  const program = Object.fromEntries(
    Object.entries(before).filter(([path, digest]) => after[path] === digest),
  );
  record(
    { attempts: step().attempts + 1, program },
    `${JSON.stringify({ type: "command", exit_code: exitCode, stdout, stderr })}\n`,
  );
  if (timedOut) throw outOfTime(role.name);
  if (exitCode !== 0) {
    throw new RunError(
      "crashed",
      `The command of ${role.name} ended with ${exitCode}: ${stderr.slice(-1000).trim()}`,
    );
  }
  try {
    return JSON.parse(stdout);
  } catch (error) {
    throw new RunError("no_output", `The command of ${role.name} printed no JSON: ${messageOf(error)}`);
  }
}
