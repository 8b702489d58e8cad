import { once } from "node:events";
import { claudeStatus } from "../../../server/loops/index.js";
import { Refusal } from "../../../server/support/refusal.js";
import { DELIVERABLES, type Demo, withDemo } from "../../demo/demo.js";
import { connectWorker } from "../../demo/mcp-worker.js";
import { CHANGES, withRepositoryDemo } from "../../demo/repository.js";
import type { Submission } from "../../sdk/index.js";
import type { Define } from "../commands.js";
import { numberBetween, untilInterrupted } from "../options.js";
import { JSON_FLAG, type JsonOption, print, progress, report, table } from "../output.js";
import { describeSubmission, passedOf } from "../submitting/describe.js";
import { answerNo } from "../submitting/shortfall.js";

interface Flags extends JsonOption {
  keep?: boolean;
  claude?: boolean;
  port: number;
}

export const define: Define = (command) =>
  command
    .option("--keep", "go on serving afterwards, until Ctrl-C")
    .option("--claude", "review with `submission-review`, which spends on your Claude Code account")
    .option("--port <port>", "the port to listen on; 0 picks a free one", numberBetween(0, 65535), 0)
    .option(...JSON_FLAG)
    .action(async (flags: Flags) => {
      if (flags.claude) await requireClaude();
      const loop = flags.claude ? "submission-review" : "measured-review";
      const signal = untilInterrupted();
      const interrupted = once(signal, "abort");

      await withDemo({ loop, port: flags.port, env: process.env }, async (demo) => {
        const say = flags.json ? progress : print;
        const submissions = await submitAll(demo, DELIVERABLES, say, signal);
        say("Now a repository's commit becomes the task, and its own suite the judge.");
        const changes = await withRepositoryDemo(process.env, (task) =>
          submitAll(task, CHANGES, say, signal),
        );
        const all = [...submissions, ...changes];
        const { dir, url, owner_token, worker_token } = demo;
        const result = { submissions, changes, ...(flags.keep && { dir, url, owner_token, worker_token }) };
        report(flags, result, () => `${recap(all)}\n\n${flags.keep ? stillServing(demo) : NEXT_STEPS}`);
        if (all.some(({ verdict }) => !verdict)) answerNo("A review gave no verdict. Try: holdout doctor");
        if (flags.keep) await interrupted;
      }).catch((error: unknown) => {
        if (!signal.aborted) throw error;
        answerNo("Interrupted.");
      });
    });

async function requireClaude(): Promise<void> {
  if ((await claudeStatus(["claude"], process.env)) === "signed_in") return;
  throw new Refusal(
    "bad_input",
    "--claude needs Claude Code, installed and signed in.",
    "Run `claude auth login`, or leave the flag out: the demo needs no account.",
  );
}

async function submitAll(
  demo: Demo,
  stories: Record<string, string>,
  say: (text: string) => void,
  signal: AbortSignal,
): Promise<Submission[]> {
  const worker = await connectWorker(demo.url, demo.worker_token, signal);
  try {
    say(`A validator with ${demo.tests} tests is serving at ${demo.url}. A worker reads its task over MCP:`);
    say(indented((await worker.task()).text));
    const submissions: Submission[] = [];
    for (const [name, story] of Object.entries(stories)) {
      say(`${submissions.length + 1}. ${story}:`);
      const submission = await worker.submit(await demo.pack(name), name);
      say(indented(describeSubmission(submission)));
      submissions.push(submission);
    }
    return submissions;
  } finally {
    await worker.close();
  }
}

const indented = (text: string): string => `\n${text.trimEnd().replace(/^(?=.)/gm, "    ")}\n`;

const recap = (submissions: Submission[]): string =>
  table(
    submissions.map(({ note, status, base, resolved }) => ({
      deliverable: note,
      status,
      passed: base && passedOf(base),
      resolved,
    })),
  );

const NEXT_STEPS = `With a repository or tests of your own:

    holdout init my-task --repo ../project --fix HEAD
    holdout serve my-task

    holdout init --task task.md --tests tests.jsonl
    holdout serve`;

const stillServing = ({ dir, url, owner_token, worker_token }: Demo): string =>
  `Still serving. Ctrl-C stops it, and removes ${dir}.

    export HOLDOUT_URL=${url} HOLDOUT_TOKEN=${worker_token}
    holdout submit ${dir}/fixed --wait

The dashboard is at ${url}/ui, and the owner's token is ${owner_token}`;
