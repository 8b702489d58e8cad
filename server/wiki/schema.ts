/** What a wiki can hold: five types of node, and the edges that may join them. */
import { z } from "zod";

export const NODE_TYPES = ["survey", "idea", "exp", "claim", "problem"] as const;
export type NodeType = (typeof NODE_TYPES)[number];

export const typeOf = (id: string): NodeType => id.slice(0, id.indexOf(":")) as NodeType;

/** The name after the colon is also the page's file name. */
const idOf = (...types: NodeType[]): z.ZodString =>
  z
    .string()
    .regex(
      new RegExp(`^(${types.join("|")}):[a-z0-9][a-z0-9-]{0,79}$`),
      `write it like "${types[0]}:short-name", in lower case.`,
    );

export const NodeId = idOf(...NODE_TYPES);

export const MAX_TITLE_CHARACTERS = 200;
export const MAX_TEXT_CHARACTERS = 20_000;

const line = z.string().trim().min(1).max(MAX_TITLE_CHARACTERS);
const prose = z.string().max(MAX_TEXT_CHARACTERS);
const share = z.number().min(0).max(1);

/** All but the id is optional: a change to a node names only the fields that change. */
const node = <Fields extends z.ZodRawShape>(type: NodeType, fields: Fields) =>
  z
    .strictObject({
      title: line.describe("One line. A new node needs it."),
      text: prose.describe("The detail, shown on the node's page."),
      ...fields,
    })
    .partial()
    .extend({ id: idOf(type) });

export const SEVERITIES = ["high", "medium", "low"] as const;

const Survey = node("survey", {
  authors: line,
  year: z.int(),
  venue: line,
  url: z.string().max(2000),
  thesis: prose,
});
const Idea = node("idea", {
  potential: share.describe("How much it would gain if it worked."),
  feasibility: share.describe("How likely one round is to make it work."),
  outcome: z.enum(["pending", "effective", "ineffective", "mixed"]).describe("Overrides its evidence."),
});
const Experiment = node("exp", {
  submission_id: line,
  commit: line,
  result: line,
  metrics: z.record(line, z.number()),
});
const Claim = node("claim", {
  status: z.enum(["drafted", "unproven", "sound-modulo-imports", "verified", "refuted", "retracted"]),
});
const Problem = node("problem", {
  status: z
    .enum(["open", "solved", "refuted", "deferred"])
    .describe("Rarely needed: `solves` and `reproduces` edges move it."),
  severity: z.enum(SEVERITIES),
});

/** For each type of edge, the types of node that it may lead from and to. */
export const EDGE_RULES = {
  addresses: { from: ["survey", "idea", "claim"], to: ["problem"] },
  child_of: { from: ["problem"], to: ["problem"] },
  inspired_by: { from: ["idea"], to: ["survey"] },
  variant_of: { from: ["idea"], to: ["idea"] },
  tested_by: { from: ["idea", "claim"], to: ["exp"] },
  supports: { from: ["exp"], to: ["idea", "claim"] },
  invalidates: { from: ["exp"], to: ["idea", "claim"] },
  solves: { from: ["exp"], to: ["problem"] },
  reproduces: { from: ["exp"], to: ["problem"] },
  extends: { from: ["survey", "claim"], to: ["survey"] },
  contradicts: { from: ["survey"], to: ["survey"] },
  supersedes: { from: ["survey"], to: ["survey"] },
  uses: { from: ["claim"], to: ["survey"] },
  depends_on: { from: ["claim"], to: ["claim"] },
  refutes: { from: ["claim"], to: ["claim"] },
} satisfies Record<string, { from: NodeType[]; to: NodeType[] }>;

export type EdgeType = keyof typeof EDGE_RULES;

export const describeRule = (type: EdgeType): string =>
  `${type}: ${EDGE_RULES[type].from.join("/")} → ${EDGE_RULES[type].to.join("/")}`;

const EDGE_TYPES = Object.keys(EDGE_RULES) as EdgeType[];

export const Edge = z.strictObject({
  from: NodeId,
  type: z.enum(EDGE_TYPES).describe(EDGE_TYPES.map(describeRule).join("; ")),
  to: NodeId,
});
export type Edge = z.infer<typeof Edge>;

const list = <Item extends z.ZodType>(item: Item) => z.array(item).max(500).default([]);

/** One write: nodes to add or change, then edges to add. */
export const WikiChange = z.strictObject({
  surveys: list(Survey),
  ideas: list(Idea),
  experiments: list(Experiment),
  claims: list(Claim),
  problems: list(Problem),
  edges: list(Edge),
});
export type WikiChange = z.input<typeof WikiChange>;

/** Any node's fields, as an event stores them. */
export type NodeFields = Omit<
  z.infer<typeof Survey> & z.infer<typeof Idea> & z.infer<typeof Experiment> & z.infer<typeof Problem>,
  "status"
> & { status?: z.infer<typeof Problem>["status"] | z.infer<typeof Claim>["status"] };

/** A line of `events.jsonl`. */
export interface WikiEvent {
  format: 1;
  at: string;
  by: string;
  nodes: NodeFields[];
  edges: Edge[];
  /** Text that read like orders to a model. It stays here for the owner, and is shown nowhere else. */
  quarantined?: string[];
}
