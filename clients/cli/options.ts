import { InvalidArgumentError } from "commander";

/** Parses a flag's value as a number from `least` to `most`. */
export const numberBetween =
  (least: number, most = Number.MAX_SAFE_INTEGER) =>
  (text: string): number => {
    const value = Number(text);
    if (text.trim() && value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a number ${range}.`);
  };

/** Collects a flag that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Aborts at Ctrl-C, SIGTERM or a hang-up, so that a command can stop cleanly. A second Ctrl-C ends it. */
export function untilInterrupted(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => controller.abort());
  // Node undoes `nohup`, which is known by its having taken the terminal away.
  process.on("SIGHUP", () => process.stderr.isTTY && controller.abort());
  return controller.signal;
}
