/** Drafts of loops and roles. A drafter only returns texts; they are checked and installed from the journal. */
import { z } from "zod";
import {
  BUILT_IN_ROLES,
  type Library,
  type LibraryFiles,
  libraryDirOf,
  libraryOf,
  type OwnerAnswer,
  pathOf,
  type Role,
  RunError,
  readLibrary,
  type StepContext,
  stamped,
  suitsSide,
  type Workplace,
} from "../loops/index.js";
import { summariesOf } from "../loops/runtime.js";
import { operationsOn, toolbox } from "../protocol/operation.js";
import { packagePath } from "../support/package.js";
import { readText } from "../support/text.js";
import { defectsOf, isLoop, isRole, nameOf, orRefusal, unseenIn } from "./defects.js";
import { changesIn, installIfApproved } from "./install.js";
import { type AuthoringProject, lastOutput } from "./project.js";

export const DRAFTERS = ["loop-drafter", "role-drafter"];

const DRAFTABLE = /^((loops|agents)\/[a-z][a-z0-9-]{0,63}\.md|workflows\/[a-z][a-z0-9-]{0,63}\.js)$/;

const Draft = z.object({
  summary: z.string(),
  files: z.array(z.object({ path: z.string(), text: z.string() })),
});

const readFile = operationsOn<Library>()({
  name: "read_library_file",
  summary: "Read one of the project's loop definitions, scripts or roles.",
  input: z.object({ kind: z.enum(["loop", "script", "role"]), name: z.string() }),
  output: z.object({ text: z.string() }),
  run: (library, { kind, name }) => ({ text: library.text(kind, name) }),
});

export function briefDrafter({ dir }: AuthoringProject, { run, input }: StepContext): Workplace {
  const library = readLibrary(libraryDirOf(dir));
  const roles = library.names("role").map((name) => ({
    name,
    description: /^description: (.*)/m.exec(library.text("role", name))?.[1],
  }));
  const manual = readText(packagePath("docs", "loops.md"));
  const built_in_roles = Object.entries(BUILT_IN_ROLES)
    .filter(([, role]) => suitsSide(role, run.side))
    .map(([name, { description }]) => ({ name, description, output: library.role(name).output }));
  return {
    input: {
      ...(input as object),
      side: run.side,
      manual,
      loops: summariesOf(library),
      roles,
      built_in_roles,
    },
    toolbox: toolbox([readFile], library),
  };
}

function lastDraft({ dir }: AuthoringProject, context: StepContext) {
  const { summary, files: drafted } = Draft.parse(lastOutput(context, ...DRAFTERS));
  const present = readLibrary(libraryDirOf(dir)).files;
  const files = Object.fromEntries(drafted.map(({ path, text }) => [path, text.replaceAll("\r\n", "\n")]));
  // Only a script that was drafted is stamped, so a definition changed without it stays stale.
  for (const [path, text] of Object.entries(files)) {
    const definition = pathOf("loop", nameOf(path));
    if (path.startsWith("workflows/"))
      files[path] = stamped(text, files[definition] ?? present[definition] ?? "");
  }
  return { summary, files, present };
}

export async function checkDraft(
  project: AuthoringProject,
  context: StepContext,
): Promise<{ defects: string[] }> {
  const { files, present } = lastDraft(project, context);
  const strays = Object.keys(files).filter((path) => !DRAFTABLE.test(path));
  if (strays.length > 0) {
    return {
      defects: strays.map((path) => `${path} is not loops/NAME.md, workflows/NAME.js or agents/NAME.md.`),
    };
  }
  const problems = await orRefusal(() => whyUnsuitable(files, present, context));
  const defects = await defectsOf(present, files, { side: context.run.side });
  return { defects: [...unseenIn(files), ...problems, ...defects] };
}

/** Why a draft, even a valid one, does not suit this project or this request. */
function whyUnsuitable(files: LibraryFiles, present: LibraryFiles, { run }: StepContext): string[] {
  const library = libraryOf({ ...present, ...files });
  const problems: string[] = [];
  for (const path of Object.keys(files)) {
    const file = isLoop(path) ? library.definition(nameOf(path)) : library.role(nameOf(path));
    if (!suitsSide(file, run.side)) problems.push(`${path} is not for the ${run.side}'s side.`);
    if ("built_in" in file && file.built_in && !(path in present)) {
      problems.push(`${path} cannot be built in, as Holdout has no code for it.`);
    }
  }
  const { regenerate } = run.args;
  if (typeof regenerate === "string") {
    const [definition, script] = [pathOf("loop", regenerate), pathOf("script", regenerate)];
    if (definition in files) problems.push(`${definition} is the owner's own text: leave it out.`);
    if (!(script in files)) problems.push(`The draft lacks ${script}.`);
  }
  return problems;
}

function powersOf({ name, tools, command }: Role): string {
  if (command) return `${name} RUNS A COMMAND on this machine: ${JSON.stringify(command)}`;
  if (!tools)
    return `${name} lists no tools, so it gets none of Claude Code's and all that Holdout offers it.`;
  return tools.length > 0 ? `${name} ASKS FOR TOOLS: ${tools.join(", ")}` : `${name} has no tools.`;
}

export async function installDraft(project: AuthoringProject, context: StepContext): Promise<OwnerAnswer> {
  const { defects } = await checkDraft(project, context);
  if (defects.length > 0) throw new RunError("refused", `The draft fails its check: ${defects.join(" ")}`);

  const { summary, files } = lastDraft(project, context);
  const dir = libraryDirOf(project.dir);
  const changes = changesIn(dir, files);
  const roles = Object.keys(files).filter(isRole).map(nameOf);
  const powers = roles.map((name) => powersOf(libraryOf(files).role(name)));
  const question = changes.length > 0 ? "Install this draft in .claude/?" : "Use what is there, as it is?";
  const preface = [...powers, `The drafter says: ${JSON.stringify(summary)}`].join("\n");
  return installIfApproved(dir, { question, preface, changes }, context);
}
