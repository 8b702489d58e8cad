import type { Command } from "commander";
import { gitIdentity } from "../../../../server/support/git-commit.js";
import { openResearch, type Research } from "../../../research/research.js";
import type { Saved } from "../../../research/transition.js";
import { type JsonOption, report, subcommand } from "../../output.js";

export interface StepOptions extends JsonOption {
  author?: string;
}

export const RUN_ARGUMENT = ["[run]", "the run's id or path (default: the one ready for this step)"] as const;

/** A subcommand that moves a run on. */
export const stepCommand = (parent: Command, name: string, summary: string): Command =>
  subcommand(parent, name, summary).option("--author <name>", "who is doing this (default: git's user.name)");

/** Takes one step in the current checkout, and prints where that leaves the run. */
export async function takeStep<Result extends Saved>(
  options: StepOptions,
  step: (research: Research, author: string) => Promise<Result>,
): Promise<Result> {
  const research = await openResearch(".");
  const saved = await step(research, options.author?.trim() || (await gitIdentity(research.checkout)).name);
  report(options, saved, () => `${saved.run_path} is ${saved.status}.\nNext: ${saved.next_protocol_action}`);
  return saved;
}
