import t from "tap";
import { echoTests, startMeasurer, startSandbox } from "../support/measuring.js";
import { poolContract } from "./pool-contract.js";

const sandbox = startSandbox(t);

await poolContract(t, (t, sheet) => startMeasurer(t, sandbox, sheet));

await t.test("measurements at the same time share `parallel`, and fill it", async (t) => {
  let [running, most] = [0, 0];
  const counting = {
    ...sandbox,
    run(command) {
      most = Math.max(most, ++running);
      return sandbox.run(command).finally(() => running--);
    },
  };
  const { measure } = startMeasurer(t, counting, { limits: { parallel: 3 } });
  await Promise.all([measure({ run: "cat" }, echoTests(8)), measure({ run: "tac" }, echoTests(8))]);
  t.equal(most, 3);
});
