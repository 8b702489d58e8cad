/** Freezes a verifier at `init`: its files, what it downloads, whether it needs code, and its tests. */
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { syncTree } from "../../benchmark-store/durable-file.js";
import type { Test } from "../../benchmark-store/test.js";
import { fileTool } from "../deliverable/tree.js";
import { requireInstalled } from "../measure/fault.js";
import { install } from "../measure/install.js";
import type { Deliverable, Installed } from "../measure/types.js";
import { rewardNamed } from "../measure/verifier/reports.js";
import { NO_SCRIPT, scriptUnpacker, writableCopy } from "../measure/verifier/script.js";
import {
  openVerifier,
  runVerifier,
  type VerifierResult,
  type VerifierTask,
} from "../measure/verifier/verifier.js";
import { projectSandbox } from "../relay/project-sandbox.js";
import { Refusal } from "../support/refusal.js";
import type { Layout } from "../task/layout.js";
import { artifactsOf, type VerifierSettings } from "../task/settings/verifier.js";
import { completeLimits, type SheetFile } from "../task/sheet.js";
import { freezePrograms } from "./freeze-programs.js";

export interface FrozenVerifier {
  tests: Test[];
  warnings: string[];
  /** To write into the sheet. */
  fields: Record<string, unknown>;
}

interface VerifierTrial {
  env?: NodeJS.ProcessEnv;
  imageWorkdir?: string;
  onProgress?: (message: string) => void;
}

const HINT =
  "If test.sh downloads something, list its hosts in benchmark.verifier.download_hosts. If it looks outside the working folder, list those paths in benchmark.verifier.artifacts.";

export async function freezeVerifier(
  layout: Layout,
  sheet: SheetFile,
  trial: VerifierTrial,
): Promise<FrozenVerifier> {
  const { env = {}, imageWorkdir = "/app", onProgress } = trial;
  const { dir } = layout;
  const { tests, reference } = sheet.benchmark;
  const settings = sheet.benchmark.verifier as VerifierSettings;
  if (!existsSync(resolve(dir, tests, "test.sh")))
    throw new Refusal(
      "bad_input",
      `${resolve(dir, tests)} has no test.sh.`,
      "Give benchmark.tests the verifier's folder.",
    );
  await freezePrograms(layout, sheet.benchmark);

  const terms = { ...settings, workdir: settings.workdir ?? imageWorkdir, shared: true };
  const sandboxWith = (install_hosts: string[]) =>
    projectSandbox(
      { dir, sheet: { ...sheet, runtime: { ...sheet.runtime, install_hosts } }, hiddenPaths: [dir] },
      env,
    );
  const [sandbox, online] = [sandboxWith(sheet.runtime.install_hosts), sandboxWith(terms.download_hosts)];
  const task = { sandbox, terms, limits: completeLimits(sheet.limits), files: layout };
  const verify = (installed: Installed, shared: boolean): Promise<VerifierResult> => {
    const verifier = openVerifier({ ...task, terms: { ...terms, shared } });
    return verifier.verify(installed).finally(() => verifier.close());
  };
  try {
    if (terms.download_hosts.length > 0) {
      onProgress?.("Running the verifier once with a network, to keep what it downloads");
      await freezeDownloads({ ...task, sandbox: online });
    }
    let shared = settings.shared ?? true;
    let solved: VerifierResult | undefined;
    if (reference) {
      onProgress?.("Verifying the solution");
      const installed = await runScript(task, { zip: layout.referenceZip, sha256: "" });
      solved = await verify(installed, shared);
      if (!isRewarded(solved)) throw unusable("The solution does not earn a reward of 1.", solved);
      // A verifier that passes as much with no code in the artifacts is never given any.
      const passed = passedIn(solved);
      if (settings.shared === undefined) shared = !isAmong(passed, passedIn(await verify(installed, false)));
    }

    onProgress?.("Verifying a script that does nothing");
    const idle = await verify(await runScript(task, NO_SCRIPT), shared);
    const reported = [...((solved ?? idle).answers?.keys() ?? [])];
    if (reported.length === 0) throw unusable("The verifier wrote no reward.", idle);
    const ids = solved ? passedIn(solved) : reported;
    if (isAmong(ids.filter(rewardNamed), passedIn(idle)))
      throw new Refusal("invalid", "A script that does nothing earns the reward.", "Correct the verifier.");

    const leftOut = reported.filter((id) => !ids.includes(id));
    const warnings = [
      !solved && "There is no solution to show that the verifier can be passed.",
      leftOut.length > 0 &&
        `These are left out, since the solution does not pass them: ${leftOut.join(", ")}.`,
      shared &&
        "The verifier is shared: it receives the deliverable's code, which could read it or forge a reward.",
    ];
    return {
      tests: ids.map((id) => ({ id, topic: rewardNamed(id) ?? "single tests", input: "null" })),
      warnings: warnings.filter((warning) => warning !== false),
      fields: { "benchmark.verifier.workdir": terms.workdir, "benchmark.verifier.shared": shared },
    };
  } finally {
    await Promise.all([sandbox.close(), online.close()]);
  }
}

const passedIn = ({ answers }: VerifierResult): string[] =>
  [...(answers ?? [])].flatMap(([id, { rejected }]) => (rejected ? [] : [id]));

const isAmong = (some: string[], all: string[]): boolean =>
  new Set([...some, ...all]).size === new Set(all).size;

/** Of several rewards, some may be figures that never reach 1. The one that is called `reward` must. */
function isRewarded(verification: VerifierResult): boolean {
  const rewards = [...(verification.answers?.keys() ?? [])].filter(rewardNamed);
  const main = rewards.filter((id) => rewardNamed(id) === "reward");
  return (main.length > 0 ? main : rewards).some((id) => passedIn(verification).includes(id));
}

const unusable = (problem: string, { ending }: VerifierResult): Refusal =>
  new Refusal(
    "invalid",
    `${problem} The verifier ended with "${ending?.outcome}", and printed:\n${ending?.log.slice(-3000)}`,
    HINT,
  );

async function runScript(task: VerifierTask, deliverable: Deliverable): Promise<Installed> {
  const installed = await install(deliverable, { ...task, unpack: scriptUnpacker(task) });

  const hint = "If it downloads something, list its hosts in runtime.install_hosts.";
  return requireInstalled(installed, "The solution cannot be run:", hint);
}

/** Keeps what `test.sh` adds to an untouched image. No solution is near, so none of one is kept. */
async function freezeDownloads(task: VerifierTask): Promise<void> {
  const { sandbox, terms, files } = task;
  const root = await writableCopy(sandbox);
  const { path: notes } = await sandbox.scratch();
  const [start, list] = [join(notes, "start"), join(notes, "list")];
  await writeFile(start, "");
  await runVerifier(task, await runScript(task, NO_SCRIPT), { root, access: { as: "install" } });

  // An overlay marks a deleted file with a device, which is left out.
  await fileTool(
    "find",
    root.path,
    "-mindepth",
    "1",
    "(",
    "-type",
    "d",
    "-o",
    "-type",
    "f,l",
    "-cnewer",
    start,
    ")",
    "-fprintf",
    list,
    "%P\\0",
  );
  const without = ["/run", "/logs", ...artifactsOf(terms)].map((path) => `--exclude=${path.slice(1)}`);
  const reading = [
    "--directory",
    root.path,
    "--anchored",
    "--no-wildcards",
    ...without,
    "--no-recursion",
    "--null",
    "--files-from",
    list,
  ];
  await fileTool("tar", "--create", "--file", files.downloadsFile, ...reading);
  await syncTree(join(files.downloadsFile, ".."));
}
