/** Freezes what workers get under `inputs: public`: each test's id and input, in a random order. */
import { randomBytes } from "node:crypto";
import { closeSync, fsyncSync, openSync } from "node:fs";
import { makeFolderDurably, writeDurably } from "../../benchmark-store/durable-file.js";
import { BASE_LAYER, type LayerTest, type Test } from "../../benchmark-store/test.js";
import type { Listeners } from "../benchmark/import/rows.js";
import { createIdCheck, publicIds } from "../benchmark/public-ids.js";
import { zipWriter } from "../deliverable/writer.js";
import { type ShuffledTests, shuffle, withShuffled } from "../measure/shuffle.js";
import type { Layout } from "../task/layout.js";
import type { BenchmarkTerms } from "../task/sheet.js";

const PLAIN_FILE = 0o100644;

const IDS_FOLLOW_ANSWERS =
  "The tests' ids follow their answers, as the row numbers of a sorted file do, so workers get random ids in their place. " +
  "Do not give them a file with your ids. To keep your ids all the same, set `benchmark.own_ids: true`.";

export async function freezeInputs(
  layout: Layout,
  { own_ids }: BenchmarkTerms,
  tests: AsyncIterable<Test[]>,
  { onWarning }: Listeners,
): Promise<void> {
  const paths = layout.publicInputs;
  const idCheck = createIdCheck();
  let position = 0;
  async function* placed(): AsyncGenerator<LayerTest[]> {
    for await (const group of tests) {
      if (own_ids === null) for (const test of group) idCheck.add(test);
      yield group.map(({ id, input, files }) => ({
        id,
        input,
        files,
        layer: BASE_LAYER,
        position: position++,
      }));
    }
  }

  await makeFolderDurably(paths.dir);
  await withShuffled(placed(), { spillDir: layout.stateDir }, async (shuffled) => {
    const areTelling = own_ids === null && idCheck.followAnswers();
    if (areTelling) onWarning?.(IDS_FOLLOW_ANSWERS);
    if (areTelling || own_ids === false)
      await writeDurably(paths.key, randomBytes(32).toString("hex"), 0o600);
    await writeInputs(layout, shuffled);
  });
}

async function writeInputs(layout: Layout, { sample, piles }: ShuffledTests): Promise<void> {
  const paths = layout.publicInputs;
  const publicId = publicIds(layout);
  const ids: string[] = [];
  const packed = new Set<string>();
  let file: number | undefined;
  let zip: ReturnType<typeof zipWriter> | undefined;

  async function* lines(): AsyncGenerator<Buffer> {
    for await (const pile of piles()) {
      // The sample is spread evenly over the owner's order, so it is mixed into the first pile.
      const tests = shuffle(pile.concat(sample.splice(0)));
      for (const [name, bytes] of tests.flatMap(({ files }) => Object.entries(files ?? {}))) {
        zip ??= zipWriter((file = openSync(paths.files, "w")));
        if (!packed.has(name)) await zip.add(name, PLAIN_FILE, bytes);
        packed.add(name);
      }
      const rows = tests.map(({ id, input }) => {
        ids.push(publicId(id));
        const field =
          typeof input === "string" ? `"input":${input}` : `"input_base64":"${input.toString("base64")}"`;
        return `{"id":${JSON.stringify(ids.at(-1))},${field}}\n`;
      });
      yield Buffer.from(rows.join(""));
    }
  }

  try {
    await writeDurably(paths.inputs, lines());
    zip?.finish();
    if (file !== undefined) fsyncSync(file);
  } finally {
    if (file !== undefined) closeSync(file);
  }
  await writeDurably(paths.ids, JSON.stringify(ids));
}
