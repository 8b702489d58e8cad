/** What to do once a Claude Code process has ended. That takes its exit code, its `subtype` and its error together. */
import { type ProcessResult, wasNotStarted } from "../../../support/process.js";
import { truncate } from "../../../support/text.js";
import { type FailureKind, RunError } from "../../failure.js";
import { CLAUDE_PROBLEMS } from "./status.js";
import type { Stream, StreamEvent } from "./stream.js";

export type NextAction =
  | { next: "accept"; output: unknown }
  /** `restart`: the session is of no use. `resume`: at once. `wait`: the API is down or busy. */
  | { next: "restart" | "resume" | "wait"; cause: string }
  /** Its share of the cost cap is spent. It goes on if other roles have left some. */
  | { next: "top_up" }
  | { next: "fail"; error: RunError };

/** These match only at the start, because an API error may go on to quote what a role sent. */
const SIGNED_OUT = /^(not logged in|invalid api key|credit balance is too low|failed to authenticate)/i;
const ACCOUNT_REFUSED =
  /^(API Error: 400 )?(you have reached your specified (\w+ )?API usage limits|(this|your) organization has been disabled|your \w+ belongs to a disabled organization)/i;
const LOGIN_ERRORS = ["authentication_failed", "cloud_credential_error", "billing_error"];

export const notInstalled = (detail: string): RunError =>
  new RunError(
    "claude_unavailable",
    `Claude Code could not be started: ${detail}. Install it on PATH, or name its command in a project's sheet.`,
  );

const fail = (kind: FailureKind, message: string): NextAction => ({
  next: "fail",
  error: new RunError(kind, message),
});

const refused = (cause: string): NextAction =>
  fail(
    "claude_unavailable",
    `Claude Code is not signed in, or its account is refused (${cause}). Run \`claude auth login\` as the user that runs Holdout, or set ANTHROPIC_API_KEY.`,
  );

export function nextActionOf(role: string, stream: Stream, { exitCode, stderr }: ProcessResult): NextAction {
  const { result } = stream;
  const said = result?.result ?? result?.errors?.join(" ") ?? stderr.slice(-1000);
  const cause = truncate(said.trim(), 1000) || `it ended with ${exitCode ?? "a signal"}`;

  if (!stream.began && wasNotStarted(exitCode)) return { next: "fail", error: notInstalled(cause) };
  if (!stream.began && SIGNED_OUT.test(cause)) return refused(cause);
  if (!stream.began && cause.startsWith("error: unknown option")) {
    const { problem, fix } = CLAUDE_PROBLEMS.outdated;
    return fail("claude_unavailable", `Claude Code may be ${problem} (${cause}). ${fix}.`);
  }
  if (stream.lacksTools) return { next: "restart", cause: "it could not reach the role's tools" };
  if (!stream.began) return { next: "restart", cause };
  if (!result || result.subtype === "error_during_execution") return { next: "resume", cause };

  if (result.subtype === "error_max_budget_usd") return { next: "top_up" };
  if (result.subtype === "error_max_turns") return fail("turn_cap", `${role} used all its turns.`);
  if (result.subtype === "error_max_structured_output_retries")
    return fail("no_output", `${role} gave no answer that fits its schema.`);
  if (!result.is_error) {
    if (result.structured_output === undefined)
      return fail("no_output", `${role} gave no structured output.`);
    return exitCode === 0 ? { next: "accept", output: result.structured_output } : { next: "resume", cause };
  }

  return afterApiError(role, stream, result, cause);
}

function afterApiError(role: string, stream: Stream, result: StreamEvent, cause: string): NextAction {
  const status = result.api_error_status;
  if (
    [401, 402, 403].includes(status) ||
    SIGNED_OUT.test(cause) ||
    LOGIN_ERRORS.includes(stream.errorKind ?? "")
  ) {
    // A login that worked for earlier turns may only have expired, and a new process reads it afresh.
    return stream.usage().turns > 0 ? { next: "resume", cause } : refused(cause);
  }
  if (ACCOUNT_REFUSED.test(cause))
    return fail("setup_rejected", `The API refuses the owner's account: ${cause}`);
  if (status === 404) return fail("claude_unavailable", `The model of ${role} is not available: ${cause}`);

  // No status means a failed connection, unless the model refused or ran past its output limit.
  const answered = result.stop_reason === "refusal" || /output token maximum/.test(cause);
  const unreached = status === 0 && result.terminal_reason === "api_error" && !answered;
  if (unreached || status >= 500 || [408, 409, 429].includes(status)) return { next: "wait", cause };
  return fail("request_rejected", `The API rejected what ${role} sent: ${cause}`);
}
