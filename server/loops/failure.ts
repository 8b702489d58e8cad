import { z } from "zod";
import { messageOf, Refusal } from "../support/refusal.js";

/** Every way in which a run fails, and whether something that a role read could have brought it about. */
const MAY_BE_DERAILED = {
  cost_cap: true,
  turn_cap: true,
  no_output: true,
  request_rejected: true,
  setup_rejected: false,
  claude_unavailable: false,
  crashed: false,
  outage: false,
  deadline: false,
  refused: false,
  script_error: false,
  journal_mismatch: false,
  fault: false,
} as const;

export type FailureKind = keyof typeof MAY_BE_DERAILED;

export const Failure = z.object({
  kind: z.enum(Object.keys(MAY_BE_DERAILED) as FailureKind[]),
  derailed: z.boolean().describe("Whether something that a role read could have caused it."),
  message: z.string().describe("For the owner only: it may quote whatever a role saw."),
  step: z.string().optional(),
  role: z.string().optional(),
});
export type Failure = z.infer<typeof Failure>;

/** Ends a run with a failure of a chosen kind. No script can catch it. */
export class RunError extends Error {
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

export const outOfTime = (role: string): RunError =>
  new RunError("deadline", `The run's time ran out during ${role}.`);

export const failure = (kind: FailureKind, message: string): Failure => ({
  kind,
  derailed: MAY_BE_DERAILED[kind],
  message,
});

export function failureOf(error: unknown): Failure {
  if (error instanceof RunError) return failure(error.kind, error.message);
  if (error instanceof Refusal) return failure("refused", `${error.message} ${error.hint}`);
  return failure("fault", messageOf(error));
}
