/** With tests that were written first: those that cannot run on the start, where they do not load or compile. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Test } from "../../../benchmark-store/test.js";
import { isGuarded, type SuiteSetting, type TreeReport } from "../../measure/repository/run.js";
import { asTest, fileOf } from "../../measure/repository/tests.js";
import { canIsolate, MUST_FIX, MUST_KEEP, matcher } from "../../task/settings/repository.js";
import { declaredTests } from "./hidden.js";

interface Runs {
  /** The start, with the hidden tests and without them. */
  direct: TreeReport;
  own: TreeReport;
  /** The start's own tests that pass, but that the hidden ones keep from being built. */
  unbuilt: ReadonlySet<string>;
}

/** As the source has it, with no class or module. */
const declaredAs = (id: string): string => `${fileOf(id)}::${id.split("::").at(-1)}`;

export function unseenTests(setting: SuiteSetting, runs: Runs): Test[] {
  const { terms, hidden } = setting;
  const { direct, own, unbuilt } = runs;
  const reported = new Set(direct.results.map(({ id }) => fileOf(id)));
  const declared = hidden.paths
    .filter(matcher(terms.test_files))
    .filter((file) => !reported.has(file))
    .flatMap((file) => declaredTests(file, readFileSync(join(hidden.dir, file), "utf8")));

  const isCtest = terms.framework === "ctest";
  const kept = [...unbuilt].filter(
    (id) => isCtest || !hidden.paths.includes(fileOf(id)) || declared.includes(declaredAs(id)),
  );
  const keptNames = new Set(kept.map(declaredAs));
  const mode = canIsolate(terms.framework) ? "isolated" : "shared";
  const guarded = terms.framework === "go" || terms.framework === "cargo" || undefined;
  const mustFix = isCtest
    ? unbuiltPrograms(runs)
    : declared
        .filter((test) => !keptNames.has(test))
        .map((test) => asTest({ test, runs: mode, unseen: true, guarded }, MUST_FIX));
  return [
    ...mustFix,
    ...kept.map((test) =>
      asTest({ test, runs: mode, guarded: isGuarded(own, test) || undefined }, MUST_KEEP),
    ),
  ];
}

/** CTest reports a program that was not built as skipped. It is taken to have a decoy if all the others do. */
function unbuiltPrograms({ direct, own }: Runs): Test[] {
  const known = new Set(own.results.map(({ id }) => id));
  const passing = own.results.filter(({ status }) => status === "passed");
  const guarded = (passing.length > 0 && passing.every(({ id }) => isGuarded(own, id))) || undefined;
  return direct.results
    .filter(({ id, status }) => status === "skipped" && !known.has(id))
    .map(({ id }) => asTest({ test: id, runs: "shared", guarded }, MUST_FIX));
}
