/**
 * Which commit is the benchmark. The database says, and the branch must agree: that is how a rewind
 * or a foreign commit is noticed.
 *
 * A change writes its objects, records the new head here, and only then moves the branch. A crash
 * before the record leaves objects that nothing names. A crash after it leaves the branch at
 * `moving_from`, which `settle` moves on.
 */
import { readBranch, writeBranch } from "../../benchmark-store/branch.js";
import type { Audit, NewEvent } from "../audit/audit.js";
import { type Clock, isoTime } from "../support/clock.js";
import { type Db, transactional } from "../support/database.js";
import { Refusal } from "../support/refusal.js";
import type { Project } from "../task/project.js";

interface HeadRow {
  head: string;
  moving_from: string | null;
  blocked_reason: string | null;
  verified_at: string | null;
}

/** What was last recorded, with no check against the branch. */
export const headRow = (db: Db): HeadRow => db.prepare("SELECT * FROM benchmark").get() as HeadRow;

const benchmarkChanged = (reason: string): Refusal =>
  new Refusal(
    "benchmark_changed",
    `The benchmark is not as it was recorded: ${reason}.`,
    "Nothing is accepted, published or charged until the owner runs `holdout admin unblock`.",
  );

export function createHead({ project, audit, clock }: { project: Project; audit: Audit; clock: Clock }) {
  const { db, benchmarkDir } = project;
  const select = db.prepare<[], HeadRow>("SELECT * FROM benchmark");
  const row = (): HeadRow => select.get() as HeadRow;

  /** Blocks the service, and gives the refusal to throw. */
  const block = transactional(db, (reason: string): Refusal => {
    if (row().blocked_reason === null) audit.append({ type: "benchmark.blocked", details: { reason } });
    db.prepare("UPDATE benchmark SET blocked_reason = ?").run(reason);
    return benchmarkChanged(reason);
  });

  function branchFault({ head, moving_from }: HeadRow): string | null {
    const branch = readBranch(benchmarkDir);
    if (branch === head || branch === moving_from) return null;
    return `branch main ${branch ? `is at ${branch}` : "is missing or damaged"}, and should be at ${head}`;
  }

  function blocked(): string | null {
    const recorded = row();
    if (recorded.blocked_reason !== null) return recorded.blocked_reason;
    const fault = branchFault(recorded);
    if (fault) block(fault);
    return fault;
  }

  function check(): string {
    const reason = blocked();
    if (reason) throw benchmarkChanged(reason);
    return row().head;
  }

  /** Finishes a move of the branch, and gives the head. */
  async function settle(): Promise<string> {
    const recorded = row();
    const fault = branchFault(recorded);
    if (fault) throw block(fault);
    if (recorded.moving_from) {
      await writeBranch(benchmarkDir, recorded.head);
      db.prepare("UPDATE benchmark SET moving_from = NULL").run();
    }
    return recorded.head;
  }

  const record = transactional(db, (commit: string, event: NewEvent): void => {
    db.prepare("UPDATE benchmark SET moving_from = head, head = ?").run(commit);
    audit.append({ ...event, details: { ...event.details, commit } });
  });

  const recordVerified = transactional(db, (): void => {
    const { head, blocked_reason } = row();
    if (blocked_reason)
      audit.append({ type: "benchmark.unblocked", details: { commit: head, was: blocked_reason } });
    db.prepare("UPDATE benchmark SET blocked_reason = NULL, verified_at = ?").run(isoTime(clock()));
  });

  return { row, block, blocked, check, settle, record, recordVerified };
}
