/** `npm run bench`: each row beside its baseline, in alternating rounds, as a Markdown table. */
import { availableParallelism, cpus } from "node:os";
import { Argument, program } from "commander";
import { numberBetween } from "../../clients/cli/options.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../../clients/cli/output.js";
import { EXIT, messageOf } from "../../server/support/refusal.js";
import { code, markdownTable } from "../markdown.js";
import { withLab } from "./lab.js";
import { percentile, type Row } from "./row.js";
import { collectionRows } from "./rows/collection.js";
import { historyRows } from "./rows/history.js";
import { humanEvalRow } from "./rows/humaneval.js";
import { imageRow } from "./rows/image.js";
import { importingRows } from "./rows/importing.js";
import { kattisRow } from "./rows/kattis.js";
import { measuringRows } from "./rows/measuring.js";
import { repositoryRow } from "./rows/repository.js";
import { researchRow } from "./rows/research.js";
import { runnersRow, trustedRunnersRow } from "./rows/runners.js";
import { scoreRows } from "./rows/scores.js";
import { serviceRows } from "./rows/service.js";
import { storageRows } from "./rows/storage.js";
import { testPagesRow } from "./rows/test-pages.js";
import { wikiRow } from "./rows/wiki.js";

const ROWS = [
  ...measuringRows,
  humanEvalRow,
  ...scoreRows,
  kattisRow,
  repositoryRow,
  imageRow,
  ...serviceRows,
  ...collectionRows,
  ...storageRows,
  ...importingRows,
  ...historyRows,
  testPagesRow,
  researchRow,
  wikiRow,
  runnersRow,
  trustedRunnersRow,
];

interface Figures {
  name: string;
  work: string;
  baseline?: string;
  target: string;
  met: boolean;
  holdout_ms?: number;
  baseline_ms?: number;
  result: string;
}

function measure(row: Row, rounds: number): Promise<Omit<Figures, "name" | "work" | "target">> {
  return withLab(async (lab) => {
    const { ours, baseline, peakMb } = await row.prepare(lab);
    const [ourTimes, theirTimes]: [number[], number[]] = [[], []];
    const warmUps = row.rounds ? 0 : 1;
    for (let round = 0; round < warmUps + Math.min(rounds, row.rounds ?? rounds); round++) {
      ourTimes.push(await ours());
      if (baseline) theirTimes.push(await baseline());
    }
    const median = (times: number[]): number => Math.round(percentile(times.slice(warmUps), 0.5) * 10) / 10;
    const { figure, met = true } = row.target?.judge(median(ourTimes), median(theirTimes)) ?? {};
    const peak = Math.round(peakMb?.() ?? 0);
    return {
      holdout_ms: median(ourTimes),
      baseline_ms: baseline && median(theirTimes),
      result: [figure, row.mostMb && `${peak} MB`].filter(Boolean).join(", "),
      met: met && peak < (row.mostMb ?? Infinity),
    };
  });
}

async function figuresOf(row: Row, rounds: number): Promise<Figures> {
  const { name, work, baseline, mostMb } = row;
  const target = [row.target?.text, mostMb && `server under ${mostMb} MB`].filter(Boolean).join(", ");
  const measured = await measure(row, rounds).catch((error) => {
    progress(messageOf(error));
    return { result: "could not be run", met: false };
  });
  progress(`${name}: ${measured.result} (${target})`);
  return { name, work, baseline, target, ...measured };
}

function markdown({ machine, rows }: { machine: string; rows: Figures[] }): string {
  const ms = (time?: number): string =>
    time === undefined ? "" : `${Math.round(time).toLocaleString("en-US")} ms`;
  const lines = rows.map((row) => [
    code(row.name),
    row.work,
    ms(row.holdout_ms),
    row.baseline ?? "",
    ms(row.baseline_ms),
    row.target,
    row.met ? row.result : `**${row.result}: missed**`,
  ]);
  const head = ["Row", "Work", "Holdout", "Baseline", "Its time", "Target", "Result"];
  return `${machine}\n\n${markdownTable(head, lines)}`;
}

await program
  .name("npm run bench --")
  .addArgument(
    new Argument("[rows...]", "the rows to run; by default, all").choices(ROWS.map(({ name }) => name)),
  )
  .option("--rounds <n>", "how many times each side is timed", numberBetween(1), 5)
  .option(...JSON_FLAG)
  .action(async (names: string[], options: JsonOption & { rounds: number }) => {
    const rows: Figures[] = [];
    for (const row of ROWS) {
      if (names.length === 0 || names.includes(row.name)) rows.push(await figuresOf(row, options.rounds));
    }
    const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}.`;
    report(options, { machine, rows }, markdown);
    if (rows.some(({ met }) => !met)) process.exitCode = EXIT.no;
  })
  .parseAsync();
