/** The starts of the deliverable during one run of the harness. */
import { setMaxListeners } from "node:events";
import type { Ending } from "../../sandbox/types.js";

const RUN_OVER = new Error("The harness's run is over.");

export class Starts {
  /** How each one ended. There may be too many to keep their logs. */
  readonly endings: Pick<Ending, "outcome" | "exitCode">[] = [];
  /** The last log that one left. */
  log = "";
  /** Once the harness has turned to the deliverable, whatever happens may be the deliverable's doing. */
  reached = false;
  /** Ends them all: the run is over, or was aborted, or one met a fault of ours. */
  readonly signal: AbortSignal;

  readonly #over = new AbortController();
  readonly #tracked: Promise<void>[] = [];
  readonly #faults: unknown[] = [];
  readonly #onEnded: (ending: Ending) => void;

  constructor(outer: AbortSignal | undefined, onEnded: (ending: Ending) => void) {
    this.signal = outer ? AbortSignal.any([outer, this.#over.signal]) : this.#over.signal;
    setMaxListeners(0, this.signal);
    this.#onEnded = onEnded;
  }

  track(ended: Promise<Ending>): void {
    const note = (ending: Ending): void => {
      this.endings.push({ outcome: ending.outcome, exitCode: ending.exitCode });
      this.log = ending.log || this.log;
      this.#onEnded(ending);
    };
    this.#tracked.push(ended.then(note, (error: unknown) => this.#fail(error)));
  }

  /** Resolves once none is left running, and throws if any met a fault of ours. */
  async close(): Promise<void> {
    this.#over.abort(RUN_OVER);
    await Promise.all(this.#tracked);
    if (this.signal.reason !== RUN_OVER) throw this.signal.reason;
    if (this.#faults.length > 0) throw this.#faults[0];
  }

  #fail(error: unknown): void {
    if (error !== RUN_OVER) this.#faults.push(error);
    this.#over.abort(error);
  }
}
