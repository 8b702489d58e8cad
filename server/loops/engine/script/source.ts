/** What a script's text shows without running it. */
import { type AnyNode, type Expression, type Program, parse } from "acorn";
import { z } from "zod";
import { parseInput } from "../../../support/parse.js";
import { messageOf, Refusal } from "../../../support/refusal.js";
import { type Library, pathOf } from "../../library.js";
import type { Defect } from "./script.js";

const Meta = z.object({
  name: z.string(),
  description: z.string(),
  phases: z.array(z.object({ title: z.string() })).default([]),
});

export interface ScriptSource {
  meta: z.infer<typeof Meta>;
  /** The roles, child loops, phases and parameters that it names outright, in the order written. */
  roles: string[];
  children: string[];
  phases: string[];
  parameters: string[];
  /** Strings that may be role names, because the script passes them to a helper that calls `agent`. */
  perhapsRoles: string[];
  /** Its uses of the clock and of randomness, reached or not. */
  defects: Defect[];
}

const FORBIDDEN: Record<string, string> = {
  "Date.now": "clock",
  "performance.now": "clock",
  "Math.random": "randomness",
};

/** Refuses a script that does not parse, or has no literal `meta`. */
export function readScript(library: Library, loop: string): ScriptSource {
  const text = library.text("script", loop);
  const file = `.claude/${pathOf("script", loop)}`;
  const program = parseProgram(text, file);
  const nodes = [...descendants(program)];
  const source = (node: AnyNode): string => text.slice(node.start, node.end).replace(/\s|\?/g, "");
  const gather = (find: (node: AnyNode) => unknown[]): string[] => [
    ...new Set(nodes.flatMap(find).filter((found) => typeof found === "string")),
  ];
  const firstArguments = (callee: string) => (node: AnyNode) =>
    node.type === "CallExpression" && source(node.callee) === callee ? stringsOf(node.arguments[0]) : [];

  const agentTypes = nodes.flatMap((node) =>
    node.type === "Property" && nameOf(node.key) === "agentType" ? [node.value] : [],
  );
  const ownArguments = (node: AnyNode) =>
    node.type === "CallExpression" && !/\.|^(agent|workflow|phase|log)$/.test(source(node.callee))
      ? node.arguments.flatMap(stringsOf)
      : [];

  function defectsOf(node: AnyNode): Defect[] {
    const isNow =
      node.type === "NewExpression" && source(node.callee) === "Date" && node.arguments.length === 0;
    const kind = isNow ? "clock" : node.type === "MemberExpression" && FORBIDDEN[source(node)];
    if (typeof kind !== "string") return [];
    const message = `${file}:${node.loc?.start.line} uses ${text.slice(node.start, node.end)}, so a run could not be resumed.`;
    return [{ kind, message }];
  }

  return {
    meta: parseInput(Meta, literalMeta(program, file), { locate: () => `${file}: meta` }),
    roles: gather((node) => (agentTypes.some((value) => value === node) ? stringsOf(node) : [])),
    perhapsRoles: agentTypes.some((value) => value.type === "Identifier") ? gather(ownArguments) : [],
    children: gather(firstArguments("workflow")),
    phases: gather(firstArguments("phase")),
    parameters: gather((node) =>
      node.type === "MemberExpression" && !node.computed && source(node.object) === "args.params"
        ? [nameOf(node.property)]
        : [],
    ),
    defects: nodes.flatMap(defectsOf),
  };
}

function parseProgram(text: string, file: string): Program {
  try {
    return parse(text, {
      ecmaVersion: "latest",
      sourceType: "module",
      allowReturnOutsideFunction: true,
      locations: true,
    });
  } catch (error) {
    throw new Refusal("bad_input", `${file}: ${messageOf(error)}`, "Correct the script.");
  }
}

function* descendants(value: unknown): Generator<AnyNode> {
  if (typeof value !== "object" || value === null) return;
  if ("type" in value) yield value as AnyNode;
  for (const child of Object.values(value)) yield* descendants(child);
}

const nameOf = (key: AnyNode): unknown =>
  key.type === "Identifier" ? key.name : key.type === "Literal" && key.value;

function stringsOf(node: AnyNode | undefined): unknown[] {
  if (node?.type === "ConditionalExpression") return [node.consequent, node.alternate].flatMap(stringsOf);
  return node?.type === "Literal" ? [node.value] : [];
}

function literalMeta(program: Program, file: string): unknown {
  const notLiteral = new Refusal(
    "bad_input",
    `${file} has no literal meta.`,
    'Begin it with: export const meta = { name: "…", description: "…", phases: [{ title: "…" }] };',
  );
  function valueOf(node: Expression | AnyNode | null | undefined): unknown {
    if (node?.type === "Literal") return node.value;
    if (node?.type === "TemplateLiteral" && node.expressions.length === 0)
      return node.quasis[0]?.value.cooked;
    if (node?.type === "ArrayExpression") return node.elements.map(valueOf);
    if (node?.type === "Property" && !node.computed) return [nameOf(node.key), valueOf(node.value)];
    if (node?.type !== "ObjectExpression") throw notLiteral;
    return Object.fromEntries(node.properties.map(valueOf) as [string, unknown][]);
  }

  const declaration = program.body.find((node) => node.type === "ExportNamedDeclaration")?.declaration;
  const meta = declaration?.type === "VariableDeclaration" ? declaration.declarations[0] : undefined;
  if (!meta || nameOf(meta.id) !== "meta") throw notLiteral;
  return valueOf(meta.init);
}
