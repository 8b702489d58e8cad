/**
 * The owner's command over the whole set, in a sandbox like the grader's. Answers can break it, so a
 * failure is the deliverable's result: no score. A free failure would be a way to read hidden inputs.
 */
import { existsSync } from "node:fs";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { textValue } from "../../../benchmark-store/test.js";
import { numberIn } from "../../benchmark/labels.js";
import { isObject, jsonIn } from "../../support/json.js";
import { lastLine } from "../../support/text.js";
import { outputBytes, sandboxLimits } from "../batch/batch.js";
import { slices } from "../batch/retry.js";
import { type CommandGraderOptions, GRADER_DIR, graderLimits, gradingRequest } from "../graders/command.js";
import type { TestWithResult } from "../results/results.js";

const MIN_SECONDS = 600;

export interface CommandScore {
  score: number | null;
  /** What it wrote on stderr. Only for the owner. */
  log: string;
}

export type ScoredTests = AsyncIterable<TestWithResult[]> | Iterable<TestWithResult[]>;

export async function runScoreCommand(
  { sandbox, cores, argv, dir, limits }: CommandGraderOptions,
  groups: ScoredTests,
  signal?: AbortSignal,
): Promise<CommandScore> {
  const own = graderLimits(limits());
  const folder = await sandbox.scratch(existsSync(dir) ? dir : undefined);
  async function run(): Promise<CommandScore> {
    const running = sandbox.start({
      command: argv,
      cwd: GRADER_DIR,
      mounts: [{ source: folder.path, target: GRADER_DIR }],
      limits: {
        ...sandboxLimits(own, Math.max(MIN_SECONDS, own.test_seconds)),
        outputBytes: outputBytes(own),
      },
      signal,
    });
    const [{ exitCode, log }, printed] = await Promise.all([
      running.ended,
      text(running.stdout),
      pipeline(Readable.from(requests(groups), { highWaterMark: 1 }), running.stdin),
    ]);
    return { score: exitCode === 0 ? scoreIn(printed) : null, log };
  }
  return cores.inSlot(run, { signal }).finally(() => folder.remove());
}

async function* requests(groups: ScoredTests): AsyncGenerator<string> {
  for await (const group of groups) {
    for (const some of slices(group, 256))
      yield some
        .map(({ test, result }) =>
          gradingRequest(test.id, test.input, { test, output: result?.answer ?? "null" }),
        )
        .join("");
  }
}

/** The last line: a number, or an object with a `score`. */
function scoreIn(printed: string): number | null {
  const line = lastLine(printed);
  const object = jsonIn(line);
  if (isObject(object)) return typeof object.score === "number" ? object.score : null;
  return numberIn(textValue(line)) ?? null;
}
