import { stripVTControlCharacters } from "node:util";
import type { VNode } from "preact";
import { type Draft, isStop } from "../../../review/leaks/gate.js";
import type { ReviewReport } from "../../../review/report.js";
import type { Counts, SubmissionRecord } from "../../../submissions/schemas.js";
import { isFinal } from "../../../submissions/status.js";
import { shortDigest } from "../../../support/digest.js";
import { dollars, truncate } from "../../../support/text.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { activityOf } from "../figures/activity.js";
import { Resolved, showsPasses } from "../figures/result.js";
import { Log } from "../figures/text.js";
import { Timeline } from "../figures/timeline.js";
import {
  Badge,
  Card,
  type Cells,
  Facts,
  Fold,
  figure,
  Heading,
  Passed,
  Prose,
  pathTo,
  Table,
  timeOf,
} from "../parts.js";
import { CompareForm } from "./compare.js";
import { hasFiles } from "./files.js";
import { resultCards } from "./results.js";
import { submissionsOf } from "./standings.js";
import { StatusBadge } from "./submissions.js";

export async function submissionPage(
  app: App,
  { id = "", cursor, rejudged }: { id?: string; cursor?: number; rejudged?: string },
): Promise<Page> {
  const submission = app.submissions.get(id);
  const { worker, note, reason, cause, feedback, deliverable_sha256 } = submission;
  const review = app.reviewer.report(id);
  const sealedOutput = app.sealing.outputOf(id);
  const [headline, ...log] = (cause ?? reason ?? "").split("\n");
  // The results lead if they count. Otherwise the review does, since it says why they do not.
  const isTested = submission.status === "tested";
  const results = await resultCards(app, submission, { cursor, rejudged });

  const body = (
    <>
      <Heading title={id}>
        <StatusBadge submission={submission} />
        <span class="soft">
          {submission.dry_run && "a dry run "}by <a href={submissionsOf(worker)}>{worker}</a>,{" "}
          {timeOf(submission.created_at)}
        </span>
      </Heading>
      {headline && <p class="notice warn">{truncate(stripVTControlCharacters(headline), 1000)}</p>}
      {submission.voided && <p class="notice warn">You voided this result: {submission.void_reason}</p>}
      {review && (await activityOf(app, review.run.id))}
      {sealedOutput && (
        <Card title="Sealed output" aside={<span class="soft">withheld from the worker</span>}>
          <Log text={sealedOutput} fromEnd />
        </Card>
      )}
      {log.length > 0 && (
        <Card id="log" title={submission.sealed && !cause ? "What the worker was told" : "Details"}>
          <Log text={log.join("\n").trim()} fromEnd />
        </Card>
      )}
      <section>
        <Facts
          of={{
            ...(!submission.voided && resultFacts(app, submission)),
            Charge: submission.charge,
            "Reviewed by": submission.reviewed_by,
            Cost: review?.run.usage.turns ? dollars(review.run.usage.cost_usd) : null,
            Isolation: submission.isolation,
            Deliverable: deliverable_sha256 && <code>{shortDigest(deliverable_sha256)}</code>,
          }}
        />
        {note && (
          <p>
            <span class="soft">The worker's note: </span>
            {note}
          </p>
        )}
        <div class="beside">
          {submission.verdict && <CompareForm app={app} id={id} worker={worker} />}
          {hasFiles(submission) && (
            <form action={pathTo("submissions", id, "files")}>
              <button type="submit">Show its files</button>
            </form>
          )}
        </div>
      </section>
      {isTested && results}
      {review && (
        <Card title="Review" aside={<a href={pathTo("runs", review.run.id)}>{review.run.loop}</a>}>
          <Timeline run={review.run.id} steps={review.steps} now={app.clock()} />
        </Card>
      )}
      {review && <Findings review={review} />}
      {(feedback !== undefined || review?.drafts[0]) && (
        <Card title="Feedback" aside={<span class="soft">as the worker got it</span>}>
          <Log text={feedback || "None has been published."} />
          {review?.drafts.map((draft, at) => (
            <DraftFold draft={draft} number={at + 1} />
          ))}
        </Card>
      )}
      {!isTested && results}
    </>
  );
  return { title: id, live: !isFinal(submission.status) || review?.run.ended_at === null, body };
}

function resultFacts(app: App, submission: SubmissionRecord): Cells {
  const { resolved, must_fix, must_keep, score, score_better, score_spread, tests, base, examples } =
    submission;
  const passes = showsPasses(app.project.sheet.benchmark);
  const final =
    app.contest.closedAt() === null
      ? undefined
      : app.standings().standings.find((row) => row.submission_id === submission.submission_id);
  const passed = (counts?: Counts | null) => counts && <Passed counts={counts} />;
  return {
    Resolved: resolved === undefined ? null : <Resolved is={resolved} />,
    "Must turn green": passed(must_fix),
    "Must stay green": passed(must_keep),
    [`Score, ${score_better} is better`]: score === null ? "none" : figure(score),
    "Private score": figure(final?.private_score),
    "Timing spread": score_spread === undefined ? null : `${Math.round(100 * score_spread)}%`,
    ...(passes && {
      "Base layer": must_fix ? null : passed(base),
      "All tests": tests?.total === base?.total ? null : passed(tests),
      "Private tests": passed(final?.private),
    }),
    Examples: passed(examples),
  };
}

function Findings({ review }: { review: ReviewReport }): VNode | null {
  const { inspections, findings, reasons, steps, run } = review;
  const wasExtended = steps.some(({ role, status }) => role === "test-extender" && status === "done");
  const notExtended = run.ended_at
    ? "The tests were not extended in this review."
    : "The tests have not been extended so far.";
  const rowsOf = (items: Record<string, string>[]): Record<string, VNode>[] =>
    items.map((item) =>
      Object.fromEntries(
        Object.entries(item).map(([name, text]) => [name, <Prose text={text} most={2000} />]),
      ),
    );
  if (inspections.length === 0 && findings.length === 0 && !reasons) return null;
  return (
    <Card title="What the reviewers found">
      {inspections.map(({ summary, suspicions }) => (
        <>
          <p>{summary}</p>
          <Table rows={rowsOf(suspicions)} empty="The inspector suspects nothing." />
        </>
      ))}
      <Table
        rows={rowsOf(findings)}
        empty={wasExtended ? "No problem was found by extending the tests." : notExtended}
      />
      {reasons && <p>Verdict: {reasons}</p>}
    </Card>
  );
}

function DraftFold({
  draft: { text, leaks, leak_reviews },
  number,
}: {
  draft: Draft;
  number: number;
}): VNode {
  const found = [
    ...(leaks ?? []).map(
      ({ line, part, test }) => `Scan: line ${line} shares text with the ${part} of ${test}.`,
    ),
    ...leak_reviews
      .filter(isStop)
      .map(({ lines, reasons }) => `Leak-reviewer, on lines ${lines.join(", ")}: ${reasons}`),
  ];
  const state = found.length > 0 ? "leak" : leaks && leak_reviews.length > 0 ? "passed" : "not checked";
  return (
    <Fold
      id={`draft-${number}`}
      title={[`Draft ${number} `, <Badge state={state} />]}
      open={state === "leak"}
    >
      {found.map((finding) => (
        <p class="bad">{finding}</p>
      ))}
      <pre>
        {text
          .split("\n")
          .map((line, at) => [<span class="soft">{String(at + 1).padStart(3)} </span>, `${line}\n`])}
      </pre>
    </Fold>
  );
}
