/** Every operation that declares a `command` becomes one here, with a flag for each field of its input. */

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { type OperationName, operations } from "../../../server/api/operations.js";
import { type Field, fieldsOf, fromText, parseObject } from "../../../server/protocol/fields.js";
import type { Declaration } from "../../../server/protocol/operation.js";
import { decodeText, readText } from "../../../server/support/text.js";
import type { Define } from "../commands.js";
import { repeated } from "../options.js";
import { JSON_FLAG } from "../output.js";
import { withOwner } from "../owner.js";
import { amendTerms } from "./admin/amend.js";
import { show } from "./admin/show.js";

export const define: Define = (admin) => {
  for (const operation of operations as readonly Declaration[]) {
    if (operation.command) defineOperation(admin, operation, operation.command.split(" "));
  }
  for (const group of admin.commands.filter(({ commands }) => commands.length)) {
    group.description(group.commands.map((command) => command.name()).join(", "));
  }
};

function defineOperation(admin: Command, operation: Declaration, words: string[]): void {
  const positional = words.filter((word) => word.startsWith("<")).map((word) => word.slice(1, -1));
  const command = words
    .filter((word) => !word.startsWith("<"))
    .reduce(
      (parent, word) =>
        parent.commands.find((known) => known.name() === word) ??
        parent.command(word, { isDefault: word === "show" && parent.name() === "standings" }),
      admin,
    )
    .description(operation.summary);

  const fields = fieldsOf(operation);
  const fieldNamed = (name: string): Field | undefined => fields.find((field) => field.name === name);
  for (const name of positional) command.argument(`<${name}>`, fieldNamed(name)?.schema.description);
  const flags = fields
    .filter((field) => !positional.includes(field.name) && !isNested(field))
    .map((field) => ({ field, option: optionFor(field) }));
  for (const { option } of flags) command.addOption(option);
  if (fields.some(isNested)) command.option("--file <file>", "the input as a JSON object; - reads stdin");
  command.option("--dir <dir>", "the project's folder", ".");
  if (!operation.produces) command.option(...JSON_FLAG);

  command.action(async () => {
    const options = command.opts<{ dir: string; file?: string; json?: boolean } & Record<string, unknown>>();
    const input: Record<string, unknown> = options.file ? { ...readInput(options.file, operation) } : {};
    for (const [at, name] of positional.entries()) input[name] = fromText(fieldNamed(name), command.args[at]);
    for (const { field, option } of flags) {
      const given = options[option.attributeName()];
      if (given !== undefined)
        input[field.name] =
          field.schema.format === "path" ? resolve(given as string) : fromText(field, given);
    }
    await withOwner(options.dir, async (owner) =>
      show(
        options,
        operation,
        await (operation.name === "amend_terms"
          ? amendTerms(owner, input as never)
          : owner.call(operation.name as OperationName, input as never)),
      ),
    );
  });
}

/** Too deep for a flag. */
const isNested = ({ schema }: Field): boolean =>
  schema.type === "object" || (schema.items as Field["schema"] | undefined)?.type === "object";

function optionFor({ name, schema }: Field): Option {
  const flag = `--${(schema["x-flag"] as string | undefined) ?? name.replaceAll("_", "-")}`;
  const choices = schema.enum ? ` One of: ${schema.enum.join(", ")}.` : "";
  const help = `${schema.description ?? ""}${choices}`;
  if (schema.type === "boolean") return new Option(flag, help);
  if (schema.format === "path") return new Option(`${flag} <path>`, help);
  if (schema.type === "array")
    return new Option(`${flag} <item>`, `${help} Repeat it for more.`).argParser(repeated);
  return new Option(`${flag} <${schema.type === "string" ? "text" : "number"}>`, help);
}

function readInput(file: string, { exactNumbers }: Declaration): object {
  const text = file === "-" ? decodeText(readFileSync(0), "stdin") : readText(file);
  return parseObject(text, file, exactNumbers);
}
