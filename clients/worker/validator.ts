/** The validator, as an unattended worker needs it: it holds the token, and retries while the validator is down. */
import { setTimeout as sleep } from "node:timers/promises";
import type { ServiceStatus } from "../../server/api/operations/submitting.js";
import { RunError } from "../../server/loops/index.js";
import { OUR_FAULT } from "../../server/submissions/status.js";
import { backoff, MINUTE_MS, SECOND_MS } from "../../server/support/clock.js";
import { allPages } from "../../server/support/paging.js";
import type { Refusal } from "../../server/support/refusal.js";
import type { LocalCheckTerms } from "../sdk/api.js";
import {
  createClient,
  type Progress,
  type Requirements,
  type Submission,
  type SubmitOptions,
  type Task,
} from "../sdk/index.js";
import { createRetry } from "../sdk/retry.js";
import { downloadAsset, fetchAsset, type StartAsset, startAssetOf } from "./assets.js";
import type { WorkerProject } from "./worker.js";

/** These were never judged, so the same build may be submitted again. */
const UNCOUNTED: readonly Submission["status"][] = ["expired", "invalid", "failed"];

const LONGEST_PAUSE_MS = 30 * MINUTE_MS;

export interface ValidatorClient {
  service(signal: AbortSignal): Promise<ServiceStatus>;
  /** The task as it is now. `assets` names its files, which are fetched for the roles to read. */
  terms(signal: AbortSignal): Promise<{ task: Task; requirements: Requirements; assets: string[] }>;
  image(signal: AbortSignal): Promise<AsyncIterable<Uint8Array>>;
  localCheckTerms(signal: AbortSignal): Promise<LocalCheckTerms>;
  start(signal: AbortSignal): Promise<StartAsset>;
  /** Uploads a zip, once for each key, and waits for an end that is not the validator's own failure. */
  judge(zip: string, options: SubmitOptions & { idempotencyKey: string }): Promise<Submission>;
  /** The submission that has already spent budget on this zip, if there is one. */
  countedWith(sha256: string, signal: AbortSignal): Promise<Submission | undefined>;
}

/** It fails the round, which keeps its build and can go on from this step. */
const keepsFailing = ({ submission_id }: Submission): RunError =>
  new RunError(
    "fault",
    `The validator keeps failing to review this build, last as ${submission_id}. Nothing was charged, and its owner can see why.`,
  );

export function connect(worker: WorkerProject): ValidatorClient {
  const { sheet, token, say } = worker;
  const retrySeconds = (sheet.limits.offline_minutes * MINUTE_MS) / SECOND_MS;
  const client = createClient({ url: sheet.validator, token, task: sheet.task ?? undefined, retrySeconds });
  const retry = createRetry(retrySeconds);

  let lastSaid = "";
  function sayOnce(text: string): void {
    if (text !== lastSaid) say(text);
    lastSaid = text;
  }
  const onRetry = ({ message }: Refusal): void => sayOnce(`${message} Waiting to try again.`);
  const withRetries = <Result>(ask: () => Promise<Result>, signal: AbortSignal): Promise<Result> =>
    retry(ask, { signal, onRetry });

  function tell(progress: Progress): void {
    if (progress.stage === "retrying") onRetry(progress.refusal);
    if (progress.stage !== "waiting" || progress.submission.dry_run) return;
    sayOnce(`Submission ${progress.submission.submission_id} is ${progress.submission.status}.`);
  }

  /** A slot that expired while we were down, or a review that failed at no charge, takes the next key. */
  const judge: ValidatorClient["judge"] = async (zip, { idempotencyKey, ...rest }) => {
    const pauses = backoff(SECOND_MS, LONGEST_PAUSE_MS);
    let waitedMs = 0;
    for (let upload = 1; ; upload++) {
      let isRepeat = false;
      const options = {
        ...rest,
        onProgress(progress: Progress): void {
          isRepeat ||= progress.stage === "repeated";
          tell(progress);
        },
      };
      const sent = await client.submit(zip, { ...options, idempotencyKey: `${idempotencyKey}/${upload}` });
      const final = await client.wait(sent.submission_id, options);
      if (final.status === "expired") continue;
      if (final.reason !== OUR_FAULT) return final;
      if (isRepeat) continue;

      const pauseMs = pauses.next().value;
      waitedMs += pauseMs;
      if (waitedMs > retrySeconds * SECOND_MS) throw keepsFailing(final);
      say(`The review of ${final.submission_id} failed, at no charge. The same build will be sent again.`);
      await sleep(pauseMs, undefined, { signal: rest.signal });
    }
  };

  const countedWith: ValidatorClient["countedWith"] = async (sha256, signal) => {
    const all = allPages(async (cursor) => {
      const { submissions = [], next_cursor = null } = await withRetries(
        () => client.query({ cursor }, signal),
        signal,
      );
      return { items: submissions, next_cursor };
    });
    for await (const submission of all) {
      const { dry_run, status, deliverable_sha256 } = submission;
      if (deliverable_sha256 === sha256 && !dry_run && !UNCOUNTED.includes(status)) return submission;
    }
    return undefined;
  };

  const terms: ValidatorClient["terms"] = async (signal) => {
    const task = await withRetries(() => client.task(signal), signal);
    const assets: string[] = [];
    for (const asset of task.assets)
      assets.push(
        await withRetries(() => fetchAsset(worker, asset, () => downloadAsset(asset, token, signal)), signal),
      );
    return { task, assets, requirements: await withRetries(() => client.requirements(signal), signal) };
  };

  return {
    judge,
    countedWith,
    terms,
    localCheckTerms: (signal) => withRetries(() => client.localCheckTerms(signal), signal),
    image: (signal) => withRetries(() => client.image(signal), signal),
    start: (signal) => withRetries(() => startAssetOf(client, token, signal), signal),
    service: async (signal) => (await withRetries(() => client.query({}, signal), signal)).service,
  };
}
