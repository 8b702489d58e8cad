/** Whether a commit's message says enough to be a task. */
import type { Checkout } from "../../../support/git.js";
import { editableBy, matcher, type RepositoryTerms } from "../../../task/settings/repository.js";
import { changedByFix } from "../../repository/source.js";

export interface Commit {
  fix: string;
  /** Its first parent. Empty if it has none. */
  start: string;
  subject: string;
}

const MIN_WORDS = 5;
const MAX_NAMED = 5;

/** What points elsewhere, and says nothing itself. */
const REFERENCE =
  /^Merge (pull request|branch) .*$|https?:\/\/\S+|\b((fix|close|resolve)[sd]?|fixe[sd]|see|issue)?:? ?#\d+|#\d+/gim;
const DEFINITION =
  /\b(?:def|class|function|func|fn|struct|enum|export (?:const|let)) +(?:\([^)]*\) *)?([A-Za-z_]\w*)/g;

export async function whyThin(
  git: Checkout,
  commit: Commit,
  text: string,
  terms: RepositoryTerms,
): Promise<string | undefined> {
  const words = [...new Intl.Segmenter("en", { granularity: "word" }).segment(text.replace(REFERENCE, " "))];
  if (words.filter(({ isWordLike }) => isWordLike).length < MIN_WORDS)
    return `it has fewer than ${MIN_WORDS} words`;

  const changed = await changedByFix({ git, ...commit });
  const diffOf = async (paths: string[]): Promise<string> =>
    paths.length === 0
      ? ""
      : git.run(["diff-tree", "-r", "-p", "-U0", commit.start, commit.fix, "--", ...paths]);
  const [code, tests] = await Promise.all([
    diffOf(changed.filter(editableBy(terms))),
    diffOf(changed.filter(matcher(terms.test_files))),
  ]);
  const [before, said, used] = [wordsIn(linesOf(code, "-")), wordsIn(text), wordsIn(linesOf(tests, "+"))];
  const defined = new Set([...linesOf(code, "+").matchAll(DEFINITION)].map(([, name]) => name as string));
  const unsaid = [...defined].filter((name) => used.has(name) && !before.has(name) && !said.has(name));
  return unsaid.length > 0
    ? `the tests use ${unsaid.slice(0, MAX_NAMED).join(", ")}, which the commit adds and does not mention`
    : undefined;
}

const wordsIn = (text: string): Set<string> => new Set(text.match(/\w+/g));

const linesOf = (diff: string, sign: "+" | "-"): string =>
  diff
    .split("\n")
    .filter((line) => line.startsWith(sign) && !line.startsWith(sign.repeat(3)))
    .join("\n");
