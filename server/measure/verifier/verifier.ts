/**
 * A task in Harbor's manner: a script changes an image, and the owner's `test.sh` gives a reward.
 *
 *   the script, in a copy of the image ─ artifacts ─ test.sh, in a fresh copy ─ rewards and single tests
 *
 * Only the artifacts cross, so a replaced interpreter or a reward that the script wrote is left behind.
 * The fresh copy also has what `test.sh` downloaded at `init`, and no network.
 */
import { existsSync } from "node:fs";
import { cp, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { extractShared } from "../../deliverable/tree.js";
import type { Ending, NetworkAccess, WritableImage } from "../../sandbox/types.js";
import { openOnce } from "../../support/memoize.js";
import type { Layout } from "../../task/layout.js";
import { REPORTS_DIR, TESTS_DIR } from "../../task/settings/verifier.js";
import { noAnswerAfter, writingLimits } from "../batch/batch.js";
import type { Cores } from "../cores.js";
import type { Executor } from "../executor.js";
import { suiteExecutor } from "../executor.js";
import { MeasuringFault } from "../fault.js";
import type { Unpacker } from "../install.js";
import type { Answer } from "../outcome.js";
import { failed } from "../repository/tests.js";
import type { Installed } from "../types.js";
import { isExample } from "../types.js";
import { copyArtifacts } from "./artifacts.js";
import { readReports } from "./reports.js";
import { artifactsBeside, type ScriptTask, scriptUnpacker, writableCopy } from "./script.js";

export interface VerifierTask extends ScriptTask {
  files: Pick<Layout, "harnessDir" | "downloadsFile">;
}

export interface VerifierResult {
  /** By the tests' ids. Absent if no reward was written. */
  answers?: Map<string, Answer>;
  /** Absent if the artifacts could not be handed over. */
  ending?: Ending;
}

const OFFLINE = { UV_OFFLINE: "1", npm_config_offline: "true", PIP_RETRIES: "0" };

/** The sandbox has one user, so apt cannot change to its own. */
const START = `[ -d /etc/apt/apt.conf.d ] && echo 'APT::Sandbox::User "root";' >/etc/apt/apt.conf.d/99holdout
mkdir -p "$1" && cd "$1" && chmod +x ${TESTS_DIR}/test.sh && ${TESTS_DIR}/test.sh`;

/** Runs `test.sh` in `root`, which must be unused. `access` is for its one run with a network. */
export async function runVerifier(
  { sandbox, terms, limits, files }: VerifierTask,
  { dir }: Pick<Installed, "dir">,
  { root, access, signal }: { root: WritableImage; access?: NetworkAccess; signal?: AbortSignal },
): Promise<VerifierResult> {
  const folder = await sandbox.scratch();
  try {
    const [tests, reports] = [join(folder.path, "tests"), join(folder.path, "reports")];
    const artifacts = await copyArtifacts(artifactsBeside(dir), folder.path, terms);
    if (!artifacts) return {};
    await cp(files.harnessDir, tests, { recursive: true });
    await mkdir(reports);
    await folder.share();
    const seconds = limits.test_seconds + (access ? limits.install_seconds : 0);
    const ending = await sandbox.run({
      command: ["/bin/sh", "-c", START, "sh", terms.workdir],
      root,
      mounts: [
        ...artifacts,
        { source: tests, target: TESTS_DIR, writable: true },
        { source: reports, target: REPORTS_DIR, writable: true },
      ],
      env: { ...(!access && OFFLINE), ...terms.env },
      limits: writingLimits(limits, seconds),
      access,
      logStdout: true,
      signal,
    });
    return {
      ending,
      answers: ending.outcome === "exited" ? await readReports(reports, ending.log) : undefined,
    };
  } finally {
    await folder.remove();
  }
}

export interface Verifier {
  unpack: Unpacker;
  verify(installed: Installed, signal?: AbortSignal): Promise<VerifierResult>;
  executorOf(installed: Installed, cores: Cores): Executor;
  close(): Promise<void>;
}

export function openVerifier(task: VerifierTask): Verifier {
  const { sandbox, files } = task;
  const downloads = openOnce(
    async () => (existsSync(files.downloadsFile) ? extractShared(sandbox, files.downloadsFile) : undefined),
    (folder) => folder?.remove(),
  );

  const verify: Verifier["verify"] = async (installed, signal) => {
    const root = await writableCopy(sandbox, (await downloads.get())?.path);
    return runVerifier(task, installed, { root, signal }).finally(() => root.remove());
  };

  return {
    unpack: scriptUnpacker(task),
    verify,
    executorOf: (installed, cores) =>
      suiteExecutor(async (tests, signal) => {
        // The verifier never runs for an example or a bare input, since the worker would be shown its log.
        if (tests.some((test) => isExample(test) || !test.id))
          return tests.map(() => ({ failure: "silent" }));
        const { worker } = installed.deliverable;
        const { answers, ending } = await cores.inSlot(() => verify(installed, signal), { worker, signal });
        if (answers) return tests.map(({ id = "" }) => answers.get(id) ?? failed("It was not reported."));
        if (ending?.outcome === "exited")
          throw new MeasuringFault("The verifier wrote no reward.", ending.log, true);
        const stderr = ending?.log ?? "The artifacts have a name that is too long, or is not text.";
        return tests.map(() => ({ failure: ending ? noAnswerAfter(ending) : "crash", stderr }));
      }),
    close: downloads.close,
  };
}
