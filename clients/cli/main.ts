#!/usr/bin/env node
import { CommanderError } from "commander";
import { codeOf, EXIT, messageOf, Refusal } from "../../server/support/refusal.js";
import { progress } from "./output.js";
import { createProgram } from "./program.js";

const [first, second] = process.argv.slice(2);

process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
  process.exit(); // the reader, such as `head`, has had enough
});

try {
  const program = await createProgram((name) => name === (first === "help" ? second : first));
  await program.parseAsync();
} catch (error) {
  process.exitCode = explain(error);
}

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.refused;
  if (error instanceof Refusal) {
    progress(`Error: ${error.message}\nTry: ${error.hint}`);
    return error.exitCode;
  }
  if (error instanceof Error && error.name === "AbortError") {
    progress("Interrupted.");
    return EXIT.failed;
  }
  const detail = process.env.HOLDOUT_DEBUG && error instanceof Error ? error.stack : messageOf(error);
  progress(`Error: ${detail}\nTry: run it again with HOLDOUT_DEBUG=1 to see where it failed.`);
  return EXIT.failed;
}
