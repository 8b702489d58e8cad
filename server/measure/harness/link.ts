import type { Limits } from "../../project/sheet.js";
import type { Relay, Route } from "../../relay/relay.js";
import type { Command, Ending, Sandbox } from "../../sandbox/types.js";

/** What is needed to start the deliverable in a sandbox of its own, during one run of the harness. */
export interface Starting {
  sandbox: Sandbox;
  relay: Relay;
  /** Its `run` line, folder and input files. Its signal aborts when the harness's run is over. */
  command: Omit<Command, "limits"> & { command: string; signal: AbortSignal };
  limits: Limits;
  tests: number;
  /** The harness has turned to the deliverable, and whatever happens next may be the deliverable's doing. */
  onReached(): void;
  /** Told of each start. A rejection is a fault of ours. */
  track(ended: Promise<Ending>): void;
}

/** How the harness reaches the deliverable. */
export interface Link {
  route: Route;
  /** Starts a deliverable that must be running before the harness is. */
  failsToStart?(): Promise<boolean>;
}
