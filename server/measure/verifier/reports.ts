/** What `test.sh` wrote: its rewards, and single tests in the Common Test Report Format (CTRF). */
import { readdir } from "node:fs/promises";
import { z } from "zod";
import { readInside } from "../../deliverable/files.js";
import { MB } from "../../support/bytes.js";
import { jsonIn } from "../../support/json.js";
import type { Answer } from "../outcome.js";
import { failed, PASSED } from "../repository/tests.js";

const REWARD_PREFIX = "reward:";
const TEST_PREFIX = "test:";
const MAX = { fileBytes: 16 * MB, reports: 16 };

const Rewards = z.record(z.string(), z.number()).refine((rewards) => Object.keys(rewards).length > 0);
const Ctrf = z.object({
  results: z.object({
    tests: z.array(z.object({ name: z.string(), status: z.string(), message: z.string().nullish() })),
  }),
});

/** A reward's name, if this is the id of one. */
export const rewardNamed = (id: string): string | undefined =>
  id.startsWith(REWARD_PREFIX) ? id.slice(REWARD_PREFIX.length) : undefined;

/** Answers by the tests' ids, or undefined where there is no reward. A reward passes at 1 or more. */
export async function readReports(dir: string, log: string): Promise<Map<string, Answer> | undefined> {
  const names = await readdir(dir).catch((): string[] => []);
  const read = (name: string): Promise<unknown> =>
    readInside(dir, name, { length: MAX.fileBytes }).then(
      ({ bytes }) => {
        const text = new TextDecoder().decode(bytes).trim();
        return name.endsWith(".json") ? jsonIn(text) : { reward: text && Number(text) };
      },
      () => undefined,
    );
  const { data: rewards } = Rewards.safeParse(
    await read(names.includes("reward.json") ? "reward.json" : "reward.txt"),
  );
  if (!rewards) return undefined;

  const answers = new Map<string, Answer>();
  for (const [name, reward] of Object.entries(rewards)) {
    const answer = reward >= 1 ? PASSED : failed(log);
    answers.set(REWARD_PREFIX + name, { ...answer, metrics: { ...answer.metrics, reward } });
  }
  for (const file of names
    .filter((name) => /^ctrf.*\.json$/.test(name))
    .sort()
    .slice(0, MAX.reports)) {
    for (const { name, status, message } of Ctrf.safeParse(await read(file)).data?.results.tests ?? []) {
      const id = TEST_PREFIX + name;
      if (!answers.get(id)?.rejected)
        answers.set(id, status === "passed" ? PASSED : failed(message ?? status));
    }
  }
  return answers;
}
