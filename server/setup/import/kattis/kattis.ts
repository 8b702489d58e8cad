/** `holdout import kattis`: one problem package, or a folder of them. */
import { existsSync, readdirSync } from "node:fs";
import { copyFile, cp, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Test } from "../../../../benchmark-store/test.js";
import { readTests } from "../../../benchmark/import/read-tests.js";
import { createMeasurer } from "../../../measure/measurer.js";
import { projectSandbox } from "../../../relay/project-sandbox.js";
import type { Sandbox } from "../../../sandbox/types.js";
import { Refusal } from "../../../support/refusal.js";
import { parseYaml } from "../../../support/yaml.js";
import { layoutOf, SHEET_NAME } from "../../../task/layout.js";
import { BYTES } from "../../../task/settings/reading.js";
import { Sheet } from "../../../task/sheet.js";
import { editSheet } from "../../../task/sheet-file.js";
import { cannotImport } from "../source.js";
import type { ImportFormat, ImportRequest, TaskDraft } from "../types.js";
import { PROBLEM_FILE, type ProblemPackage, readPackage, type TestCase } from "./package.js";
import { timeLimitFor, tryAccepted } from "./solutions.js";
import { asText, readStatement } from "./statement.js";
import { customValidator, defaultValidator, sampleId, VALIDATOR_DIR } from "./validator.js";

const [TESTS_DIR, EXAMPLES_DIR, REFERENCE] = ["tests", "examples", "reference.zip"];
/** For one test of an accepted solution, while the time limit is not known. */
const TRIAL_SECONDS = 60;

const isPackage = (dir: string): boolean => existsSync(join(dir, PROBLEM_FILE));

export const kattis: ImportFormat = {
  async *find(request) {
    const { source, env } = request;
    const folders = isPackage(source)
      ? [source]
      : readdirSync(source)
          .sort()
          .map((name) => join(source, name))
          .filter((dir) => isPackage(dir) || existsSync(join(dir, "data", "secret")));
    if (folders.length === 0) {
      throw new Refusal(
        "bad_input",
        `There is no ${PROBLEM_FILE} in ${source}, or in a folder in it.`,
        "Name a problem package, or the folder that holds several.",
      );
    }
    const sandbox = projectSandbox({ dir: source, sheet: sheetOf({}), hiddenPaths: [source] }, env);
    try {
      await sandbox.check();
      for (const dir of folders) {
        const name = basename(dir);
        const contest = basename(dirname(dir));
        yield {
          name,
          origin: `kattis/${contest}/${name}`,
          otherName: `${contest}-${name}`,
          write: (draft) => writeProblem(readPackage(dir), draft, request, sandbox),
        };
      }
    } finally {
      await sandbox.close();
    }
  },
};

const sheetOf = (fields: Record<string, unknown>): Sheet =>
  parseYaml(Sheet, editSheet("", { "benchmark.tests": TESTS_DIR, ...fields }), SHEET_NAME);

async function writeProblem(
  source: ProblemPackage,
  draft: TaskDraft,
  request: ImportRequest,
  sandbox: Sandbox,
): Promise<void> {
  const { problem, samples, secret, validator } = source;
  const { text, assets } = await readStatement(source, draft.dir);
  await writeFile(join(draft.dir, "task.md"), text);
  for (const each of secret) await copyCase(each, join(draft.dir, TESTS_DIR, each.name));
  for (const each of samples) await copyCase(each, join(draft.dir, EXAMPLES_DIR, sampleId(each)));
  if (source.isScored)
    draft.warn("Its test cases are counted, and its groups are topics. It gives no points.");

  const fields: Record<string, unknown> = {
    ...(assets.length > 0 && { assets }),
    "benchmark.tests": TESTS_DIR,
    ...(samples.length > 0 && { "benchmark.examples": EXAMPLES_DIR }),
    "benchmark.encoding": BYTES,
    "benchmark.source": asText(problem.source) || null,
    "limits.memory_mb": problem.limits.memory,
    "limits.output_mb": problem.limits.output,
  };
  const work = await sandbox.scratch();
  try {
    const judgeDir = join(work.path, "judge");
    await mkdir(judgeDir);
    if (validator) {
      const installing = { sandbox, limits: sheetOf({}).limits };
      Object.assign(fields, await customValidator(source, validator, judgeDir, installing));
      await cp(join(judgeDir, VALIDATOR_DIR), join(draft.dir, VALIDATOR_DIR), { recursive: true });
    } else Object.assign(fields, defaultValidator(source));

    const given = (request.fields["limits.test_seconds"] as number | undefined) ?? problem.limits.time_limit;
    const sheet = sheetOf({ ...fields, "limits.test_seconds": given ?? TRIAL_SECONDS, ...request.fields });
    const folders = { ...layoutOf(work.path, work.path), graderDir: judgeDir, harnessDir: judgeDir };
    const measurer = createMeasurer({ sandbox, project: { ...folders, sheet, reference: null } });
    const { passed, failed } = await tryAccepted(source, {
      sandbox,
      measurer,
      tests: await testsOf(draft.dir, sheet),
      dir: work.path,
      firstOnly: given !== undefined,
      onProgress: (message) => request.onProgress(`${basename(source.dir)}: ${message}`),
    }).finally(() => measurer.close());

    const failures = failed.length > 0 && `These accepted solutions do not pass here: ${failed.join(", ")}.`;
    const [fastest, slowest] = [passed[0], passed.at(-1)];
    const seconds = given ?? (slowest && timeLimitFor(slowest.seconds, source));
    if (seconds === undefined) {
      const why = failures || "It has no accepted solution in a language that is installed.";
      throw cannotImport(`${why} So its time limit is not known: give one with --test-seconds.`);
    }
    if (failures) draft.warn(failures);
    if (fastest) await copyFile(fastest.zip, join(draft.dir, REFERENCE));
    await draft.writeSheet({
      ...fields,
      ...(fastest && { "benchmark.reference": REFERENCE }),
      "limits.test_seconds": seconds,
    });
  } finally {
    await work.remove();
  }
}

async function copyCase({ input, answer }: TestCase, stem: string): Promise<void> {
  await mkdir(dirname(stem), { recursive: true });
  await copyFile(input, `${stem}.in`);
  if (answer) await copyFile(answer, `${stem}.ans`);
}

/** As `init` will read them. */
async function testsOf(dir: string, { benchmark: terms }: Sheet): Promise<Test[]> {
  const tests: Test[] = [];
  for (const folder of [terms.examples ?? [], terms.tests].flat())
    for await (const some of readTests({ file: join(dir, folder), terms, dir })) tests.push(...some);
  return tests;
}
