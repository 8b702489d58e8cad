import type { Command } from "commander";

/** What each file of `commands/` exports: it adds arguments, options and an action to its command. */
export type Define = (command: Command) => void;

/** Every command, as `holdout --help` groups them. `NAME` is defined in `commands/NAME.ts`. */
export const COMMAND_GROUPS: Record<string, Record<string, string>> = {
  "From a file of tests to a first verdict:": {
    init: "Freeze the terms and the hidden tests, and print the tokens",
    import: "Write a collection of tasks from a git history or another format",
    serve: "Run the validator",
    submit: "Upload a folder or zip and get its verdict",
  },
  "Submitting work:": {
    task: "Print the task, or list a collection's",
    requirements: "Print what a deliverable must look like",
    check: "Try a deliverable on the public examples, here or on the validator",
    status: "Show the budget and results, or one submission",
    cancel: "End a submission that has no result yet",
    choose: "Choose your final submission in a contest",
    attest: "Get a signed result, or verify one",
    "give-up": "Give up a collection's task, so that those after it open",
  },
  "Running a validator:": {
    demo: "Watch three submissions go through a real server",
    doctor: "Check this machine and name the fix for each fault",
    verify: "Check the benchmark's history and the frozen terms",
    probe: "Try stock cheats, and bugs in the reference, against the benchmark",
    admin: "Manage workers, submissions, layers and the queue",
    backup: "Write the whole project to one file",
    restore: "Unpack and verify a backup",
    images: "Delete the container images that no task uses",
    systemd: "Print a hardened systemd unit",
    runner: "Measure for a validator on another machine",
  },
  "Working unattended:": {
    worker: "Run research rounds against a validator",
    improve: "Keep or discard attempts by a metric, in any repository",
    research: "Run experiments that a human approves and interprets",
    wiki: "Read what the loops remember",
  },
  "Loops and their runs:": {
    loop: "List, check, run, answer and view loops",
    run: "Inspect, replay, branch and move recorded runs",
    receipt: "Check a run's receipt",
    library: "Update from, or contribute to, the shared library",
  },
};
