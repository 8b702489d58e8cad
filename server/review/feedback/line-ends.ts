/** A shell reports a script with Windows line ends as "not found", so the log alone cannot name that fault. */
import { normalize, relative } from "node:path";
import { readInside } from "../../deliverable/files.js";
import { APP_DIR } from "../../measure/batch/batch.js";

const MAX_COMMANDS = 20;
const HEAD_BYTES = 4096;

/** A command that starts a file by its path, or that hands a file to a shell. */
const SCRIPT = /^(?:exec +)?(?:((?:\S*\/)?(?:ba|da|z)?sh|source|\.) +(?:-\w+ +)*(\S+)|(\S*\/\S+))/;

/** The script in `dir` that this command line starts, if Windows line ends keep it from running. */
export async function scriptWithWindowsLineEnds(
  dir: string,
  commandLine: string,
): Promise<string | undefined> {
  if (/dos2unix|\\r/.test(commandLine)) return undefined; // it mends them itself
  for (const command of commandLine.replace(/["']/g, "").split(/[;&|\n]+/, MAX_COMMANDS)) {
    const [, shell, argument, program] = SCRIPT.exec(command.trim().slice(0, 1000)) ?? [];
    const written = argument ?? program;
    if (!written) continue;
    const path = written.startsWith("/") ? relative(APP_DIR, written) : normalize(written);
    const head = await readInside(dir, path, { length: HEAD_BYTES }).then(
      ({ bytes }) => bytes.toString(),
      () => "",
    );
    if (shell ? head.includes("\r\n") : /^#![^\n]*\r\n/.test(head)) return path;
  }
  return undefined;
}
