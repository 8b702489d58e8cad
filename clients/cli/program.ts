import { Command } from "commander";
import { packagePath, VERSION } from "../../server/support/package.js";
import { COMMAND_GROUPS, type Define } from "./commands.js";

const INTRODUCTION = `Judges AI agents' work on hidden tests. From a commit to a verdict:

  holdout init my-task --repo ../project --fix HEAD
  holdout serve my-task
  holdout submit ./checkout --wait`;

/** Only the commands that `wanted` picks are loaded, so that a quick command starts quickly. */
export async function createProgram(wanted: (name: string) => boolean): Promise<Command> {
  const program = new Command("holdout")
    .description(INTRODUCTION)
    .version(VERSION)
    .addHelpText(
      "afterAll",
      `\nThe manual starts at ${packagePath("README.md")}. Its pages are in ${packagePath("docs")}.`,
    )
    .enablePositionalOptions()
    .showHelpAfterError("Try: add --help to see the usage.")
    .exitOverride();

  for (const [group, commands] of Object.entries(COMMAND_GROUPS)) {
    for (const [name, summary] of Object.entries(commands)) {
      const command = program.command(name).description(summary).helpGroup(group);
      if (wanted(name)) ((await import(`./commands/${name}.js`)) as { define: Define }).define(command);
    }
  }
  return program;
}
