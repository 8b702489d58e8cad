import { resolve } from "node:path";
import { setUpTasks, verifyEach } from "../../../server/setup/collection/verify.js";
import type { ProbeFindings, ProbeTally } from "../../../server/setup/probe/findings.js";
import { probe } from "../../../server/setup/probe/probe.js";
import { EXIT, Refusal } from "../../../server/support/refusal.js";
import { paragraphs, plural } from "../../../server/support/text.js";
import { isCollection, readCollection, taskNameOf } from "../../../server/task/collection.js";
import type { Define } from "../commands.js";
import { numberBetween, repeated, untilInterrupted } from "../options.js";
import { JSON_FLAG, type JsonOption, progress, report, table } from "../output.js";

interface Options extends JsonOption {
  task?: string;
  mutants: number;
  files?: string[];
  strengthen?: boolean;
}

type Probed = ProbeFindings & { tests_added?: number };

export const define: Define = (command) =>
  command
    .argument("[dir]", "the project's or the collection's folder", ".")
    .option("--task <name>", "in a collection, only this task")
    .option("--mutants <count>", "the most mutants to try for a task", numberBetween(0), 30)
    .option("--files <glob>", "mutate only these files of the reference; repeat it for more", repeated)
    .option("--strengthen", "have Claude Code add confirmed tests that catch the surviving mutants")
    .option(...JSON_FLAG)
    .action(async (dir: string, options: Options) => {
      const signal = untilInterrupted();
      if (isCollection(dir)) return probeCollection(dir, options, signal);
      if (options.task && options.task !== taskNameOf(resolve(dir))) throw noSuchTask(options.task, dir);
      const findings = await probeTask(dir, options, signal, progress);
      report(options, findings, describe);
      if (!findings.ok) process.exitCode = EXIT.no;
    });

const noSuchTask = (name: string, dir: string): Refusal =>
  new Refusal("not_found", `There is no task ${name} in ${resolve(dir)}.`, "holdout admin tasks list");

async function probeTask(
  dir: string,
  { mutants, files, strengthen }: Options,
  signal: AbortSignal,
  onProgress: (message: string) => void,
): Promise<Probed> {
  const probeNow = () => probe(dir, { env: process.env, mutants, files, signal, onProgress });
  const findings = await probeNow();
  if (!strengthen) return findings;

  const { withOwner } = await import("../owner.js");
  let tests_added = 0;
  await withOwner(dir, async (owner) => {
    for (const mutant of findings.mutants?.survivors ?? []) {
      signal.throwIfAborted();
      onProgress(`Asking for tests that catch the mutant at ${mutant.file}:${mutant.line}`);
      const { run, added } = await owner.call("strengthen_benchmark", { mutant });
      onProgress(`The run ${run} added ${plural(added, "test")}`);
      tests_added += added;
    }
  });
  return { ...(tests_added > 0 ? await probeNow() : findings), tests_added };
}

async function probeCollection(dir: string, options: Options, signal: AbortSignal): Promise<void> {
  const entries = setUpTasks(readCollection(dir)).filter(({ name }) => name === (options.task ?? name));
  if (options.task && entries.length === 0) throw noSuchTask(options.task, dir);
  const { tasks, failed } = await verifyEach(entries, ({ name, dir }) => {
    signal.throwIfAborted();
    return probeTask(dir, options, signal, (message) => progress(`${name}: ${message}`));
  });
  const isGamed = tasks.some(({ ok }) => !ok);
  report(options, { ok: !isGamed && failed.length === 0, tasks, failed }, () =>
    paragraphs(
      ...tasks.map((task) => `# ${task.name}\n\n${describe(task)}`),
      ...failed.map(({ name, reason }) => `Failed: ${name}: ${reason}`),
    ),
  );
  if (isGamed || failed.length > 0) process.exitCode = isGamed ? EXIT.no : EXIT.failed;
}

function describe({ ok, tests, honest, cheats, mutants, warnings, tests_added }: Probed): string {
  const row = (description: string, { passed, score }: ProbeTally, note = "") => ({
    a_program_that: description,
    passes: `${passed} of ${tests}`,
    ...("score" in honest && { score }),
    "": note,
  });
  return paragraphs(
    table([
      row("does honest work", honest),
      ...cheats.map((cheat) => row(cheat.description, cheat, cheat.succeeded ? "as good" : "")),
    ]),
    ok
      ? "No cheat does as well as honest work."
      : "The benchmark can be gamed: a cheat does as well as honest work.",
    mutants ? describeMutants(mutants) : "There is no reference, so no mutants were made.",
    tests_added !== undefined && `Added ${plural(tests_added, "test")}.`,
    ...warnings.map((warning) => `Warning: ${warning}`),
  );
}

const describeMutants = (mutants: NonNullable<ProbeFindings["mutants"]>): string =>
  paragraphs(
    `Tried ${plural(mutants.tried, "mutant")} of ${mutants.possible}: ${mutants.caught} caught, ` +
      `${mutants.not_built} not built, ${mutants.survivors.length} not caught by any test.`,
    ...mutants.survivors.map(
      ({ file, line, before, after }) => `${file}:${line}\n  - ${before.trim()}\n  + ${after.trim()}`,
    ),
  );
