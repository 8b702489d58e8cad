import type { Relay, RelayRoute } from "../../relay/relay.js";
import type { Command, Mount, Sandbox } from "../../sandbox/types.js";
import type { HarnessSettings } from "../../task/settings/harness.js";
import type { Limits } from "../../task/sheet.js";
import { APP_DIR } from "../batch/batch.js";
import { PACKAGES_DIR } from "../install.js";
import type { Installed } from "../types.js";
import type { Starts } from "./starts.js";

/** After a hang has cost a run its results, each test is held to its own time. See `recovery.ts`. */
export interface Watch {
  seconds: number;
  /** The tests that ended an earlier run. They fail without being run. */
  barred: string[];
}

/** What every start of one deliverable has in common. */
export interface HarnessContext {
  sandbox: Sandbox;
  relay: Relay;
  runner: HarnessSettings;
  limits: Limits;
  deliverable: Pick<Installed, "dir" | "run"> & Partial<Pick<Installed, "deliverable">>;
  watch?: Watch;
}

/** What is needed to start the deliverable in a sandbox of its own, during one run of the harness. */
export interface StartContext extends HarnessContext {
  /** Its `run` line, folder and input files, and one test's calls to a service. */
  command: Omit<Command, "limits"> & { command: string };
  tests: number;
  starts: Starts;
}

/** How the harness reaches the deliverable. */
export interface Link {
  route: RelayRoute;
  /** Starts a deliverable that must be running before the harness is, and says whether it is. */
  start?(): Promise<boolean>;
}

export const appMount = ({ deliverable }: HarnessContext): Mount => ({
  source: deliverable.dir,
  target: APP_DIR,
});

export const startContextOf = (
  setting: HarnessContext,
  starts: Starts,
  { tests, inputs }: { tests: number; inputs: Mount[] },
): StartContext => ({
  ...setting,
  tests,
  starts,
  command: {
    command: setting.deliverable.run,
    cwd: APP_DIR,
    packagesDir: PACKAGES_DIR,
    mounts: [appMount(setting), ...inputs],
    access: { as: "deliverable", tests: 1 },
    signal: starts.signal,
  },
});
