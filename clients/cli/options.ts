import { InvalidArgumentError } from "commander";
import type { Fields } from "../../server/loops/index.js";
import { jsonIn } from "../../server/support/json.js";

/** Parses a flag's value as a number from `least` to `most`. */
export const numberBetween =
  (least: number, most = Number.MAX_SAFE_INTEGER) =>
  (text: string): number => {
    const value = Number(text);
    if (text.trim() && value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(
      least === -Number.MAX_VALUE ? "Give a number." : `Give a number ${range}.`,
    );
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

export function splitAssignment(text: string): [name: string, value: string] {
  const at = text.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  return [text.slice(0, at), text.slice(at + 1)];
}

/** Collects `NAME=VALUE` flags. A value is JSON if it reads as JSON, and otherwise text. */
export function assignments(text: string, earlier: Fields = {}): Fields {
  const [name, value] = splitAssignment(text);
  const json = jsonIn(value);
  return { ...earlier, [name]: json === undefined ? value : json };
}
