/**
 * Test files that join a repository's benchmark after `init`. Each file is one test, whose input is its
 * source. It runs in a process of its own, and always apart from the code, whose sandbox never holds it.
 */
import { posix } from "node:path";
import { type Test, valueText } from "../../../benchmark-store/test.js";
import type { ReferenceAnswer } from "../../benchmark/types.js";
import { sha256 } from "../../support/digest.js";
import { truncate } from "../../support/text.js";
import { MUST_FIX, MUST_KEEP, matcher } from "../../task/settings/repository.js";
import type { Answer } from "../outcome.js";
import { runOnTree, type SuiteSetting, type TreeRun } from "./run.js";
import { type AddedFile, addedFileOf, answerTo, isAdded, PASSED, pathOfTest, recordingsOf } from "./tests.js";

/** Runs on the fix after the one that is recorded, to find a file that passes by chance. */
const REPEATS = 2;
const MAX_MESSAGE_CHARACTERS = 600;

type SourceFile = AddedFile & { source: string };

function runFile(
  setting: SuiteSetting,
  { file, source }: Omit<SourceFile, "tests">,
  run: Omit<TreeRun, "mode">,
) {
  return runOnTree(setting, { ...run, mode: "isolated", added: { file, source } });
}

/** It passes if every test in it that passed on the fix does. */
async function answerOfFile(
  setting: SuiteSetting,
  tree: string,
  added: SourceFile,
  signal?: AbortSignal,
): Promise<Answer> {
  const recordings = recordingsOf(added.tests);
  const only = new Set(added.tests.map(({ id }) => id));
  const { results, log } = await runFile(setting, added, { tree, only, recordings, signal });
  for (const id of only) {
    const result = results.find((each) => each.id === id);
    if (!result) return { failure: "crash", stderr: log };
    if (result.status !== "passed") return answerTo(result);
  }
  return PASSED;
}

export const answerOfAdded = (
  setting: SuiteSetting,
  tree: string,
  test: Pick<Test, "input" | "expected">,
  signal?: AbortSignal,
): Promise<Answer> =>
  answerOfFile(setting, tree, { ...addedFileOf(test), source: valueText(test.input) }, signal);

/** A path beside its neighbour, so that the same settings and relative imports apply. No worker can guess its name. */
function placeBeside(neighbour: string, source: string, { terms }: SuiteSetting): string {
  const mark = sha256(source).slice(0, 12);
  const name = posix.basename(neighbour);
  const [after, before] = [name.replace(/(?=\.|$)/, `_${mark}`), `t${mark}_${name}`].map((each) =>
    posix.join(posix.dirname(neighbour), each),
  ) as [string, string];
  return [after, before].find(matcher(terms.test_files)) ?? after;
}

/** The suite's file that is most like one of the owner's: by its path, its name, its folder or its ending. */
function mostAlike(path: string, files: string[]): string {
  const likenesses = [
    (file: string) => `/${file}`.endsWith(`/${path}`),
    (file: string) => posix.basename(file) === posix.basename(path),
    (file: string) => `/${posix.dirname(file)}`.endsWith(`/${posix.dirname(path)}`),
    (file: string) => posix.extname(file) === posix.extname(path),
  ];
  return likenesses.flatMap((isAlike) => files.find(isAlike) ?? [])[0] ?? (files[0] as string);
}

/** Records a proposed file on the fix, and sorts it by what it does on the start. */
export async function tryAdded(
  setting: SuiteSetting,
  trees: { start: string; fix: string },
  { id: name, input }: Test,
  parent?: Test,
): Promise<ReferenceAnswer> {
  if (!isAdded({ input })) return { fault: "its input must be the text of a test file" };
  const source = valueText(input);
  const neighbour = parent ? pathOfTest(parent) : mostAlike(name, setting.plan.groups.flat());
  const file = placeBeside(neighbour, source, setting);

  const { results, log } = await runFile(setting, { file, source }, { tree: trees.fix });
  const ran = results.filter(({ status }) => status !== "skipped");
  const failing = ran.find(({ status }) => status !== "passed");
  if (failing) {
    const why = truncate(failing.message ?? failing.status, MAX_MESSAGE_CHARACTERS);
    return { fault: `${failing.id} fails on the fix, when it is run apart from the code: ${why}` };
  }
  if (ran.length === 0) return { fault: `no test in it ran: ${log.slice(-MAX_MESSAGE_CHARACTERS)}` };

  const recorded: AddedFile = { file, tests: ran.map(({ id, recording }) => ({ id, recording })) };
  const passesOn = async (tree: string): Promise<boolean> =>
    (await answerOfFile(setting, tree, { ...recorded, source })) === PASSED;
  for (let repeat = 0; repeat < REPEATS; repeat++)
    if (!(await passesOn(trees.fix))) return { fault: "it does not pass on the fix every time" };
  return { expected: JSON.stringify(recorded), topic: (await passesOn(trees.start)) ? MUST_KEEP : MUST_FIX };
}
