import type { Limits } from "../../project/sheet.js";
import type { Relay, Route } from "../../relay/relay.js";
import type { Command, Sandbox } from "../../sandbox/types.js";
import type { Starts } from "./starts.js";

/** What is needed to start the deliverable in a sandbox of its own, during one run of the harness. */
export interface Starting {
  sandbox: Sandbox;
  relay: Relay;
  /** Its `run` line, folder and input files. */
  command: Omit<Command, "limits"> & { command: string };
  limits: Limits;
  tests: number;
  starts: Starts;
}

/** How the harness reaches the deliverable. */
export interface Link {
  route: Route;
  /** Starts a deliverable that must be running before the harness is. */
  failsToStart?(): Promise<boolean>;
}
