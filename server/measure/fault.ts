import { Refusal } from "../support/refusal.js";
import { type Installed, type InstallFailure } from "./types.js";

/** The grader, or a runner, cannot do its part. Its log may quote tests, so it stays out of the message. */
export class MeasuringFault extends Error {
  /** Whether the deliverable could have brought this about. */
  readonly derailed: boolean;
  readonly #log: string;

  constructor(message: string, log: string, derailed: boolean) {
    super(message);
    this.#log = log;
    this.derailed = derailed;
  }

  /** For the owner alone. */
  get log(): string {
    return this.#log;
  }

  /** The message with the log, also for the owner alone. */
  get report(): string {
    return `${this.message}\n${this.#log}`.trim();
  }
}

export const isDerailed = (error: unknown): error is MeasuringFault =>
  error instanceof MeasuringFault && error.derailed;

/** For the owner's commands, which end with the fault. Any other error is given back as it is. */
export const faultAsRefusal = (error: unknown, hint: string): unknown =>
  error instanceof MeasuringFault ? new Refusal("invalid", error.report, hint) : error;

/** For a program of the owner's, whose log may be shown. `problem` opens the message. */
export function requireInstalled(
  installed: Installed | InstallFailure,
  problem: string,
  hint: string,
): Installed {
  if (installed.ok) return installed;
  throw new Refusal("invalid", `${problem} ${installed.reason}\n${installed.log}`.trim(), hint);
}
