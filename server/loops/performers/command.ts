/** Performs a role by running the command that its file names. */
import { isSystemError, messageOf } from "../../support/refusal.js";
import { outOfTime, RunError } from "../failure.js";
import { launch, startCommand } from "./launch.js";
import type { Assignment } from "./performer.js";
import { programDigests } from "./program.js";

export async function performWithCommand(
  assignment: Assignment,
  env: NodeJS.ProcessEnv,
  projectDir: string,
): Promise<unknown> {
  const { role, input, workplace, signal, allowance, step, record } = assignment;
  const request = JSON.stringify({ role: role.name, instructions: role.instructions, input });
  const launched = launch(role.command ?? [], env, workplace);
  const timeoutMs = allowance.leftMs();
  const before = await programDigests(projectDir, role);
  const { result } = startCommand(launched, { input: request, signal, timeoutMs });
  const { exitCode, timedOut, stdout, stderr } = await result.catch((error: unknown) => {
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
