/** Public problem packages, whose judges have labelled each solution with the verdict that it should get. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { needsPublicData } from "../support/files.js";
import {
  importKattis,
  labelledSolutions,
  serveImported,
  unpackPackages,
  verdictOf,
} from "../support/kattis.js";

const isWhole = Boolean(process.env.HOLDOUT_TEST_CONTEST);

/** One for each validator and way of failing. The others take minutes to compile and to time out. */
const FEW = [
  "different/accepted/different.c",
  "different/accepted/different_py3.py",
  "guess/accepted/guess.cc",
  "guess/run_time_error/guess_rte.c",
  "guess/wrong_answer/guess.py",
  "hello/accepted/hello.py",
  "oddecho/accepted/js.py",
  "oddecho/partially_accepted/sol.py",
];

/** Where Holdout's verdict is not the label. */
const EXCEPTIONS = {
  // On a slow machine, filling 512 MB takes longer than the limit that "Hello World" has set.
  "hello/run_time_error/memory_limit.cc": /run_time_error|time_limit_exceeded/,
  // A `.py` file is run as Python 3.
  "different/accepted/different_py2.py": "run_time_error",
  // Wrong, but under CPython also too slow for a limit that only solutions in C++ have set.
  "radar/wrong_answer/radar_ulf.py": /wrong_answer|time_limit_exceeded/,
  // Right, but it counts to 100 million for each line. Only `accepted` solutions set the time limit.
  "different/slow_accepted/different_slow.py": "time_limit_exceeded",
  // Holdout counts tests, and gives no points.
  "oddecho/partially_accepted/sol.py": /wrong_answer|run_time_error/,
};

async function judgeAll(t, name, problems) {
  const source = unpackPackages(t, name);
  const pathOf = (task, solution) => join(source, task, "submissions", solution);
  if (!isWhole) {
    for (const task of problems)
      for (const solution of labelledSolutions(join(source, task)))
        if (!FEW.includes(`${task}/${solution}`)) rmSync(pathOf(task, solution));
  }
  const imported = await importKattis(t, source, { budget: 100 });
  t.same(imported.tasks, problems);
  const { judge } = await serveImported(t, imported);
  for (const task of problems) {
    for (const solution of labelledSolutions(join(source, task))) {
      const file = pathOf(task, solution);
      const verdict = verdictOf(await judge(task, file), { isInteractive: task === "guess" });
      const label = solution.split("/")[0];
      const excepted = EXCEPTIONS[`${task}/${solution}`];
      t.match(verdict, excepted || label, `${task}/${solution}: ${verdict}`);
    }
  }
}

await t.test("the format's examples", needsPublicData, (t) =>
  judgeAll(t, "examples", ["different", "guess", "hello", "oddecho"]),
);

const contest = {
  skip: needsPublicData.skip || (!isWhole && "set HOLDOUT_TEST_CONTEST=1; it takes ten minutes"),
};
await t.test("KTH Challenge 2014", contest, (t) =>
  judgeAll(t, "kth-challenge-2014", [
    "absurdistan2",
    "cowcrane",
    "falling",
    "intercept",
    "numbertree",
    "pizzaproblems",
    "radar",
    "tomosynthesis",
    "vonwalken",
  ]),
);
