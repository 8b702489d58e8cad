import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import readWorkbook from "read-excel-file/node";
import { readTests } from "../../../server/benchmark/import/read-tests.js";
import { packagePath } from "../../../server/support/package.js";
import { Sheet } from "../../../server/task/sheet.js";
import { type Row, timed, timesItsTime } from "../row.js";

const TESTS = 100_000;

const testRows = () =>
  Array.from({ length: TESTS }, (_, at) => {
    const input = `Question ${at}: how many apples are left in the basket, if ${at % 97} of them were eaten?`;
    return { id: `q${at}`, input, expected: input.toUpperCase(), topic: `topic ${at % 20}` };
  });

/** The tests' own writers of these files. */
const writer = async <Module>(name: string): Promise<Module> =>
  import(pathToFileURL(packagePath("test/support", name)).href) as Promise<Module>;

/** Reads and checks every test, as `init` does before it stores them. */
async function load(file: string): Promise<void> {
  const terms = Sheet.parse({ benchmark: { tests: file } }).benchmark;
  let count = 0;
  for await (const tests of readTests({ file, terms, dir: ".", onWarning() {} })) count += tests.length;
  if (count !== TESTS) throw new Error(`Only ${count} tests were read.`);
}

const rowFor = (
  format: string,
  library: string,
  bytes: () => Promise<Buffer>,
  read: (file: string) => Promise<unknown>,
): Row => ({
  name: `read-${format}`,
  work: `100,000 rows of .${format}, read and checked as tests`,
  baseline: `${library} reading them`,
  target: timesItsTime(3),
  async prepare(lab) {
    const file = join(lab.folder(), `tests.${format}`);
    writeFileSync(file, await bytes());
    return { ours: () => timed(() => load(file)), baseline: () => timed(() => read(file)) };
  },
});

export const importingRows: Row[] = [
  rowFor(
    "parquet",
    "hyparquet",
    async () => (await writer<{ parquetOf: (rows: object[]) => Buffer }>("parquet.js")).parquetOf(testRows()),
    async (file) => parquetReadObjects({ file: await asyncBufferFromFile(file), compressors }),
  ),
  rowFor(
    "xlsx",
    "read-excel-file",
    async () => {
      const { workbookOf } = await writer<{ workbookOf: (sheets: object) => Buffer }>("workbook.js");
      const rows = testRows().map((row) => Object.values(row));
      return workbookOf({ Tests: [["id", "input", "expected", "topic"], ...rows] });
    },
    (file) => readWorkbook(file),
  ),
];
