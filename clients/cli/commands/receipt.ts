import { Argument } from "commander";
import {
  brokenRules,
  jsonSchemaOf,
  RECEIPT_SCHEMAS,
  readConfig,
  readCycle,
} from "../../../server/loops/index.js";
import { EXIT } from "../../../server/support/refusal.js";
import type { Define } from "../commands.js";
import { type JsonOption, report, subcommand } from "../output.js";

export const define: Define = (receipt) => {
  subcommand(
    receipt,
    "check <config.toml> <cycle.json>",
    "Check a receipt against the five rules, and name each one that it breaks",
  ).action(check);

  subcommand(receipt, "schema", "Print the JSON Schema of either file")
    .addArgument(new Argument("<file>", "which").choices(Object.keys(RECEIPT_SCHEMAS)))
    .action((name: keyof typeof RECEIPT_SCHEMAS) => report({ json: true }, jsonSchemaOf(name), String));
};

function check(configPath: string, cyclePath: string, options: JsonOption): void {
  const config = readConfig(configPath);
  const broken = brokenRules(config, readCycle(cyclePath));
  const ok = broken.length === 0;
  const { stages, policy } = config;
  const result = {
    ok,
    config: configPath,
    cycle: cyclePath,
    stages,
    mutation_default: policy.mutation_default,
    broken,
  };
  report(options, result, () =>
    ok
      ? `ok: ${cyclePath} keeps the five rules of ${configPath}.`
      : broken.map(({ rule, message }) => `${rule}: ${message}`).join("\n"),
  );
  if (!ok) process.exitCode = EXIT.no;
}
