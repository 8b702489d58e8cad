/** The two files of a receipt. These give only their shape: what makes a receipt valid is in `rules.ts`. */
import { z } from "zod";

export const STAGES = [
  "ingest",
  "assess",
  "plan",
  "task",
  "execute",
  "audit",
  "review",
  "replan",
  "confirm",
] as const;

export const NO_MUTATION = "no-mutation";

const anchors = z.array(z.string()).default([]).describe("Evidence anchors, such as `sha256:HEX` or a path.");

export const ReceiptConfig = z
  .object({
    project_root: z.string().default("."),
    stages: z.array(z.string()),
    policy: z.object({
      mutation_default: z
        .string()
        .describe(`What holds where nothing is permitted. It must be \`${NO_MUTATION}\`.`),
      allow: z.array(z.string()).default([]).describe("The actions that may be executed."),
    }),
  })
  .meta({ title: "Receipt configuration" });
export type ReceiptConfig = z.infer<typeof ReceiptConfig>;

export const Cycle = z
  .object({
    cycle_id: z.string(),
    mutation_default: z.string(),
    stages: z.array(z.object({ name: z.string(), summary: z.string().default(""), evidence: anchors })),
    tasks: z.array(z.object({ id: z.string(), promoted: z.boolean(), evidence: anchors })).default([]),
    executions: z
      .array(
        z.object({
          task: z.string(),
          action: z.string(),
          mutates: z.boolean().default(true).describe("False only if it is known to have changed nothing."),
        }),
      )
      .default([]),
    audit_receipts: z.array(z.object({ id: z.string(), evidence: anchors })).default([]),
    confirmation: z.object({
      confirmed: z.boolean(),
      audit_receipts: z.array(z.string()).default([]).describe("The ids of the audit receipts behind it."),
    }),
  })
  .meta({ title: "Cycle receipt" });
export type Cycle = z.infer<typeof Cycle>;

export const RECEIPT_SCHEMAS = { config: ReceiptConfig, cycle: Cycle };

export const jsonSchemaOf = (name: keyof typeof RECEIPT_SCHEMAS): object =>
  z.toJSONSchema(RECEIPT_SCHEMAS[name], { target: "draft-7", io: "input" });
