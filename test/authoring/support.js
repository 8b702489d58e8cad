import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { cli } from "../support/cli.js";
import { CLAUDE, startModel } from "../support/model.js";

/** A scripted model, and an environment in which `claude` is the real Claude Code talking to it. */
export async function startClaude(t, roles = {}) {
  const model = await startModel(t, roles);
  return { ...model, env: { ...model.env, PATH: `${model.env.PATH}:${dirname(CLAUDE[0])}` } };
}

/** The owner of the project in `dir`, at the command line. */
export function ownerOf(t, dir, env) {
  async function holdout(...args) {
    const { exitCode, stdout, stderr } = await cli(t, [...args, "--json"], { cwd: dir, env });
    return { exitCode, stderr, ...JSON.parse(stdout || "{}") };
  }
  const answer = ({ id, stops: [{ digest }] }, decision, notes = "") =>
    holdout("loop", "answer", id, decision, "--digest", digest, "--notes", notes);
  const read = (path) => readFileSync(join(dir, path), "utf8");
  return { dir, holdout, answer, read };
}

/** A drafter's reply. `files` are as a project has them. */
export const drafting = (files) => ({
  output: {
    based_on: "loop-authoring",
    summary: "As asked.",
    files: Object.entries(files).map(([path, text]) => ({ path: path.replace(".claude/", ""), text })),
  },
});

/** Gives these replies to one call after another. */
export const inOrder =
  (...replies) =>
  () =>
    replies.shift();
