/** `run case …` and `run failures`. */
import { type Case, type CaseResult, INCUMBENT, type Journal } from "../../../../server/loops/index.js";
import {
  addCase,
  caseNamed,
  failuresByDay,
  listCases,
  markFixed,
  removeCase,
  replayCase,
} from "../../../../server/loops/runtime.js";
import { EXIT } from "../../../../server/support/refusal.js";
import { truncate } from "../../../../server/support/text.js";
import type { Define } from "../../commands.js";
import { runBranch } from "../../loops/follow.js";
import { withJournal, withLoops } from "../../loops/project.js";
import { numberBetween } from "../../options.js";
import { type JsonOption, report, subcommand, table } from "../../output.js";

export const defineCases: Define = (run) => {
  const cases = run.command("case").description("Keep failed runs as named cases, and run them as a suite");

  subcommand(cases, "add <run> <name>", "Keep a failed run as a case")
    .option("--kind <kind>", "your own word for the weakness (default: the failure's kind)")
    .option("--note <text>", "what went wrong")
    .action(async (id: string, name: string, options: JsonOption & { kind?: string; note?: string }) => {
      const kept = await withJournal((journal) =>
        addCase(journal, { ...options, run: id, name }, Date.now()),
      );
      report(options, kept, () => `Kept ${id} as the case ${name} (${kept.kind}).`);
    });

  subcommand(cases, "list", "List the cases").action(async (options: JsonOption) => {
    const all = await withJournal(listCases);
    report(options, { cases: all }, () =>
      table(
        all.map((each) => ({ ...each })),
        "No cases.",
      ),
    );
  });

  subcommand(cases, "remove <name>", "Drop a case, and keep its run").action(
    async (name: string, options: JsonOption) => {
      await withJournal((journal) => removeCase(journal, caseNamed(journal, name)));
      report(options, { removed: name }, () => `Removed the case ${name}.`);
    },
  );

  subcommand(
    cases,
    "run [name]",
    "Replay a case, or all of them, against the present files; exits 1 unless all are fixed",
  )
    .option("--live", "branch each case that is not fixed from its failure, which calls its roles")
    .action((name: string | undefined, options: JsonOption & { live?: boolean }) =>
      withJournal((journal) =>
        runSuite(journal, name ? [caseNamed(journal, name)] : listCases(journal), options),
      ),
    );

  subcommand(run, "failures", "Count failed runs by kind and day")
    .option("--loop <name>", "only runs of this loop")
    .option("--days <n>", "how far back to count", numberBetween(1, 3660), 30)
    .action(async (options: JsonOption & { days: number; loop?: string }) => {
      const failures = await withJournal((journal) => failuresByDay(journal, options, Date.now()));
      report(options, { failures }, () => table(failures, "No failures."));
    });
};

async function runSuite(
  journal: Journal,
  suite: Case[],
  options: JsonOption & { live?: boolean },
): Promise<void> {
  const cases: CaseResult[] = [];
  for (const kept of suite) {
    const replayed = await replayCase(journal, ".", kept);
    cases.push(options.live && replayed.result !== "fixed" ? await tryLive(journal, kept) : replayed);
  }
  const ok = cases.every(({ result }) => result === "fixed");
  report(options, { ok, cases }, () =>
    table(
      cases.map((each) => ({ ...each, detail: truncate(each.detail, 80) })),
      "No cases.",
    ),
  );
  if (!ok) process.exitCode = EXIT.no;
}

async function tryLive(journal: Journal, kept: Case): Promise<CaseResult> {
  const { name, kind } = kept;
  const { id, status, failure } = await withLoops(async (owner) => {
    const { runs } = await owner.call("branch_run", { id: kept.run, variants: [{ label: INCUMBENT }] });
    return runBranch(owner, runs[0] as (typeof runs)[number]);
  });
  if (status === "done") markFixed(journal, kept, id);
  return {
    name,
    kind,
    result: status === "done" ? "fixed" : "failing",
    detail: failure?.message ?? `Run ${id} is ${status}.`,
  };
}
