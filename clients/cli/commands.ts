import type { Command } from "commander";

/** What each file of `commands/` exports: it adds arguments, options and an action to its command. */
export type Define = (command: Command) => void;

/** Every command, as `holdout --help` groups them. `NAME` is defined in `commands/NAME.ts`. */
export const COMMAND_GROUPS: Record<string, Record<string, string>> = {
  "Start here:": {
    init: "Make a task of a repository's commit or a file of tests",
    serve: "Run the validator, the server that judges work",
    submit: "Hand in work and get its verdict",
    demo: "Watch honest work and cheats go through a real server",
  },
  "Submitting work:": {
    task: "Print the task, or list a collection's",
    requirements: "Print what a deliverable must look like",
    check: "Try work on the public examples, at no cost in budget",
    status: "Show the budget and results, or one submission",
    cancel: "End a submission that has no result yet",
    choose: "Choose your final submission in a contest",
    attest: "Get a signed result, or verify one",
    "give-up": "Give up a collection's task, so that those after it open",
  },
  "Running a validator:": {
    import: "Make many tasks from a git history or another format",
    doctor: "Check this machine and name the fix for each fault",
    verify: "Check the benchmark's history and the frozen terms",
    probe: "Find out whether cheats or bugs would pass the tests",
    admin: "Manage workers, submissions, standings and tests",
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
