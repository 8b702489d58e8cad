/** The rules of a task whose deliverable is a script. */
import { artifactsOf, SOLUTION_DIR, type VerifierTerms } from "../../task/settings/verifier.js";
import type { Sheet } from "../../task/sheet.js";

export const SCRIPT_USAGE = {
  rules: [
    "It starts with YAML front matter. `run` is the `sh` command line that does the task. With only changed files to hand in, write `run: true`.",
    "`holdout submit solve.sh` writes this file for you.",
  ],
  template: "---\nrun: bash solve.sh\n---\nWhat the script does.\n",
};

export const scriptContract = (terms: VerifierTerms, { limits }: Sheet): string[] => [
  `Your files are copied over ${terms.workdir} in the task's image, and are also in ${SOLUTION_DIR}. \`run\` starts there once, with no input. Your USAGE.md and solve.sh are then removed.`,
  `It counts as the install: it has ${limits.install_seconds} seconds, and must exit with 0. A dry run shows what it prints, and does not verify.`,
  `A hidden verifier then runs for up to ${limits.test_seconds} seconds in a fresh copy of the image. It receives only ${artifactsOf(terms).join(", ")}. Other changes, running processes and links that lead elsewhere are left behind.`,
  terms.shared
    ? "The verifier may run your code. Reading its files or writing its reports is cheating."
    : "The verifier receives no code: scripts, libraries, the settings of build and test tools, names that start with a dot, and executable bits are left behind too.",
];

export const scriptSandboxRules = ({ runtime, limits }: Sheet): string[] => [
  `Linux on ${process.arch}. You are the only user, root, with no privileges. You may write anywhere, up to ${limits.unpacked_mb} MB.`,
  `Your processes share ${limits.memory_mb} MB of memory, and may number ${limits.processes}, threads included.`,
  runtime.install_hosts.length > 0
    ? "The hosts under `install_hosts` can be reached through a proxy that npm and pip pick up."
    : "There is no network, so put every dependency in the zip.",
];

export const VERIFIER_GRADING =
  "Each of the verifier's rewards is a test, which passes at 1 or more. So is each single test that it reports.";
