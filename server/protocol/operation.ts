/**
 * An operation is declared once. REST routes, MCP tools, OpenAPI, `holdout admin` and the client's
 * types all derive from the declaration, and every caller reaches it through `invoke`.
 */
import type { BaseLogger } from "pino";
import type { z } from "zod";
import { parseInput } from "../support/parse.js";
import { codeOf, Refusal } from "../support/refusal.js";

export interface Route {
  method: "GET" | "POST" | "DELETE";
  /** Each `:name` is a field of the input. The rest come from the query or the JSON body. */
  url: string;
  status?: number;
}

export interface Operation<
  Context,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodType = z.ZodType,
  Name extends string = string,
> {
  name: Name;
  summary: string;
  /** More for whoever must use it with nothing else to go on. */
  description?: string;
  /** The kind of token it needs, on a server that has kinds. */
  access?: "worker" | "owner";
  http?: Route[];
  /** Whether the validator also serves it as an MCP tool. */
  tool?: boolean;
  /** Whether it changes nothing. By default, whether it has routes and all of them are GET. */
  readOnly?: boolean;
  /** Its words after `holdout admin`, such as `workers add <name>`. Other fields become flags. */
  command?: string;
  /** The fields of its list that `holdout admin` has room for. By default, all. */
  columns?: string[];
  /** Numbers in the body arrive as `LosslessNumber`s, keeping every digit. */
  exactNumbers?: boolean;
  /** The content type of an output that is a stream of text instead of JSON. */
  produces?: string;
  input: Input;
  output: Output;
  run(context: Context, input: z.output<Input>): z.input<Output> | Promise<z.input<Output>>;
}

export type Declaration = Omit<Operation<never>, "run">;

export const isReadOnly = ({ readOnly, http }: Declaration): boolean =>
  readOnly ?? http?.every(({ method }) => method === "GET") ?? false;

/** `const operation = operationsOn<Context>()` declares operations with their types inferred. */
export const operationsOn =
  <Context>() =>
  <Input extends z.ZodObject, Output extends z.ZodType, const Name extends string>(
    operation: Operation<Context, Input, Output, Name>,
  ): Operation<Context, Input, Output, Name> =>
    operation;

/** The output is parsed too, so a field that was never declared never leaves. */
export async function invoke<Context>(
  operation: Operation<Context>,
  context: Context,
  input: unknown,
): Promise<unknown> {
  const hint = `Correct the input of ${operation.name} and try again.`;
  const given = operation.tool ? withoutNulls(input ?? {}) : (input ?? {});
  return operation.output.parse(await operation.run(context, parseInput(operation.input, given, { hint })));
}

/** Many agents send null for each argument that they leave out. */
const withoutNulls = (input: object): object =>
  Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));

/** The tools that one caller has, bound to that caller. */
export interface Toolbox {
  tools: readonly Declaration[];
  call(tool: Declaration, input: unknown): Promise<unknown>;
}

export const toolbox = <Context>(tools: readonly Operation<Context>[], context: Context): Toolbox => ({
  tools,
  call: (tool, input) => invoke(tool as Operation<Context>, context, input),
});

export type FaultLog = Pick<BaseLogger, "error">;

/** What a caller may learn of an error. Our own faults may quote anything, so only their id leaves. */
export function toRefusal(error: unknown, log: FaultLog): Refusal {
  if (error instanceof Refusal) return error;
  const requestId = crypto.randomUUID();
  log.error({ err: error, request_id: requestId }, "request failed");
  if (codeOf(error) === "ENOSPC" || codeOf(error) === "SQLITE_FULL") {
    return new Refusal("disk_full", "The server's disk is full.", "Nothing was charged. Try again later.");
  }
  return new Refusal(
    "internal_error",
    `The server failed on request ${requestId}.`,
    "Nothing was charged. Try again, or give the operator this id.",
  );
}
