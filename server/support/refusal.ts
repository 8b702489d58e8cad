/** Every expected "no", with its HTTP status. */
const HTTP_STATUS = {
  bad_input: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  already_exists: 409,
  already_uploaded: 409,
  attempts_spent: 409,
  budget_spent: 409,
  busy: 409,
  closed: 409,
  digest_mismatch: 409,
  task_closed: 409,
  task_locked: 409,
  terms_changed: 409,
  upload_in_progress: 409,
  wrong_state: 409,
  upload_expired: 410,
  too_large: 413,
  invalid: 422,
  dry_runs_spent: 429,
  rate_limited: 429,
  internal_error: 500,
  benchmark_changed: 503,
  sandbox_unavailable: 503,
  task_unavailable: 503,
  unreachable: 503,
  disk_full: 507,
} as const;

export type RefusalCode = keyof typeof HTTP_STATUS;

export const EXIT = { done: 0, no: 1, refused: 2, diverged: 3, failed: 4 } as const;

/** An expected "no". Workers read it, so on their paths it never quotes the benchmark. */
export class Refusal extends Error {
  readonly code: RefusalCode;
  /** What to do next. */
  readonly hint: string;
  /** Further fields of the reply, such as `retry_after_seconds`. */
  readonly details: Record<string, unknown>;

  constructor(code: RefusalCode, message: string, hint: string, details: Record<string, unknown> = {}) {
    super(message);
    this.code = code;
    this.hint = hint;
    this.details = details;
  }

  get httpStatus(): number {
    return HTTP_STATUS[this.code];
  }

  get exitCode(): number {
    return ["internal_error", "unreachable", "disk_full"].includes(this.code) ? EXIT.failed : EXIT.refused;
  }

  toJSON(): { code: RefusalCode; message: string; hint: string } {
    return { code: this.code, message: this.message, hint: this.hint, ...this.details };
  }
}

export const isRefusal = (error: unknown, ...codes: RefusalCode[]): error is Refusal =>
  error instanceof Refusal && codes.includes(error.code);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The system's name for a failure, such as ENOENT. */
export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | null)?.code;

/** A failure of a file or a socket, as opposed to an error in the data that was read. */
export const isSystemError = (error: unknown): boolean => Object.hasOwn(Object(error), "syscall");

export function tooSoon(message: string, waitMs: number): Refusal {
  const seconds = Math.max(1, Math.ceil(waitMs / 1000));
  return new Refusal("rate_limited", message, `Try again in ${seconds} s.`, { retry_after_seconds: seconds });
}
