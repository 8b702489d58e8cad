/**
 * A contest's private tests. They are a frozen file beside the benchmark and in none of its layers, so
 * nothing that reads a snapshot can reach them: no review, count, feedback or role's tool.
 */
import { createReadStream } from "node:fs";
import { decodeTests } from "../../benchmark-store/lines.js";
import { BASE_LAYER, type LayerTest } from "../../benchmark-store/test.js";
import { MB } from "../support/bytes.js";
import type { Project } from "../task/project.js";

export const PRIVATE_LAYER = "private";

type Source = Pick<Project, "terms" | "privateFile">;

/** In their stored order, in groups of about 1 MB. To graders and harnesses they are base tests like any other. */
export async function* privateTests(
  { terms, privateFile }: Source,
  layer = BASE_LAYER,
): AsyncGenerator<LayerTest[]> {
  if (!terms.private_tests) return;
  let [rest, position] = ["", 0];
  for await (const chunk of createReadStream(privateFile, { encoding: "utf8", highWaterMark: MB })) {
    const end = (chunk as string).lastIndexOf("\n") + 1;
    if (end > 0) {
      const tests = decodeTests(rest + (chunk as string).slice(0, end), layer, position);
      [rest, position] = ["", position + tests.length];
      yield tests;
    }
    rest += (chunk as string).slice(end);
  }
}

/** The private tests in the shape that results are counted over. */
export const privateLayer = ({ terms: { private_tests: tests = 0 } }: Source) => ({
  id: BASE_LAYER,
  tests,
  active: tests,
  retiredIds: new Set<string>(),
});

/** For a search that keeps hidden text from leaving. Never for one whose findings a role can read. */
export async function* andPrivate(
  project: Source,
  tests: AsyncIterable<LayerTest[]>,
): AsyncGenerator<LayerTest[]> {
  yield* tests;
  yield* privateTests(project, PRIVATE_LAYER);
}
