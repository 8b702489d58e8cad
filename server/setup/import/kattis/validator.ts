/** A package's way of judging, as fields of the sheet. */
import { copyFile, lstat, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { listTree, makeWay } from "../../../deliverable/tree.js";
import { type Installing, install } from "../../../measure/install.js";
import { cannotImport } from "../source.js";
import type { JudgeSettings } from "./judge.js";
import { type ProblemPackage, type TestCase } from "./package.js";
import { asDeliverable, readProgram } from "./programs.js";

export const VALIDATOR_DIR = "validator";

type SheetFields = Record<string, unknown>;

/** Samples lie in a folder of this name, so that none has a hidden test's id. */
export const sampleId = ({ name }: TestCase): string => `sample/${name}`;

/** The format's default validator is the `tokens` grader. */
export function defaultValidator({ samples, secret }: ProblemPackage): SheetFields {
  const cases = [...secret, ...samples];
  const lacking = cases.find(({ answer }) => !answer);
  if (lacking) throw cannotImport(`${lacking.input} has no .ans file beside it.`);
  const [fields = {}, ...others] = cases.map(({ flags }) => fieldsFor(flags));
  if (others.some((other) => JSON.stringify(other) !== JSON.stringify(fields)))
    throw cannotImport(
      "Its test cases give the default validator different flags, and a task has one grader.",
    );
  return fields;
}

function fieldsFor(flags: readonly string[]): SheetFields {
  const match = { ignore_case: "ascii" as string | false, keep_spacing: false, numbers_as_text: true };
  const tolerance = { absolute: 0, relative: 0 };
  for (const rest = [...flags]; rest.length > 0; ) {
    const flag = rest.shift() as string;
    const kind = /^float_(absolute_|relative_|)tolerance$/.exec(flag)?.[1];
    if (flag === "case_sensitive") match.ignore_case = false;
    else if (flag === "space_change_sensitive") match.keep_spacing = true;
    else if (kind === undefined) throw cannotImport(`The default validator has no flag ${flag}.`);
    else {
      const margin = Number(rest.shift());
      if (!(margin >= 0)) throw cannotImport(`The flag ${flag} needs a number after it.`);
      if (kind !== "relative_") tolerance.absolute = margin;
      if (kind !== "absolute_") tolerance.relative = margin;
      match.numbers_as_text = false;
    }
  }
  return {
    "benchmark.grader": "tokens",
    "benchmark.match": match,
    ...(!match.numbers_as_text && { "benchmark.tolerance": tolerance }),
  };
}

/** Builds the package's own validator in a sandbox, and puts it with its adapter in `dir`. */
export async function customValidator(
  source: ProblemPackage,
  path: string,
  dir: string,
  installing: Installing,
): Promise<SheetFields> {
  const program = readProgram(source, path);
  if (!program) throw cannotImport(`Its output validator, ${path}, is in no known language.`);
  const built = await install(await asDeliverable(program, join(dir, "validator.zip")), installing);
  if (!built.ok) throw cannotImport(`Its output validator could not be built.\n${built.log || built.reason}`);

  const into = join(dir, VALIDATOR_DIR);
  await mkdir(into);
  try {
    // A link that the build left could name any file on this machine. `.local` holds a compiler's cache.
    for (const file of await listTree(built.dir, (name) => name === ".local")) {
      if ((await lstat(join(built.dir, file))).isFile())
        await copyFile(join(built.dir, file), await makeWay(into, `program/${file}`));
    }
  } finally {
    await built.dispose();
  }
  await copyFile(join(import.meta.dirname, "judge.js"), join(into, "judge.mjs"));
  await writeFile(join(into, "settings.json"), `${JSON.stringify(settingsOf(source, built.run), null, 2)}\n`);

  const judge = ["node", `${VALIDATOR_DIR}/judge.mjs`];
  const files = [VALIDATOR_DIR];
  return source.isInteractive
    ? { "benchmark.interface": "runner", "benchmark.runner": { files, test: [...judge, "interact"] } }
    : { "benchmark.grader": { command: [...judge, "grade"], files } };
}

function settingsOf({ samples, secret }: ProblemPackage, run: string): JudgeSettings {
  const flags = secret[0]?.flags ?? [];
  const cases = [...samples.map((sample) => ({ ...sample, name: sampleId(sample) })), ...secret];
  const others = cases.filter((each) => each.flags.join("\0") !== flags.join("\0"));
  return { run, flags, flagsOf: Object.fromEntries(others.map((each) => [each.name, each.flags])) };
}
