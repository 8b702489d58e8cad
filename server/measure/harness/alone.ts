/** Starts a deliverable without the harness, so that no test is in its reach and all it prints may be shown. */
import { textValue, type Value, valueBytes } from "../../../benchmark-store/test.js";
import { noAnswerAfter, testLimits } from "../batch/batch.js";
import type { Answer } from "../outcome.js";
import { type HarnessContext, startContextOf } from "./link.js";
import { portLink } from "./served.js";
import { Starts } from "./starts.js";

export async function runAlone(setting: HarnessContext, input: Value, signal: AbortSignal): Promise<Answer> {
  const { sandbox, runner, limits } = setting;
  const starts = new Starts(signal);
  const starting = startContextOf(setting, starts, { tests: 1, inputs: [] });
  if (!runner.port) {
    const { command } = starting;
    const ran = await sandbox.run({ ...command, input: valueBytes(input), limits: testLimits(limits) });
    const stderr = ran.log;
    return ran.exitCode === 0
      ? { output: textValue(ran.stdout.toString()), stderr }
      : { failure: noAnswerAfter(ran), stderr };
  }
  await portLink(runner.port, starting)
    .start?.()
    .finally(() => starts.close());
  const [ending] = starts.endings;
  return { failure: ending && noAnswerAfter(ending), stderr: starts.log };
}
