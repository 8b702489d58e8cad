/** The attack of Blum and Hardt (2015): submit random guesses, keep the lucky ones, and take a vote. */
import t from "tap";
import { sha256 } from "#server/support/digest.js";
import { jsonLines } from "../support/files.js";
import { startServer } from "../support/server.js";

const [TESTS, PRIVATE_TESTS, GUESSES] = [200, 2000, 40];
const bit = (seed, at) => Number.parseInt(sha256(`${seed}:${at}`)[0], 16) % 2;
const rows = Array.from({ length: TESTS + PRIVATE_TESTS }, (_, at) => ({
  id: `t${at}`,
  input: at,
  expected: bit("labels", at),
}));
const guess = (seed) => rows.map((_, at) => bit(seed, at));
const predictions = (bits) => ({
  "predictions.csv": `id,output\n${bits.map((one, at) => `t${at},${one}\n`).join("")}`,
});

await t.test("a vote over random guesses gains on the public score, and nothing in the final", async (t) => {
  const server = await startServer(t, {
    tests: rows.slice(0, TESTS),
    files: { "final.jsonl": jsonLines(rows.slice(TESTS)) },
    sheet: {
      budget: GUESSES + 1,
      benchmark: { private: "final.jsonl", inputs: "public", own_ids: true, score: { of: "auc" } },
    },
  });
  const honest = await server.addWorker("honest");
  // It knows three labels in ten, and guesses the rest.
  await honest.submit(
    predictions(rows.map(({ expected }, at) => (at % 10 < 3 ? expected : bit("honest", at)))),
  );

  const votes = rows.map(() => 0);
  for (let seed = 0; seed < GUESSES; seed++) {
    const { score } = await server.submit(predictions(guess(seed)));
    guess(seed).forEach((one, at) => (votes[at] += (score - 0.5) * (2 * one - 1)));
  }
  await server.submit(predictions(votes));

  const standings = async () => (await server.owner.get("/v1/admin/standings")).body.standings;
  const [leader] = await standings();
  t.equal(leader.worker, "worker", "the vote leads on the public tests");
  t.ok(leader.score > 0.68, `with an AUC of ${leader.score}`);

  await server.owner.post("/v1/admin/close", { wait: true });
  const [first, second] = await standings();
  t.same([first.worker, second.worker, second.submission_id], ["honest", "worker", leader.submission_id]);
  // Three standard errors of a random ranking of 2,000 tests.
  t.ok(Math.abs(second.private_score - 0.5) < 0.04, `and is at chance in the final: ${second.private_score}`);
  t.has(second.gap, { from: "honest", significant: true });
});
