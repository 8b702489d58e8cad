/** The process that `reader.ts` starts. It ends when the server does. */

import { parseReply } from "../batch/reply.js";
import { matches } from "../graders/matchers.js";
import { reportPages } from "../harness/report-files.js";
import type { PredictionsRequest } from "../predictions/read.js";

/** Few tasks need it, so its readers of tables are loaded only then. */
const readPredictions = async (request: PredictionsRequest) =>
  (await import("../predictions/read.js")).readPredictions(request);

export const JOBS = { matches, parseReply, reportPages, readPredictions };

/** A long text argument comes ahead of its job, in pieces. */
export type ToReader = { at: number; piece: string } | { job: keyof typeof JOBS; args: unknown[] };

/** A list comes ahead of its reply, an item at a time. */
export type FromReader = { item: unknown } | { isList: true } | { result: unknown } | { error: unknown };

const send = (message: FromReader): void => void process.send?.(message);

async function perform(job: keyof typeof JOBS, args: unknown[]): Promise<void> {
  const result = await (JOBS[job] as (...args: unknown[]) => unknown)(...args);
  if (!Array.isArray(result)) return send({ result });
  for (const item of result) send({ item });
  send({ isList: true });
}

let texts: Record<number, string> = {};

process.on("message", (message: ToReader) => {
  if ("piece" in message) {
    texts[message.at] = (texts[message.at] ?? "") + message.piece;
    return;
  }
  const args = Object.assign(message.args, texts);
  texts = {};
  perform(message.job, args).catch((error: unknown) => send({ error }));
});
