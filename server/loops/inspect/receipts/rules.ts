/** The five rules that make a receipt valid, whoever wrote it. */
import { parse as parseToml } from "smol-toml";
import type { z } from "zod";
import { parseInput } from "../../../support/parse.js";
import { messageOf, Refusal } from "../../../support/refusal.js";
import { readText } from "../../../support/text.js";
import { Cycle, NO_MUTATION, ReceiptConfig, STAGES } from "./schemas.js";

/** Gives what breaks the rule, if anything does. */
type Rule = (config: ReceiptConfig, cycle: Cycle) => string[];

const isAnchored = ({ evidence }: { evidence: string[] }): boolean =>
  evidence.some((anchor) => anchor.trim());

const RULES: Record<string, Rule> = {
  stage_order: (config, cycle) =>
    Object.entries({ configuration: config.stages, receipt: cycle.stages.map((stage) => stage.name) })
      .filter(([, names]) => JSON.stringify(names) !== JSON.stringify(STAGES))
      .map(([file]) => `The ${file} must list the stages ${STAGES.join(", ")}, in that order.`),

  no_mutation_default: (config, cycle) =>
    Object.entries({ configuration: config.policy.mutation_default, receipt: cycle.mutation_default })
      .filter(([, mode]) => mode !== NO_MUTATION)
      .map(([file, mode]) => `The ${file}'s mutation_default is "${mode}", not "${NO_MUTATION}".`),

  evidence_anchors: (_config, { tasks }) =>
    tasks
      .filter((task) => task.promoted && !isAnchored(task))
      .map(({ id }) => `Task ${id} is promoted with no evidence anchor.`),

  execution_permission({ policy }, { tasks, executions }) {
    const promoted = new Set(tasks.filter((task) => task.promoted).map((task) => task.id));
    const allowed = new Set(policy.allow);
    return executions.flatMap(({ task, action }) => {
      if (!allowed.has(action))
        return [`Task ${task} executed "${action}", which policy.allow does not list.`];
      return promoted.has(task) ? [] : [`Task ${task} was executed without being promoted.`];
    });
  },

  audit_before_confirm(_config, { audit_receipts, confirmation }) {
    if (!confirmation.confirmed) return [];
    if (confirmation.audit_receipts.length === 0) return ["The confirmation names no audit receipt."];
    const known = new Set(audit_receipts.filter(isAnchored).map((receipt) => receipt.id));
    return confirmation.audit_receipts
      .filter((id) => !known.has(id))
      .map((id) => `The confirmation names the audit receipt ${id}, which is missing or has no evidence.`);
  },
};

export const brokenRules = (config: ReceiptConfig, cycle: Cycle): { rule: string; message: string }[] =>
  Object.entries(RULES).flatMap(([rule, check]) =>
    check(config, cycle).map((message) => ({ rule, message })),
  );

export const readConfig = (path: string): ReceiptConfig => readAs(ReceiptConfig, "config", path, parseToml);

export const readCycle = (path: string): Cycle => readAs(Cycle, "cycle", path, JSON.parse);

function readAs<Schema extends z.ZodType>(
  schema: Schema,
  name: string,
  path: string,
  parse: (text: string) => unknown,
): z.output<Schema> {
  const hint = `\`holdout receipt schema ${name}\` prints its format. The TOML file comes first.`;
  const text = readText(path);
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    throw new Refusal("bad_input", `${path}: ${messageOf(error)}`, hint);
  }
  return parseInput(schema, value, { locate: () => path, hint });
}
