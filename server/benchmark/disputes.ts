/** The record of tests that may be wrong. It quotes tests, so only the owner ever reads it. */
import { z } from "zod";
import { testName } from "../../benchmark-store/snapshot.js";
import { type LayerTest, type Test, valueBytes, valueText } from "../../benchmark-store/test.js";
import type { Audit } from "../audit/audit.js";
import { type Clock, isoTime } from "../support/clock.js";
import { type Db, transactional } from "../support/database.js";
import { sha256 } from "../support/digest.js";
import { type ListPage, type PageRequest, pageRows } from "../support/paging.js";
import { Refusal } from "../support/refusal.js";
import { truncate } from "../support/text.js";

export const Dispute = z.object({
  id: z.string(),
  status: z.enum(["open", "upheld", "dismissed"]),
  test: z.string().nullable().describe("Such as `base:7`. Null for a proposed test, which was not added."),
  raised_by: z.enum(["test-confirmer", "test-extender", "verdict-writer", "measurement"]),
  submission_id: z
    .string()
    .describe("The submission whose review raised it, or the run of `probe --strengthen`."),
  reason: z.string(),
  input: z.string().describe("Text as it is, and any other value as its JSON."),
  answers: z.array(z.object({ by: z.string(), answer: z.string() })).describe("The answers that disagree."),
  created_at: z.string(),
  decided_at: z.string().nullable(),
  decision_reason: z.string().nullable(),
});
export type Dispute = z.infer<typeof Dispute>;

type TestKey = Pick<LayerTest, "layer" | "id">;

export interface NewDispute extends Pick<Dispute, "raised_by" | "reason" | "answers"> {
  test: LayerTest;
  /** It was proposed in this review, and is not in the benchmark. */
  isProposed?: boolean;
}

export interface DisputeDecision {
  id: string;
  status: "upheld" | "dismissed";
  reason?: string;
}

type Row = Omit<Dispute, "test" | "answers"> & {
  seq: number;
  layer: string | null;
  test_id: string;
  answers: string;
};

type DisputeRecord = Dispute & { key: TestKey | null };

const MAX_VALUE_CHARACTERS = 32_768;

/** With its answer, so that a corrected reference gets a fresh hearing. */
const proposalSubject = ({ input, expected = "null" }: Test): string =>
  [input, expected].map((value) => sha256(valueBytes(value))).join(" ");

function fromRow(row: Row): DisputeRecord {
  const key = row.layer === null ? null : { layer: row.layer, id: row.test_id };
  return { ...row, key, test: key && testName(key), answers: JSON.parse(row.answers) };
}

export type Disputes = ReturnType<typeof createDisputes>;

export function createDisputes({ db, audit, clock }: { db: Db; audit: Audit; clock: Clock }) {
  const insert = db.prepare<object, { id: string }>(
    `INSERT INTO disputes (id, subject, layer, test_id, is_derived, raised_by, submission_id, reason, input, answers, created_at)
     VALUES (format('d%03d', (SELECT count(*) + 1 FROM disputes)), @subject, @layer, @test_id, @is_derived,
       @raised_by, @submission_id, @reason, @input, @answers, @created_at)
     ON CONFLICT DO NOTHING RETURNING id`,
  );
  const byId = db.prepare<[string], Row>("SELECT * FROM disputes WHERE id = ?");
  const statusOf = db
    .prepare<[string], Dispute["status"]>("SELECT status FROM disputes WHERE subject = ?")
    .pluck();
  const selectPage = db.prepare<object, Row>(
    "SELECT * FROM disputes WHERE seq > @cursor AND status = coalesce(@status, status) ORDER BY seq LIMIT @limit + 1",
  );
  const selectOpen = db.prepare<[], TestKey & { is_derived: number; raised_by: Dispute["raised_by"] }>(
    "SELECT layer, test_id AS id, is_derived, raised_by FROM disputes WHERE status = 'open' AND layer IS NOT NULL",
  );
  const setDecision = db.prepare(
    "UPDATE disputes SET status = ?, decision_reason = ?, decided_at = ? WHERE id = ? AND status = 'open'",
  );

  function get(id: string): DisputeRecord {
    const row = byId.get(id);
    if (row) return fromRow(row);
    throw new Refusal("not_found", `There is no dispute ${id}.`, "List them: holdout admin disputes list");
  }

  return {
    get,
    /** Passes over what has been disputed before, so repeating it changes nothing. */
    raise: transactional(db, (submission_id: string, disputes: NewDispute[]): void => {
      const cut = (text: string): string => truncate(text, MAX_VALUE_CHARACTERS);
      for (const { test, isProposed, raised_by, reason, answers } of disputes) {
        const added = insert.get({
          subject: isProposed ? proposalSubject(test) : testName(test),
          layer: isProposed ? null : test.layer,
          test_id: isProposed ? null : test.id,
          is_derived: Number(Boolean(test.derived_from?.length)),
          raised_by,
          submission_id,
          reason,
          input: cut(valueText(test.input)),
          answers: JSON.stringify(answers.map(({ by, answer }) => ({ by, answer: cut(answer) }))),
          created_at: isoTime(clock()),
        });
        if (added) audit.append({ type: "dispute.raised", subject: added.id, details: { raised_by } });
      }
    }),
    decide: transactional(db, (id: string, status: DisputeDecision["status"], reason?: string): void => {
      if (setDecision.run(status, reason ?? null, isoTime(clock()), id).changes)
        audit.append({ type: `dispute.${status}`, actor: "owner", subject: id });
    }),
    /** Oldest first. */
    list({ cursor = 0, limit, status }: PageRequest & { status?: Dispute["status"] }): ListPage<Dispute> {
      const page = pageRows(
        selectPage.all({ cursor, limit, status: status ?? null }),
        limit,
        ({ seq }) => seq,
      );
      return { ...page, items: page.items.map(fromRow) };
    },
    /** The benchmark's tests that have an open dispute. */
    open: () => selectOpen.all(),
    statusOfTest: (test: TestKey) => statusOf.get(testName(test)),
    statusOfProposal: (test: Test) => statusOf.get(proposalSubject(test)),
  };
}

/** The test is retired first, so a crash leaves the dispute open, and deciding it again finishes the job. */
export async function decideDispute(
  disputes: Disputes,
  retire: (request: { layer: string; reason: string; tests: string[] }) => Promise<unknown>,
  { id, status, reason }: DisputeDecision,
): Promise<Dispute> {
  const { key, status: before } = disputes.get(id);
  if (before !== "open" && before !== status) {
    const hint = "A decision stands. Use `holdout admin layers retire` or `layers add` to change the tests.";
    throw new Refusal("wrong_state", `Dispute ${id} was ${before} already.`, hint);
  }
  if (status === "upheld" && key)
    await retire({
      layer: key.layer,
      tests: [key.id],
      reason: `Dispute ${id} was upheld. ${reason ?? ""}`.trim(),
    });
  disputes.decide(id, status, reason);
  return disputes.get(id);
}
