/** Made-up answers that fit a role's output schema. */

interface Schema {
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  $ref?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema | Schema[];
  minItems?: number;
  maxItems?: number;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  examples?: unknown[];
}

/** Gives the index of one of `count` alternatives. `path` names the field. */
export type Choose = (count: number, path: string) => number;

/** A schema that refers to itself is cut off here. */
const MAX_DEPTH = 8;

/** Every field whose value a script might branch on is a choice. The first alternative gives the fullest answer. */
export function stubOf(root: object, choose: Choose = () => 0): unknown {
  function stub(schema: Schema, path: string, depth: number): unknown {
    const pick = <Way>(ways: readonly Way[], what = ""): Way => {
      const distinct = [...new Set(ways)];
      return distinct[distinct.length > 1 ? choose(distinct.length, path + what) : 0] as Way;
    };
    const { anyOf, oneOf, allOf, $ref, ...rest } = schema;
    const alternatives = anyOf ?? oneOf;
    if (depth > MAX_DEPTH) return null;
    if ($ref) return stub(resolve(root, $ref), path, depth + 1);
    if (alternatives) return stub(merge([rest, pick(alternatives, "|")]), path, depth);
    if (allOf) return stub(merge([rest, ...allOf]), path, depth);
    if ("const" in schema) return schema.const;
    if (schema.enum) return pick(schema.enum);

    const type = pick([schema.type ?? (schema.properties ? "object" : "string")].flat(), ":");
    if (type === "null") return null;
    if (type === "boolean") return pick([true, false]);
    if (schema.examples?.length) return pick(schema.examples);
    if (type === "string") return pick(strings(schema));
    if (type === "array") {
      const item = (at: number): Schema =>
        (Array.isArray(schema.items) ? schema.items[at] : schema.items) ?? {};
      const length = pick(lengths(schema));
      return Array.from({ length }, (_, at) => stub(item(at), `${path}[]`, depth + 1));
    }
    if (type !== "object") return pick(numbers(schema));
    const fields = Object.entries(schema.properties ?? {})
      .filter(([name]) => schema.required?.includes(name) || pick([true, false], `.${name}?`))
      .map(([name, field]) => [name, stub(field, `${path}.${name}`, depth + 1)]);
    return Object.fromEntries(fields);
  }
  return stub(root, "", 0);
}

const clamp = (value: number, least = -Infinity, most = Infinity): number =>
  Math.min(Math.max(value, least), most);

const lengths = ({ minItems, maxItems }: Schema): number[] =>
  [2, 0].map((count) => clamp(count, minItems, maxItems));

const numbers = ({ minimum, maximum }: Schema): number[] =>
  [1, 0].map((value) => clamp(value, minimum, maximum));

const strings = ({ minLength, maxLength }: Schema): string[] =>
  [4, 0].map((length) => "x".repeat(clamp(length, minLength, maxLength)));

const merge = (parts: Schema[]): Schema => ({
  ...Object.assign({}, ...parts),
  properties: parts.some((part) => part.properties)
    ? Object.assign({}, ...parts.map((part) => part.properties))
    : undefined,
  required: parts.flatMap((part) => part.required ?? []),
});

const resolve = (root: object, pointer: string): Schema =>
  pointer
    .split("/")
    .slice(1)
    .reduce((node, name) => (node as Record<string, object>)[name] ?? {}, root);
