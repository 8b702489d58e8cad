/** The process that `reader.ts` starts. It ends when the server does. */
import { parseReply } from "../batch/reply.js";
import { matches } from "../graders/matchers.js";
import { reportPages } from "../harness/report-files.js";

export const JOBS = { matches, parseReply, reportPages };

export interface JobReply {
  result?: unknown;
  error?: unknown;
}

async function perform([name, ...args]: [keyof typeof JOBS, ...unknown[]]): Promise<JobReply> {
  try {
    return { result: await (JOBS[name] as (...args: unknown[]) => unknown)(...args) };
  } catch (error) {
    return { error };
  }
}

process.on("message", (request: Parameters<typeof perform>[0]) => {
  void perform(request).then((reply) => process.send?.(reply));
});
