/** What the queue needs of a review. */
export interface Reviewer {
  /**
   * Resolves once the submission is finished, or parked for the owner. It throws only when `signal`
   * aborts or the benchmark is blocked; called again, it goes on from its journal.
   */
  review(submission: { submission_id: string }, signal: AbortSignal): Promise<void>;
}
