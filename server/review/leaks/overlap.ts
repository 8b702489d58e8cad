/** How much of the hidden tests a deliverable's files contain: the one figure that the inspector gets. */
import type { Test } from "../../../benchmark-store/test.js";
import { lowerCase, telling } from "../../benchmark/leaks/fold.js";
import { unescape } from "../../benchmark/leaks/readings.js";
import { RUN_CHARACTERS, textsOf } from "../../benchmark/leaks/scan.js";
import { createWindows } from "../../benchmark/leaks/windows.js";
import type { Frequency } from "../../submissions/schemas.js";
import { frequency } from "../feedback/topics.js";
import type { Review } from "../review.js";
import { fileChunks } from "../tools/files.js";

const PROBE_WIDTHS = [RUN_CHARACTERS, RUN_CHARACTERS / 2];

const fold = (text: string): string => telling(lowerCase(unescape(text)));

/** The middle of a value, where tests are least like each other. A very short value has none. */
function probeOf(text: string): string[] {
  const width = PROBE_WIDTHS.find((candidate) => candidate <= text.length);
  return width ? [text.slice((text.length - width) >> 1).slice(0, width)] : [];
}

export async function overlap(
  review: Review,
  tests: Test[],
  publicTexts: string[],
): Promise<Frequency | "unknown"> {
  const known = fold(publicTexts.join("\n"));
  const windows = new Map(PROBE_WIDTHS.map((width) => [width, createWindows<Test>(width)]));
  const probed = new Set<Test>();
  for (const test of tests) {
    const probes = [...textsOf(test.input), ...textsOf(test.expected)].map(fold).flatMap(probeOf);
    for (const probe of probes.filter((candidate) => !known.includes(candidate))) {
      windows.get(probe.length)?.add(probe, test);
      probed.add(test);
    }
  }
  if (probed.size === 0) return "unknown";

  const found = new Set<Test>();
  for await (const { bytes } of fileChunks(review)) {
    const text = fold(bytes.toString());
    for (const sized of windows.values())
      sized.take(text, (_, owners) => owners.forEach((test) => found.add(test)));
  }
  return frequency(found.size, probed.size);
}
