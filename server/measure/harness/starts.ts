/** The starts of the deliverable during one run of the harness. */
import { setMaxListeners } from "node:events";
import type { Ending, Running } from "../../sandbox/types.js";

export class Starts {
  /** How each one ended while the harness ran. There may be too many to keep their logs. */
  readonly endings: Pick<Ending, "outcome" | "exitCode">[] = [];
  /** The last log that one left. */
  log = "";
  /** Once the harness has turned to the deliverable, whatever happens may be the deliverable's doing. */
  reached = false;
  /** Ends them all: the run was aborted, or one met a fault of ours. */
  readonly signal: AbortSignal;

  readonly #fault = new AbortController();
  readonly #running = new Set<Running>();
  readonly #tracked: Promise<void>[] = [];
  readonly #onEnded: (ending: Ending) => void;
  #isOver = false;

  constructor(outer?: AbortSignal, onEnded: (ending: Ending) => void = () => {}) {
    this.signal = outer ? AbortSignal.any([outer, this.#fault.signal]) : this.#fault.signal;
    setMaxListeners(0, this.signal);
    this.#onEnded = onEnded;
  }

  /** Its ending, which comes no later than `close`. */
  endOf(running: Running): Promise<Ending> {
    if (this.#isOver) running.stop();
    this.#running.add(running);
    return running.ended.finally(() => this.#running.delete(running));
  }

  /** Resolves once its ending has been noted. */
  track(ended: Promise<Ending>): Promise<void> {
    const note = (ending: Ending): void => {
      this.log = ending.log || this.log;
      if (this.#isOver) return;
      this.endings.push({ outcome: ending.outcome, exitCode: ending.exitCode });
      this.#onEnded(ending);
    };
    const noted = ended.then(note, (error: unknown) => this.#fault.abort(error));
    this.#tracked.push(noted);
    return noted;
  }

  /**
   * Resolves once none is left running, and throws if any met a fault of ours. They are stopped, not
   * aborted, so that one which was waiting for a service still finds out whether that is down.
   */
  async close(): Promise<void> {
    this.#isOver = true;
    for (const running of this.#running) running.stop();
    await Promise.all(this.#tracked);
    this.signal.throwIfAborted();
  }
}
