/** Prints docs/reference.md from the declarations: `npm run reference`. */
import type { Command } from "commander";
import type { z } from "zod";
import { createProgram } from "../clients/cli/program.js";
import { WorkerSheet } from "../clients/worker/sheet.js";
import { operations } from "../server/api/operations.js";
import { BUILT_IN_ROLES } from "../server/loops/index.js";
import { fieldsOf, jsonSchemaOf } from "../server/protocol/fields.js";
import type { Declaration } from "../server/protocol/operation.js";
import { CollectionSheet } from "../server/task/collection.js";
import { SheetFile } from "../server/task/sheet.js";
import { code, markdownTable } from "./markdown.js";

type Schema = z.core.JSONSchema.BaseSchema;

/** The groups of keys that a schema may be, each with what its keys' paths gain. */
function groupsIn(schema: Schema, suffix = ""): { suffix: string; group: Schema }[] {
  if (schema.properties) return [{ suffix, group: schema }];
  if (typeof schema.items === "object") return groupsIn(schema.items as Schema, `${suffix}[]`);
  if (typeof schema.additionalProperties === "object")
    return groupsIn(schema.additionalProperties, `${suffix}.NAME`);
  return (schema.anyOf ?? []).flatMap((choice) => groupsIn(choice, suffix));
}

function keyRows({ properties = {}, required = [] }: Schema, prefix = ""): string[][] {
  return Object.entries(properties as Record<string, Schema>).flatMap(([name, schema]) => {
    const given = required.includes(name) ? "required" : "";
    const shown =
      schema.default === undefined || schema.properties ? given : code(JSON.stringify(schema.default));
    const choices = (schema.enum ?? schema.anyOf?.[0]?.enum)
      ?.map((choice) => code(String(choice)))
      .join(", ");
    return [
      [code(prefix + name), shown, [schema.description, choices && `(${choices})`].filter(Boolean).join(" ")],
      ...groupsIn(schema).flatMap(({ suffix, group }) => keyRows(group, `${prefix}${name}${suffix}.`)),
    ];
  });
}

const sheetTable = (sheet: z.ZodType): string =>
  markdownTable(["Key", "Default", "Meaning"], keyRows(jsonSchemaOf(sheet, "input")));

function commandRows(command: Command, words: string[] = []): string[][] {
  if (command.commands.length)
    return command.commands.flatMap((child) => commandRows(child, [...words, child.name()]));
  const positional = command.registeredArguments.map((argument) => {
    const name = argument.name().toUpperCase() + (argument.variadic ? "…" : "");
    return argument.required ? name : `[${name}]`;
  });
  const flags = command.options
    .filter(({ hidden, long }) => !hidden && long !== "--json")
    .map(({ long = "" }) => code(long));
  return [[code([...words, ...positional].join(" ")), command.description(), flags.join(" ")]];
}

const routeRows = (access: Declaration["access"]): string[][] =>
  (operations as readonly Declaration[])
    .filter((operation) => operation.access === access)
    .map((operation) => [
      (operation.http ?? []).map(({ method, url }) => code(`${method} ${url}`)).join(", "),
      operation.tool
        ? code(operation.name)
        : operation.command
          ? code(operation.command.replace(/ <.*/, ""))
          : "",
      operation.summary,
      fieldsOf(operation)
        .map(({ name, required }) => code(required ? name : `${name}?`))
        .join(" "),
    ]);

const roleRows = Object.entries(BUILT_IN_ROLES).map(([name, { side, description, output }]) => [
  code(name),
  side,
  description,
  Object.keys(output.shape).map(code).join(" "),
]);

const program = await createProgram(() => true);

process.stdout.write(`# Reference

This page is for anyone who needs to look up an exact name or default.
\`npm run reference\` generates it from the declarations in the source.

## The validator's sheet: \`holdout.yaml\`

Paths are relative to the sheet.

${sheetTable(SheetFile)}

## A collection's sheet: \`holdout.yaml\`

It takes the keys above as [defaults](collections.md#defaults), and this one in place of \`benchmark\`.

${sheetTable(CollectionSheet.pick({ tasks: true }))}

## The worker's sheet: \`holdout.yaml\`

${sheetTable(WorkerSheet)}

## Commands

\`holdout COMMAND --help\` explains each flag. Results go to stdout and progress to stderr, and a command that
reports something takes \`--json\`. Clients read \`HOLDOUT_URL\` and \`HOLDOUT_TOKEN\`. \`holdout admin\` has a command for
each of the owner's routes below.

${markdownTable(
  ["Command", "Does", "Flags"],
  commandRows(program).filter(([words]) => !words?.startsWith("`admin ")),
)}

| Exit code | Meaning |
| --- | --- |
| 0 | Done |
| 1 | The answer is no: a check fails, or the submission is not \`tested\` or is under \`--min-pass\` |
| 2 | The command, sheet or input is wrong, or the server refused |
| 3 | A replay diverged |
| 4 | The server could not be reached, or failed |

## Built-in roles

A [loop](loops.md) calls these like any other role. Holdout's own code performs them, so they have no file.

${markdownTable(["Role", "Side", "Does", "Output"], roleRows)}

## Routes

Send \`Authorization: Bearer TOKEN\`. A refusal is \`{code, message, hint}\`. A list gives \`next_cursor\`, which the
next request passes as \`cursor\`. A running server has the full schemas at \`/openapi.json\`, and a viewer at \`/docs\`.

### For workers

The tools are served at \`POST /mcp\`. A zip goes to its \`upload_url\`, by \`PUT\` or as a form with one file.
An asset is at \`GET /v1/assets/NAME\`, which serves ranges.

${markdownTable(["Route", "Tool", "Does", "Input"], routeRows("worker"))}

### For the owner

${markdownTable(["Route", "`holdout admin`", "Does", "Input"], routeRows("owner"))}

The owner also has the dashboard at \`/ui\` and Prometheus metrics at \`/metrics\`. \`GET /health\` is open to all.
`);
