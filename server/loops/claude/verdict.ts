/** What the end of one Claude Code process means. Neither its exit code nor its `subtype` says so alone. */
import type { ProcessResult } from "../../support/process.js";
import { truncate } from "../../support/text.js";
import { type FailureKind, RunError } from "../failure.js";
import type { Result, Stream } from "./stream.js";

export type Verdict =
  | { next: "accept"; output: unknown }
  /** `restart`: the session is of no use. `resume`: at once. `wait`: the API is down or busy. */
  | { next: "restart" | "resume" | "wait"; cause: string }
  | { next: "fail"; error: RunError };

const LIMITS: Record<string, [FailureKind, string]> = {
  error_max_turns: ["turn_cap", "used all its turns"],
  error_max_budget_usd: ["cost_cap", "reached the cost cap"],
  error_max_structured_output_retries: ["no_output", "gave no answer that fits its schema"],
};

const SIGN_IN = "Run `claude auth login` as the user that runs Holdout, or set ANTHROPIC_API_KEY.";
const NOT_EXECUTABLE = [126, 127];

export const notInstalled = (detail: string): RunError =>
  new RunError(
    "claude_unavailable",
    `Claude Code could not be started: ${detail}. Install it, or name its command in the sheet.`,
  );

const fail = (kind: FailureKind, message: string): Verdict => ({
  next: "fail",
  error: new RunError(kind, message),
});

export function verdictOf(role: string, stream: Stream, { exitCode, stderr }: ProcessResult): Verdict {
  const { result } = stream;
  const said = result?.result ?? result?.errors?.join(" ") ?? stderr.slice(-1000);
  const cause = truncate(said.trim(), 1000) || `it ended with ${exitCode ?? "a signal"}`;

  if (!stream.began && NOT_EXECUTABLE.includes(exitCode ?? 0))
    return { next: "fail", error: notInstalled(cause) };
  if (stream.lacksTools) return { next: "restart", cause: "it could not reach the role's tools" };
  if (!stream.began) return { next: "restart", cause };
  if (!result || result.subtype === "error_during_execution") return { next: "resume", cause };

  const limit = LIMITS[result.subtype];
  if (limit) return fail(limit[0], `${role} ${limit[1]}.`);
  if (!result.is_error) {
    if (result.structured_output === undefined)
      return fail("no_output", `${role} gave no structured output.`);
    return exitCode === 0 ? { next: "accept", output: result.structured_output } : { next: "resume", cause };
  }

  return verdictOfApiError(role, result, cause);
}

function verdictOfApiError(role: string, result: Result, cause: string): Verdict {
  const status = result.api_error_status ?? 0;
  if ([401, 402, 403].includes(status) || /not logged in|\/login|credit balance/i.test(cause)) {
    return fail(
      "claude_unavailable",
      `Claude Code is not signed in, or its account is refused (${cause}). ${SIGN_IN}`,
    );
  }
  if (status === 404) return fail("claude_unavailable", `The model of ${role} is not available: ${cause}`);

  // With no status the connection failed, unless the model did answer: with a refusal, or at too great a length.
  const answered = result.stop_reason === "refusal" || /output token maximum/.test(cause);
  const unreached = status === 0 && result.terminal_reason === "api_error" && !answered;
  if (unreached || status >= 500 || [408, 409, 429].includes(status)) return { next: "wait", cause };
  return fail("request_rejected", `The API rejected what ${role} sent: ${cause}`);
}
