/** The arithmetic of a speed-up, on a sandbox whose times are fixed. */
import t from "tap";
import { createCores } from "#server/measure/cores.js";
import { timingExecutor } from "#server/measure/score/timing.js";
import { Sheet } from "#server/task/sheet.js";

const { limits } = Sheet.parse({ benchmark: { tests: "tests.jsonl" } });

/** `wallMs` lists how long each run of a command takes. The empty command is `:`. */
async function timed(wallMs) {
  const sandbox = {
    run: async ({ command }) => ({
      outcome: "exited",
      exitCode: 0,
      stdout: Buffer.from("answer"),
      log: "",
      elapsedMs: 0,
      wallMs: wallMs[command].shift(),
    }),
  };
  const executor = timingExecutor(
    { dir: "own", run: "own" },
    {
      sandbox,
      cores: createCores(() => 1),
      limits,
      repeats: 3,
      reference: { dir: "ours", run: "reference" },
    },
  );
  const [{ seconds, timing }] = await executor.execute([{ input: '"x"' }], new AbortController().signal);
  return { seconds, ...timing };
}

await t.test("the sandbox's fastest start is taken from each program's fastest run", async (t) => {
  t.same(await timed({ ":": [500, 250, 375], own: [1000, 750, 2000], reference: [2500, 2250, 2250] }), {
    seconds: 0.5,
    reference_seconds: 2,
    speedup: 4,
    spread: 0.5,
  });
});

await t.test("a program that is no slower than the start counts as a millisecond", async (t) => {
  t.has(await timed({ ":": [250, 250, 250], own: [125, 250, 250], reference: [1250, 1250, 1250] }), {
    seconds: 0.001,
    speedup: 1000,
  });
});
