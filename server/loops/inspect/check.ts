/** `holdout loop check`: finds a loop's defects without calling a model or a built-in role. */
import { z } from "zod";
import { Refusal } from "../../support/refusal.js";
import { builtInRole } from "../built-in-roles.js";
import { type Definition, isStale, sectionsOf, suitsSide } from "../definition.js";
import { Defect } from "../engine/script/script.js";
import { readScript, type ScriptSource } from "../engine/script/source.js";
import type { Library } from "../library.js";
import type { Fields, SideName } from "../records.js";
import { ROLE_SECTIONS, type Role, requireSchema, requireToolSchema } from "../role.js";
import { explore, type Observer, type Sample, sampleOf } from "./explore.js";

export const LoopCheck = z.object({
  loop: z.string(),
  ok: z.boolean(),
  stale: z.boolean().describe("Whether the definition has changed since the script was stamped."),
  roles_called: z.array(z.string()),
  defects: z.array(Defect),
});
export type LoopCheck = z.infer<typeof LoopCheck>;

export interface CheckOptions {
  /** Parameters that it will run with. They are tried as well as the samples' own. */
  params?: Fields;
  /** The project's side. Without it, the loop is held only to the side that it names itself. */
  side?: SideName | "framework";
}

type Report = (kind: string, message: string) => void;

/** Defects that stop no trial, and so hide no role. */
const HARMLESS = ["stale", "bad_meta", "undeclared_phase", "undeclared_parameter"];

/** Refuses only a loop that does not exist. */
export async function checkLoop(
  library: Library,
  loop: string,
  options: CheckOptions = {},
): Promise<LoopCheck> {
  library.text("loop", loop);
  const found = new Map<string, Defect>(); // by message, since many trials meet the same one
  const called = new Set<string>();
  const report: Report = (kind, message) => void found.set(message, { kind, message });

  const definition = orReport("bad_definition", report, () => library.definition(loop));
  const source = definition && checkSource(library, definition, report);
  if (definition && source) {
    const side = options.side && options.side !== "framework" ? options.side : definition.side;
    for (const name of [loop, ...source.children]) {
      const each = orReport("bad_child_loop", report, () => library.definition(name));
      if (each) checkSide("loop", each, side, report);
    }
    const isSound = (role: string): boolean => checkRole(library, side, role, report);
    const known = source.perhapsRoles.filter(
      (text) => library.names("role").includes(text) || isBuiltIn(text, side),
    );
    const named = [...source.roles, ...known].filter(isSound);
    const ranThrough = (): boolean => [...found.values()].every(({ kind }) => HARMLESS.includes(kind));
    const unreached = (): string[] => (ranThrough() ? named.filter((role) => !called.has(role)) : []);

    const samples = samplesOf(library, definition, options, report);
    const observer = observerFor(library, called, report);
    await explore(samples, observer);
    await explore(samples, observer, { unsatisfied: () => unreached().length > 0 });
    called.forEach(isSound);
    for (const role of unreached()) {
      report(
        "unreached_role",
        `No answer leads ${loop} to call ${role}. If it takes other args, add them to check_args.`,
      );
    }
  }

  const defects = [...found.values()];
  const stale = defects.some(({ kind }) => kind === "stale");
  return { loop, ok: defects.length === 0, stale, roles_called: [...called], defects };
}

export const describeDefects = ({ defects }: LoopCheck): string =>
  defects.map(({ kind, message }) => `  ${kind}: ${message}`).join("\n");

function orReport<Value>(kind: string, report: Report, read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    report(kind, `${error.message} ${error.hint}`);
    return undefined;
  }
}

