/**
 * `project-setup`. The planner is never shown a test or an error that quotes one, and cannot choose
 * which files workers see. Its task is scanned all the same, because the owner's notes may quote a test.
 */
import { existsSync, readdirSync } from "node:fs";
import { relative, resolve } from "node:path";
import { z } from "zod";
import { BASE_LAYER, type LayerTest } from "../../benchmark-store/test.js";
import { readTests } from "../benchmark/import/read-tests.js";
import { scanForLeaks } from "../benchmark/leaks/scan.js";
import { exampleTexts } from "../benchmark/leaks/secrets.js";
import {
  Fields,
  libraryDirOf,
  type OwnerAnswer,
  RunError,
  readLibrary,
  type StepContext,
  type Workplace,
} from "../loops/index.js";
import { summariesOf } from "../loops/runtime.js";
import { parseYaml } from "../support/yaml.js";
import { layoutOf, SHEET_NAME } from "../task/layout.js";
import { SheetFile } from "../task/sheet.js";
import { editSheet } from "../task/sheet-file.js";
import { orRefusal, unseenIn } from "./defects.js";
import { changesIn, installIfApproved, textAt } from "./install.js";
import { type AuthoringProject, lastOutput } from "./project.js";

export const PLANNER = "setup-planner";

const SETTABLE = {
  validator:
    /^(budget|attempts|limits\.\w+|review\.(loop|params)|benchmark\.(tests|interface|grader|tolerance|(fields|pass)\.\w+))$/,
  worker: /^(loop|params|limits\.\w+)$/,
};

const Plan = z.object({ summary: z.string(), task: z.string().nullable(), fields: Fields });

function sheetText({ dir }: AuthoringProject): string {
  const { sheetFile, databaseFile } = layoutOf(dir);
  if (!existsSync(databaseFile)) return textAt(sheetFile) ?? "";
  throw new RunError("refused", `${dir} is already set up, and its terms are frozen. Use a new folder.`);
}

/** The owner's flags lie over whatever is planned. */
const withFlags = (project: AuthoringProject, { run }: StepContext, planned: Fields = {}): string =>
  editSheet(sheetText(project), { ...planned, ...Fields.parse(run.args.fields ?? {}) });

const taskPath = ({ dir }: AuthoringProject, sheet: string): string =>
  resolve(dir, parseYaml(z.object({ task: SheetFile.shape.task }), sheet, SHEET_NAME).task);

export function briefPlanner(project: AuthoringProject, call: StepContext): Workplace {
  const sheet = withFlags(project, call);
  return {
    input: {
      ...(call.input as object),
      side: call.run.side,
      sheet,
      sheet_schema: z.toJSONSchema(project.sheet ?? SheetFile, { io: "input" }),
      task: textAt(taskPath(project, sheet)),
      files: readdirSync(project.dir)
        .filter((name) => !name.startsWith("."))
        .slice(0, 200),
      loops: summariesOf(readLibrary(libraryDirOf(project.dir))).filter(({ kind }) => kind === "task"),
    },
  };
}

function lastPlan(project: AuthoringProject, context: StepContext) {
  const plan = Plan.parse(lastOutput(context, PLANNER));
  const settable = SETTABLE[context.run.side];
  const barred = Object.keys(plan.fields).filter((field) => !settable.test(field));
  const sheet = withFlags(project, context, barred.length > 0 ? {} : plan.fields);
  const files: Record<string, string> = { [SHEET_NAME]: sheet };
  // A worker's task is its validator's to write.
  if (plan.task && context.run.side === "validator")
    files[relative(project.dir, taskPath(project, sheet))] = plan.task;
  return { ...plan, barred, sheet, files };
}

interface Findings {
  /** For the planner. */
  defects: string[];
  /** For the owner alone, as they may quote a test. */
  test_faults: string[];
}

export async function checkPlan(project: AuthoringProject, context: StepContext): Promise<Findings> {
  const { task, barred, sheet: text, files } = lastPlan(project, context);
  const library = readLibrary(libraryDirOf(project.dir));
  const defects = [...barred.map((field) => `${field} is for the owner to set.`), ...unseenIn(files)];
  defects.push(
    ...(await orRefusal(() => {
      const { loop, params } = project.sheet
        ? parseYaml(project.sheet, text, SHEET_NAME)
        : parseYaml(SheetFile, text, SHEET_NAME).review;
      library.params(loop, params);
      return [];
    })),
  );
  if (defects.length > 0 || context.run.side === "worker") return { defects, test_faults: [] };

  const { benchmark } = parseYaml(SheetFile, text, SHEET_NAME);
  const { topic, input, expected, id } = benchmark.fields;
  const ownersTask = textAt(taskPath(project, text));
  if (!task && ownersTask === null) defects.push("There is no task yet: write one.");
  if (
    [input, expected, id].flat().some((field) => field.trim().toLowerCase() === topic.trim().toLowerCase())
  ) {
    defects.push("Feedback names topics, so benchmark.fields.topic must be a column of its own.");
  }
  const test_faults = await orRefusal(async () => {
    const lines = await quotingLines(project.dir, benchmark, task ?? "", ownersTask ?? "");
    if (lines.length > 0) defects.push(`These lines of the task quote a hidden test: ${lines.join(", ")}.`);
    return [];
  });
  return { defects, test_faults };
}

async function quotingLines(dir: string, terms: SheetFile["benchmark"], task: string, known: string) {
  async function* read(path: string | null, examples: boolean): AsyncGenerator<LayerTest[]> {
    if (!path) return;
    for await (const tests of readTests({ dir, terms, file: resolve(dir, path) }, { examples })) {
      yield tests.map((test, position) => ({ ...test, layer: BASE_LAYER, position }));
    }
  }
  const publicTexts = [known];
  for await (const examples of read(terms.examples, true)) publicTexts.push(...exampleTexts(examples));
  const leaks = await scanForLeaks(task, { tests: read(terms.tests, false), publicTexts });
  return leaks.map(({ line }) => line);
}

export async function writePlan(project: AuthoringProject, context: StepContext): Promise<OwnerAnswer> {
  const faults = Object.values(await checkPlan(project, context)).flat();
  if (faults.length > 0) throw new RunError("refused", `The plan fails its check: ${faults.join(" ")}`);

  const { summary, files } = lastPlan(project, context);
  const proposal = {
    question: "Set the project up with this sheet?",
    preface: `The planner says: ${JSON.stringify(summary)}`,
    changes: changesIn(project.dir, files),
    context: Number.MAX_SAFE_INTEGER,
  };
  return installIfApproved(project.dir, proposal, context);
}
