/**
 * Shuffles any number of tests in bounded memory. Each test is dealt to a random pile, and each
 * pile is shuffled when its turn comes, which makes every order equally likely. When the piles grow
 * too heavy they move to a file that has no name, so no crash can leave answers lying about.
 */
import { randomInt, randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { BASE_LAYER, type LayerTest, type Test } from "../../benchmark-store/test.js";
import { MB } from "../support/bytes.js";
import { sha256 } from "../support/digest.js";
import { yieldAlone } from "../support/turns.js";
import type { TestGroups } from "./types.js";

export const SAMPLE_TESTS = 20;

const PILES = 256;
const MAX_HELD_BYTES = 40 * MB;
const OBJECT_BYTES = 250;

interface Pile {
  held: LayerTest[];
  spilled: { start: number; length: number }[];
}

export interface ShuffledTests {
  /** The same tests every time, from the base layer as far as it has enough, in a fresh order. */
  sample: LayerTest[];
  /** How many others there are. */
  others: number;
  /** The others, in a fresh order. */
  piles: () => AsyncGenerator<LayerTest[]>;
}

/** Roughly the memory that a test takes. */
export function testBytes({ input, expected, files }: Pick<Test, "input" | "expected" | "files">): number {
  const fileBytes = files ? Object.values(files).reduce((sum, file) => sum + file.length, 0) : 0;
  return OBJECT_BYTES + input.length + (expected?.length ?? 0) + fileBytes;
}

export async function withShuffled<Result>(
  groups: TestGroups,
  { spillDir, signal }: { spillDir: string; signal?: AbortSignal },
  use: (shuffled: ShuffledTests) => Promise<Result>,
): Promise<Result> {
  const piles = Array.from({ length: PILES }, (): Pile => ({ held: [], spilled: [] }));
  const sample = sampler();
  let file: FileHandle | undefined;
  let [others, heldBytes, fileBytes] = [0, 0, 0];

  function deal(test: LayerTest | undefined): void {
    if (!test) return;
    piles[randomInt(PILES)]?.held.push(test);
    heldBytes += testBytes(test);
    others++;
  }

  async function spill(): Promise<void> {
    file ??= await namelessFile(spillDir);
    for (const pile of piles) {
      const bytes = serialize(pile.held.splice(0));
      await file.appendFile(bytes);
      pile.spilled.push({ start: fileBytes, length: bytes.length });
      fileBytes += bytes.length;
    }
    heldBytes = 0;
  }

  async function* shuffledPiles(): AsyncGenerator<LayerTest[]> {
    for (const { held, spilled } of piles) {
      let tests = held.splice(0);
      for (const { start, length } of spilled) {
        const { buffer } = await (file as FileHandle).read(Buffer.allocUnsafe(length), 0, length, start);
        tests = tests.concat(deserialize(buffer));
      }
      await yieldAlone();
      yield shuffle(tests);
    }
  }

  try {
    for await (const tests of groups) {
      await yieldAlone();
      signal?.throwIfAborted();
      for (const test of tests) deal(sample.offer(test));
      if (heldBytes > MAX_HELD_BYTES) await spill();
    }
    if (file) await spill(); // leaves the memory to the batches
    return await use({ sample: shuffle(sample.tests()), others, piles: shuffledPiles });
  } finally {
    await file?.close();
  }
}

export function shuffle<Item>(items: Item[]): Item[] {
  for (let last = items.length - 1; last > 0; last--) {
    const other = randomInt(last + 1);
    const item = items[last] as Item;
    items[last] = items[other] as Item;
    items[other] = item;
  }
  return items;
}

/**
 * Keeps the tests of lowest rank. Steps of the golden ratio spread them evenly over a layer. They
 * start from a digest of the first test, so that being in the sample tells nothing of a position.
 */
function sampler() {
  const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
  const kept: { rank: number; test: LayerTest }[] = [];
  let start: number | undefined;
  return {
    /** Gives back the test that is left over, if the sample was full. */
    offer(test: LayerTest): LayerTest | undefined {
      start ??= Number.parseInt(sha256(test.input).slice(0, 8), 16) / 2 ** 32;
      const rank = ((start + test.position * GOLDEN_RATIO) % 1) + (test.layer === BASE_LAYER ? 0 : 1);
      if (rank >= (kept[SAMPLE_TESTS - 1]?.rank ?? Infinity)) return test;
      kept.push({ rank, test });
      kept.sort((a, b) => a.rank - b.rank);
      return kept.length > SAMPLE_TESTS ? kept.pop()?.test : undefined;
    },
    tests: (): LayerTest[] => kept.map(({ test }) => test),
  };
}

async function namelessFile(dir: string): Promise<FileHandle> {
  const path = join(dir, `${randomUUID()}.tests`);
  const file = await open(path, "ax+", 0o600);
  await unlink(path);
  return file;
}
