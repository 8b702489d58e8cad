/** Reads the journal that the suite's side writes, and makes results of it. */
import { posix } from "node:path";
import { z } from "zod";
import { jsonIn } from "../../../support/json.js";
import { REPO_DIR, type SuiteResult, type SuiteRun } from "../types.js";
import type { JournalEntry, Ledger } from "./places.js";
import { recordingOf, whyNotEarned } from "./recording.js";

const ids = z.array(z.string());
/** Only an isolated run reads a ledger, and there the code cannot write the journal. */
const ledger = z.custom<Ledger>();
const Entry: z.ZodType<JournalEntry> = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["file", "done"]), file: z.string() }),
  z.object({ type: z.literal("start"), ids }),
  z.object({ type: z.literal("end"), ids, ledger: ledger.optional() }),
  z.object({
    type: z.literal("result"),
    id: z.string(),
    status: z.enum(["passed", "failed", "skipped"]),
    message: z.string().optional(),
  }),
  z.object({ type: z.literal("outside"), file: z.string().optional(), ledger }),
  z.object({ type: z.literal("lost") }),
]);

export const parseEntry = (line: string): JournalEntry | undefined => Entry.safeParse(jsonIn(line)).data;

export const fileOfTest = (id: string): string => posix.join(REPO_DIR, id.slice(0, id.indexOf("::")));

const SEVERITY: Record<string, number> = { skipped: 0, passed: 1, failed: 2 };

export type JournalState = ReturnType<typeof createJournalState>;

/** What one start of the runner has said so far. */
export function createJournalState() {
  const state = {
    results: new Map<string, SuiteResult>(),
    ledgers: new Map<string, Ledger>(),
    outside: [] as { file?: string; ledger: Ledger }[],
    /** Tests, and groups of them whose hook is running, in the order in which they started. */
    running: new Map<string, string[]>(),
    /** In the order in which they were last at work. */
    files: new Set<string>(),
    done: new Set<string>(),
    isLost: false,
    endedCount: 0,
  };

  function add(entry: JournalEntry): void {
    if (entry.type === "file") {
      state.files.delete(entry.file);
      state.files.add(entry.file);
    } else if (entry.type === "done") state.done.add(entry.file);
    else if (entry.type === "lost") state.isLost = true;
    else if (entry.type === "outside") state.outside.push(entry);
    else if (entry.type === "start") state.running.set(entry.ids.join("\n"), entry.ids);
    else if (entry.type === "end") {
      state.running.delete(entry.ids.join("\n"));
      state.endedCount++;
      if (entry.ledger) state.ledgers.set(entry.ids.join("\n"), entry.ledger);
    } else {
      const { type: _, ...result } = entry;
      const earlier = state.results.get(result.id)?.status ?? "";
      if ((SEVERITY[result.status] ?? 0) > (SEVERITY[earlier] ?? -1)) state.results.set(result.id, result);
    }
  }
  return Object.assign(state, { add });
}

/** The results of the files that are done. In an isolated run, a pass counts only if it was earned. */
export function finishedResults(state: JournalState, { isolated }: SuiteRun): SuiteResult[] {
  const finished = [...state.results.values()].filter(({ id }) => state.done.has(fileOfTest(id)));
  if (!isolated) return finished;
  return finished.map((result): SuiteResult => {
    const { id, status } = result;
    const test = state.ledgers.get(id);
    const outside = state.outside
      .filter(({ file }) => file === undefined || file === fileOfTest(id))
      .map((each) => each.ledger);
    const fault = [test, ...outside].find((each) => each?.fault)?.fault;
    if (fault && status !== "skipped") return { id, ...fault };
    if (status !== "passed") return result;
    if (!test) return { id, status: "failed", message: "The test runner did not say when this test ran." };
    const message = isolated.recordings && whyNotEarned({ test, outside }, isolated.recordings.get(id));
    if (message) return { id, status: "failed", message };
    return { id, status, recording: recordingOf({ test, outside }), comparesObjects: test.comparesObjects };
  });
}
