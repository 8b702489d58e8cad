import { plural, truncate } from "../support/text.js";

const MAX_SHOWN = 10;

export interface SampleList {
  count: number;
  add(item: string | number): void;
  /** Such as `12 rows: 1, 2, …`. */
  describe(noun: string): string;
}

/** Counts things for a message, and remembers the first few. */
export function sampleList(items: Iterable<string | number> = []): SampleList {
  const shown: string[] = [];
  const list: SampleList = {
    count: 0,
    add(item) {
      if (list.count++ < MAX_SHOWN) shown.push(truncate(String(item), 80));
    },
    describe: (noun) =>
      `${plural(list.count, noun)}: ${shown.join(", ")}${list.count > MAX_SHOWN ? " and more" : ""}`,
  };
  for (const item of items) list.add(item);
  return list;
}
