import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { tempDir, writeFiles } from "./files.js";

const ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
const OWNER = ["-c", "user.name=owner", "-c", "user.email=owner@example.test"];

/** Stock git, as the repository's owner would run it. */
export const git = (dir, ...args) =>
  execFileSync("git", ["-C", dir, ...OWNER, ...args], {
    env: ENV,
    encoding: "utf8",
    stdio: "pipe",
  }).trimEnd();

export function commitFiles(dir, files, message = "Change files") {
  writeFiles(dir, files);
  git(dir, "add", "--all");
  git(dir, "commit", "-q", "--allow-empty", "-m", message);
  return git(dir, "rev-parse", "HEAD");
}

/** A repository on `main` with `files` in its one commit. */
export function gitRepo(t, files = { "README.md": "A project.\n" }) {
  const dir = tempDir(t);
  git(dir, "init", "-q", "-b", "main");
  commitFiles(dir, files, "Start");
  return dir;
}

/** A bare repository with one commit, and a way to make checkouts of it. */
export function bareRemote(t, files) {
  const remote = join(tempDir(t), "remote.git");
  git(gitRepo(t, files), "clone", "-q", "--bare", ".", remote);
  function clone(...flags) {
    const dir = tempDir(t);
    git(dir, "clone", "-q", ...flags, `file://${remote}`, ".");
    return dir;
  }
  return { remote, clone };
}
