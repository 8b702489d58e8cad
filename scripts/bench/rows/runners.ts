import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { HOLDOUT, type Lab } from "../lab.js";
import { type Row, type Trial, timesItsRate } from "../row.js";
import { CAPITALS, startValidator, zipOf } from "../validator.js";

/** Redis cannot pick a free port by itself. */
async function startRedis(lab: Lab): Promise<string> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const port = String((probe.address() as AddressInfo).port);
  await once(probe.close(), "close");
  await lab.start(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], /ready to accept/i);
  return `redis://127.0.0.1:${port}`;
}

export const runnersRow: Row = {
  name: "runners",
  work: "100 tests that wait 0.2 s, on 4 runners",
  baseline: "1 runner",
  target: timesItsRate(3.5),
  rounds: 3,
  async prepare(lab) {
    const url = await startRedis(lab);
    const zip = await zipOf(lab, `sleep 0.2; ${CAPITALS.shell}`);
    async function onRunners(count: number): Promise<Trial> {
      const name = `on-${count}`;
      const { review } = await startValidator(lab, 100, { limits: { parallel: 1 }, queue: { url, name } });
      const runner = [...HOLDOUT, "runner", "--queue", url, "--name", name];
      await Promise.all(Array.from({ length: count }, () => lab.start(runner, /Taking batches/)));
      return () => review(zip);
    }
    return { ours: await onRunners(4), baseline: await onRunners(1) };
  },
};
