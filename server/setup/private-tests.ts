/** Sets a contest's private tests aside while `init` reads the public ones. */
import { hash } from "node:crypto";
import { appendFile } from "node:fs/promises";
import { makeFolderDurably, syncTree } from "../../benchmark-store/durable-file.js";
import { encodeTest } from "../../benchmark-store/lines.js";
import { type Test, valueBytes } from "../../benchmark-store/test.js";
import { regroup } from "../measure/executor.js";
import { shuffle } from "../measure/shuffle.js";
import { MB } from "../support/bytes.js";
import { Refusal } from "../support/refusal.js";
import { plural, quoted } from "../support/text.js";
import type { Layout } from "../task/layout.js";
import type { BenchmarkTerms } from "../task/sheet.js";

type Groups = AsyncIterable<Test[]>;

/** A share is drawn from this much at a time, so that it is exact and memory stays small. */
const BLOCK = { tests: 10_000, bytes: 16 * MB };

interface Split {
  layout: Layout;
  terms: BenchmarkTerms;
  /** Reads one of the owner's files. */
  read: (path: string) => Groups;
  onWarning?: (message: string) => void;
  /** Called once the private file is whole. */
  onFrozen(privateTests: number): Promise<void>;
}

/** Passes on the public ones among `tests`, and writes the private ones to their frozen file. */
export async function* withoutPrivate(tests: Groups, split: Split): AsyncGenerator<Test[]> {
  const { layout, terms } = split;
  let count = 0;
  async function keep(some: Test[]): Promise<void> {
    count += some.length;
    await appendFile(layout.privateFile, some.map(encodeTest).join(""));
  }

  await makeFolderDurably(layout.frozenDir);
  if (typeof terms.private === "number") yield* drawShare(tests, terms.private, keep);
  else yield* besideFile(tests, split, keep);
  await syncTree(layout.frozenDir);
  await split.onFrozen(count);
}

async function* drawShare(tests: Groups, share: number, keep: (tests: Test[]) => Promise<void>) {
  let [seen, drawn] = [0, 0];
  for await (const block of regroup(tests, BLOCK)) {
    seen += block.length;
    const picked = new Set(shuffle([...block]).slice(0, Math.round(share * seen) - drawn));
    drawn += picked.size;
    await keep(block.filter((test) => picked.has(test)));
    yield block.filter((test) => !picked.has(test));
  }
  if (drawn > 0 && drawn < seen) return;
  throw new Refusal(
    "bad_input",
    `benchmark.private: a share of ${share} of ${plural(seen, "test")} leaves no ${drawn ? "public" : "private"} test.`,
    "Give another share, or more tests.",
  );
}

async function* besideFile(
  tests: Groups,
  { terms, read, onWarning }: Split,
  keep: (tests: Test[]) => Promise<void>,
) {
  const inputOf = ({ input }: Test): string => hash("sha1", valueBytes(input), "base64");
  const [inputs, ids] = [new Set<string>(), new Set<string>()];
  for await (const group of read(terms.private as string)) {
    await keep(group);
    for (const test of group) {
      inputs.add(inputOf(test));
      // A file of predictions names public and private tests alike, by id.
      if (terms.inputs === "public") ids.add(test.id);
    }
  }

  let repeats = 0;
  for await (const group of tests) {
    const clash = group.find(({ id }) => ids.has(id));
    if (clash) {
      throw new Refusal(
        "bad_input",
        `benchmark.private: the id ${quoted(clash.id)} names both a public and a private test.`,
        "With `inputs: public`, give every test of both files an id of its own, or use a share of one file.",
      );
    }
    repeats += group.filter((test) => inputs.has(inputOf(test))).length;
    yield group;
  }
  if (repeats > 0) {
    onWarning?.(
      `The private tests repeat the input of ${plural(repeats, "public test")}. What a worker learns about those carries over to the final standings.`,
    );
  }
}
