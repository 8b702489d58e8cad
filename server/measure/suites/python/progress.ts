/** Follows one start of a suite through the events that it prints, and keeps its time. */
import { createInterface } from "node:readline";
import { z } from "zod";
import type { Running } from "../../../sandbox/types.js";
import { SECOND_MS } from "../../../support/clock.js";
import { jsonIn } from "../../../support/json.js";
import type { Limits } from "../../../task/sheet.js";
import type { SuiteResult } from "../types.js";

/** In a direct run the code can write these too, so nothing here may throw on them. */
const ProgressEvent = z.discriminatedUnion("event", [
  z.object({ event: z.literal("loading"), file: z.string() }),
  z.object({ event: z.literal("error"), text: z.string() }),
  z.object({ event: z.literal("collected"), ids: z.array(z.string()) }),
  z.object({ event: z.literal("begin"), id: z.string() }),
  z.object({
    event: z.literal("result"),
    result: z.object({
      id: z.string(),
      status: z.enum(["passed", "failed", "skipped"]),
      message: z.string().optional(),
      recording: z.string().optional(),
      comparesObjects: z.boolean().optional(),
    }),
  }),
]);

export interface SuiteProgress {
  results: SuiteResult[];
  errors: string[];
  /** The tests that this start meant to run, once it has loaded every file. */
  collected?: string[];
  /** The file that was loading, or the test that was running, when the start ended. */
  file?: string;
  test?: string;
}

export async function followProgress(suite: Running, limits: Limits): Promise<SuiteProgress> {
  const progress: SuiteProgress = { results: [], errors: [] };
  const waiting = new Set<string>();
  const loaded = new Set<string>();
  for await (const line of createInterface({ input: suite.stdout })) {
    const event = ProgressEvent.safeParse(jsonIn(line)).data;
    if (event?.event === "loading" && !progress.collected && !loaded.has(event.file)) {
      loaded.add(event.file);
      progress.file = event.file;
      suite.allow(limits.startup_seconds * SECOND_MS);
    } else if (event?.event === "error") {
      progress.errors.push(event.text);
    } else if (event?.event === "collected" && !progress.collected) {
      progress.collected = event.ids;
      progress.file = undefined;
      for (const id of event.ids) waiting.add(id);
    } else if (event?.event === "begin" && waiting.delete(event.id)) {
      progress.test = event.id;
      suite.allow(limits.test_seconds * SECOND_MS);
    } else if (event?.event === "result" && event.result.id === progress.test) {
      progress.results.push(event.result);
      progress.test = undefined;
    }
  }
  return progress;
}
