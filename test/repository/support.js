import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { initProject } from "#server/setup/init.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { commitFiles, git, gitRepo } from "../support/git.js";
import { startServer } from "../support/server.js";

export const MARKER = "zebra_quartz_7319";

const OLD_TESTS = `from stats import mean, median


def test_mean():
    assert mean([1, 2, 6]) == 3


def test_median_of_odd():
    assert median([3, 1, 2]) == 2
`;

const STATS = `def mean(values):
    return sum(values) / len(values)


def median(values):
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle]
`;

/** A library whose median is wrong for an even count, and the commit that mends it. */
export const PYTHON = {
  start: {
    "README.md": "Statistics.\n",
    ".gitignore": "*.log\n",
    ".env.example": "NAME=value\n",
    "pytest.ini": "[pytest]\n",
    "src/stats/__init__.py": STATS,
    "tests/test_stats.py": OLD_TESTS,
  },
  fix: {
    "src/stats/__init__.py": STATS.replace(
      "    return ordered[middle]",
      "    return (ordered[middle] + ordered[~middle]) / 2",
    ),
    "tests/test_stats.py": `${OLD_TESTS}

def test_median_of_even_${MARKER}():
    assert median([4, 1, 3, 2]) == 2.5
`,
  },
};

export function repoWith(t, { start, fix }) {
  const repo = gitRepo(t, start);
  if (fix) commitFiles(repo, fix, "Average the two middle values");
  return repo;
}

/** A project after `init`. `settings` go under `benchmark.repository`, and `fields` anywhere in the sheet. */
export async function initRepository(t, repo, settings = {}, fields = {}) {
  const dir = tempDir(t);
  const given = Object.entries({ fix: settings.hidden ? null : "HEAD", setup: "", ...settings });
  const all = {
    "benchmark.tests": repo,
    ...Object.fromEntries(given.map(([key, value]) => [`benchmark.repository.${key}`, value])),
    budget: 100,
    attempts: 100,
    ...fields,
  };
  return { dir, ...(await initProject(dir, { env: cleanEnv(t), fields: all })) };
}

export async function serveRepository(t, files, settings, fields) {
  const repo = repoWith(t, files);
  return { repo, ...(await startServer(t, { project: await initRepository(t, repo, settings, fields) })) };
}

/** What a worker has after following the requirements: the served start, committed, with `changes` made. */
export async function checkoutOf(t, { url, worker }, changes = {}) {
  const response = await fetch(`${url}/v1/assets/start.zip`, { headers: worker.headers });
  const parent = tempDir(t, { "start.zip": Buffer.from(await response.arrayBuffer()) });
  execFileSync("unzip", ["-q", "start.zip", "-d", "work"], { cwd: parent });
  const dir = join(parent, "work");
  git(dir, "init", "-q");
  commitFiles(dir, {}, "Start");
  return writeFiles(dir, changes);
}

export function diffOf(dir) {
  git(dir, "add", "--all");
  return execFileSync("git", ["-C", dir, "diff", "--cached", "--binary", "-M"]);
}