function checkSource(
  library: Library,
  { name, parameters }: Definition,
  report: Report,
): ScriptSource | undefined {
  const source = orReport("bad_script", report, () => readScript(library, name));
  if (!source) return undefined;
  if (isStale(library.text("script", name), library.text("loop", name))) {
    report(
      "stale",
      `The script of ${name} is older than its definition. Run \`holdout loop regenerate ${name}\`, or bring it in line and run \`holdout loop stamp ${name}\`.`,
    );
  }
  if (source.meta.name !== name)
    report("bad_meta", `The script of ${name} calls itself "${source.meta.name}".`);
  for (const { kind, message } of source.defects) report(kind, message);
  for (const title of source.phases) checkPhase(name, source, title, report);
  const declared = parameters.map((parameter) => parameter.name);
  for (const used of source.parameters.filter((each) => !declared.includes(each))) {
    report(
      "undeclared_parameter",
      `${name} reads the parameter "${used}", which its definition does not declare.`,
    );
  }
  return source;
}

function checkPhase(loop: string, { meta }: ScriptSource, title: string, report: Report): void {
  if (meta.phases.some((phase) => phase.title === title)) return;
  report("undeclared_phase", `${loop} enters the phase "${title}", which its meta.phases does not list.`);
}

function checkSide(kind: string, file: Definition | Role, side: Definition["side"], report: Report): void {
  if (side === "framework" || suitsSide(file, side)) return;
  report(
    "wrong_side",
    `The ${kind} ${file.name} is the ${file.side}'s, and cannot run on the ${side}'s side.`,
  );
}

function checkRole(library: Library, side: Definition["side"], name: string, report: Report): boolean {
  const kind = library.hasRole(name) ? "bad_role" : "unknown_role";
  const role = orReport(kind, report, () => library.role(name));
  if (!role) return false;
  for (const message of lackingSections(role)) report("bad_role", message);
  if (!role.built_in) checkSide("role", role, side, report);
  if (role.command && side === "validator") {
    report("wrong_side", `The role ${name} names a command, which no validator runs.`);
  }
  if (role.built_in && !isBuiltIn(name, side)) {
    report(
      "unknown_role",
      `The role ${name} is marked built_in, but Holdout has no such role for this side.`,
    );
  }
  return true;
}

function isBuiltIn(name: string, side: Definition["side"]): boolean {
  const role = builtInRole(name);
  return role !== undefined && (side === "framework" || suitsSide(role, side));
}

export function lackingSections({ name, instructions, built_in }: Role): string[] {
  if (built_in) return [];
  const sections = sectionsOf(instructions);
  const missing = ROLE_SECTIONS.filter((title) => !sections.has(title));
  return missing.length > 0 ? [`The role ${name} lacks the sections ${missing.join(", ")}.`] : [];
}

function samplesOf(
  library: Library,
  definition: Definition,
  options: CheckOptions,
  report: Report,
): Sample[] {
  const { name: loop, check_args: samples } = definition;
  const configured =
    Object.keys(options.params ?? {}).length > 0 ? [{ ...samples[0], params: options.params }] : [];
  return [...samples, ...configured].flatMap(
    (args) => orReport("bad_parameters", report, () => sampleOf(library, loop, args)) ?? [],
  );
}

function observerFor(library: Library, called: Set<string>, report: Report): Observer {
  const sources = new Map<string, ScriptSource | undefined>();
  function checked(loop: string): ScriptSource | undefined {
    if (!sources.has(loop)) sources.set(loop, checkSource(library, library.definition(loop), report));
    return sources.get(loop);
  }

  return {
    onCall({ role, schema }) {
      if (schema && !called.has(role))
        orReport("bad_call", report, () => {
          requireSchema(schema, `The schema for ${role}`);
          const { output, command } = library.hasRole(role)
            ? library.role(role)
            : { output: {}, command: [] };
          if (!output && !command) requireToolSchema(schema, `The schema for ${role}`);
        });
      called.add(role);
    },
    onDefect: ({ kind, message }) => report(kind, message),
    onScriptEvent(event) {
      if (event.type === "notice") report(event.kind, event.message);
      const source = "loop" in event && checked(event.loop);
      if (source && event.type === "phase") checkPhase(event.loop, source, event.text, report);
    },
  };
}
