import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const say = (text) => console.error(`holdout: ${text}`);

export function stop(problem, nextStep) {
  console.error(`Error: ${problem}\nTry: ${nextStep}`);
  process.exit(1);
}

/** Whether the command worked. Its output goes to stderr, which leaves stdout to the job's results. */
export const run = ([program, ...args]) =>
  spawnSync(program, args, { cwd: ROOT, stdio: ["inherit", 2, 2] }).status === 0;

export function runOrStop(argv) {
  if (!run(argv))
    stop(`\`${argv.join(" ")}\` failed.`, "Put right what it reports above, then run this again.");
}
