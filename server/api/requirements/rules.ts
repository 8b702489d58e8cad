/** The sentences of `requirements`. */
import type { Project } from "../../task/project.js";
import type { Limits, Sheet } from "../../task/sheet.js";
import { harnessRules } from "./harness-rules.js";

export const SUBMITTING = [
  "Put USAGE.md and your files in one folder, and zip it: rm -f deliverable.zip; (cd FOLDER && zip -ry ../deliverable.zip .)",
  "Call `submit` with `dry_run: true`, and run its `upload_command` beside deliverable.zip. A dry run uses no budget; `output` says what it shows.",
  "Call `query` with the `submission_id` and `wait_seconds: 4` until the status is final, and read `feedback`. If your client allows long calls, wait up to 50.",
  "When the dry run is right, do the same without `dry_run`. That uses one submission of your budget.",
];

export const zipRules = (limits: Limits): string[] => [
  "USAGE.md is at the top of the zip, or inside its only folder.",
  `At most ${limits.upload_mb} MB as a zip, ${limits.unpacked_mb} MB unpacked, and ${limits.files} files.`,
  "No encryption, no path or link that leaves the folder, and no two entries with the same name.",
  "Executable bits, and links that stay inside the folder, are kept.",
];

export const USAGE_RULES = [
  "It starts with YAML front matter. `run` is the `sh` command line that starts your program, in its own folder.",
  "`install` is optional: an `sh` command line that runs once, may write to the folder, and sees no test.",
  "Below the front matter, say what the program does, how it installs, and how to call it on one input.",
];

export const USAGE_TEMPLATE = `---
run: python3 solve.py
---
What it does, how it installs, and how to call it on one input.
`;

const UNORDERED = "Tests come in a fresh random order, and you never learn a test's id, topic or position.";

export const CALLING: Record<Sheet["benchmark"]["interface"], (sheet: Sheet) => string[]> = {
  stdio: ({ limits }) => [
    "`run` starts once for each test, in a fresh sandbox.",
    "The input is on stdin: text or bytes as they are, and any other value as JSON. Stdin is a pipe, not a file: read it to its end, since it has no size and cannot be rewound.",
    "Everything on stdout is the answer. Write anything else to stderr.",
    `Exit with code 0 within ${limits.test_seconds} seconds, or the test has failed.`,
    UNORDERED,
  ],
  jsonl: ({ limits }) => [
    '`run` starts once for a batch of tests, and reads lines such as {"id":"x7","input":…} from stdin until it ends.',
    'For each, write one line such as {"id":"x7","output":…} to stdout, with the same id, in any order.',
    "Other lines on stdout are ignored, and the first answer for an id stands.",
    `Each new answer must come within ${limits.test_seconds} seconds of the last, and the first may take ${limits.startup_seconds} more. Flush after each line if answers are slow.`,
    "That extra time is for starting, never for a test: a slow first answer is asked for again, and a start gets about twice as long as your quickest took.",
    "If the program stops early, the unanswered tests are run again in smaller batches, so one test never fails another.",
    UNORDERED,
  ],
  runner: harnessRules,
};

/** Said whether or not any were added, since a deliverable can sway what a review adds. */
const BUT_ADDED = "except perhaps in tests that are added after the task is set up";

const FINAL_NEWLINES = {
  all: `Each of the owner's inputs ends in a newline, ${BUT_ADDED}.`,
  none: `None of the owner's inputs ends in a newline, ${BUT_ADDED}. No newline is appended, so do not lose the last line.`,
  some: "An input may or may not end in a newline, and none is added. Do not lose the last line.",
};

export const newlineRules = ({ sheet, terms }: Project): string[] =>
  sheet.benchmark.interface === "stdio" ? [FINAL_NEWLINES[terms.final_newlines ?? "some"]] : [];

export const fileRules = ({ benchmark: { fields } }: Sheet): string[] =>
  fields.files.map(
    (field) =>
      `The input's \`${field}\` is the path of a read-only file, under a random name that keeps its extension.`,
  );

export const passRule = ({ metric, op, threshold }: Sheet["benchmark"]["pass"]): string =>
  `${metric} ${op} ${threshold}${metric === "seconds" ? ", with a right answer" : ""}`;

export const sandboxRules = ({ runtime, limits }: Sheet): string[] => [
  `Linux on ${process.arch}. The programs under \`runtimes\` are on PATH.`,
  "During tests your folder is read-only, /tmp (also HOME) and /var/tmp are empty and writable, and there is no network.",
  `Your processes share ${limits.memory_mb} MB of memory with those two, and may number ${limits.processes}, threads included. The stack may grow to that size, and the JVM, Node.js, Go and .NET are told it.`,
  "Only your folder lasts from `install` to the tests. `pip install`, Cargo and Go keep their packages in its `.local`. Compile in `install`, since `run` starts afresh each time.",
  runtime.install_hosts.length
    ? "During `install` only, the hosts under `install_hosts` can be reached through a proxy that npm and pip pick up."
    : "`install` has no network either, so put every dependency in the zip.",
];

export const STATUS_MEANINGS = {
  tested: "Verdict `valid`: measured, even if nothing passed. Counted.",
  rejected_cheating: "Verdict `cheating`: the results are void. Counted.",
  unusable:
    "Verdict `unusable`: no answer, right or wrong, to any test, or all of a sample of 20 ran out of time. Counted.",
  checked: "A finished dry run. Uses no budget.",
  invalid:
    "A zip rule was broken, `install` failed, or a script has Windows line ends. Uses an attempt, but no budget.",
  failed:
    "The review could not be completed, or was cancelled. Free, but uses an attempt if the deliverable may have derailed it, or was stopped with hidden inputs in its reach.",
  expired: "Nothing was uploaded in time. Free.",
};
