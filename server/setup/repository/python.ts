/** How a Python repository is installed and tested. */
import { lstatSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, posix, relative, resolve } from "node:path";
import { quote } from "shell-quote";
import { parse } from "smol-toml";
import { foldersOf } from "../../deliverable/tree.js";
import { DEPS_DIR } from "../../measure/repository/frozen.js";
import { REPO_DIR } from "../../measure/suites/types.js";
import { isWithin } from "../../support/paths.js";
import { matcher } from "../../task/settings/repository.js";
import type { FindFramework, PackageView } from "./framework.js";

interface Pyproject {
  project?: { dependencies?: string[]; "optional-dependencies"?: Record<string, unknown> };
  "dependency-groups"?: Record<string, unknown[]>;
}

const TEST_FILES = ["**/test_*.py", "**/*_test.py", "**/tests.py", "test.py"];
const TEST_GROUPS = ["test", "tests", "testing", "dev"];
/** A test that unittest would not find. `test_suite()` is none: it gathers unittest's tests, which pytest would miss. */
const PYTEST_STYLE = /^(async )?def test(?!_suite\(\))|^class Test\w*(\(\))?:/m;
const isRequirements = matcher([
  "requirements.txt",
  "{requirements,test,tests}/{test,tests,requirements}.txt",
  "{*test*requirements,requirements*{test,dev}*}.txt",
]);

export const findPython: FindFramework = async (view) => {
  const settings = await Promise.all(
    ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"].map((name) => view.read(name)),
  );
  const tests = view.paths.filter(matcher(TEST_FILES));
  if (tests.length === 0) return undefined;
  const sources = await Promise.all(tests.slice(0, 20).map((path) => view.read(path)));
  const isUnittest =
    !view.paths.some((path) => path.endsWith("conftest.py")) &&
    ![...settings, ...sources].some((text) => text.includes("pytest")) &&
    !sources.some((text) => PYTEST_STYLE.test(text));

  const [, listed = ""] = /^testpaths\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)/m.exec(settings.join("\n")) ?? [];
  const folders = (listed.match(/[\w./-]+/g) ?? [])
    .map((path) => posix.join(path, ".").replace(/\/$/, ""))
    .filter((folder) => tests.some((path) => path.startsWith(`${folder}/`)));
  const globs = TEST_FILES.filter((glob) => tests.some(matcher([glob])));
  const framework = isUnittest ? "unittest" : "pytest";
  return {
    framework,
    command: ["python3", "-m", framework],
    setup: await setupOf(view, settings[0] as string, isUnittest ? [] : ["pytest"]),
    test_files:
      folders.length > 0 ? folders.flatMap((folder) => globs.map((glob) => `${folder}/${glob}`)) : globs,
    endings: ["py", "pyi"],
  };
};

async function setupOf(
  { directory, paths }: PackageView,
  pyprojectText: string,
  tools: string[],
): Promise<string> {
  const pyproject = parse(pyprojectText) as Pyproject;
  const extra = TEST_GROUPS.find((name) => pyproject.project?.["optional-dependencies"]?.[name]);
  const group = TEST_GROUPS.map((name) => pyproject["dependency-groups"]?.[name]).find(Boolean) ?? [];
  const isPackage = paths.includes("setup.py") || /^\[(build-system|project)\]/m.test(pyprojectText);
  const here = directory === "." ? "." : `./${directory}`;
  const wanted = [
    ...(isPackage ? ["-e", extra ? `${here}[${extra}]` : here] : []),
    ...paths.filter(isRequirements).flatMap((path) => ["-r", posix.join(directory, path)]),
    ...(extra ? [] : group.filter((each) => typeof each === "string")),
    ...tools,
  ];
  if (wanted.length === 0) return "";
  const venv = `python3 -m venv --system-site-packages ${DEPS_DIR}`;
  return `{ ${venv} || ${venv} --without-pip; } && ${DEPS_DIR}/bin/python3 -m pip install ${quote(wanted)}`;
}

/** The package's own folders come first, so that no installed copy of it can answer for a deliverable. */
export function pythonEnv(directory: string, paths: readonly string[]): Record<string, string> {
  const holdsModules = (folder: string): boolean =>
    !paths.includes(`${folder}/__init__.py`) &&
    paths.some((path) => path.startsWith(`${folder}/`) && path.endsWith(".py"));
  const roots = [
    ...["src", "lib"].map((name) => posix.join(directory, name)).filter(holdsModules),
    directory,
  ];
  return { PYTHONPATH: roots.map((root) => posix.join(REPO_DIR, root)).join(":") };
}

/** The tree has no git history, from which these tools would take the package's version. */
export const NO_VERSION = "0.0.0";

/** Writes the version file that installing the package would have, if there is none. Gives its path. */
export async function writeVersionFile(tree: string, directory: string): Promise<string | undefined> {
  const pyproject = await readFile(join(tree, directory, "pyproject.toml"), "utf8").catch(() => "");
  const [, named] = /\b(?:version[-_]file|write_to)\s*=\s*["']([^"']+\.py)["']/.exec(pyproject) ?? [];
  const file = named && join(tree, directory, named);
  if (!file || !isWithin(tree, file)) return undefined;
  // The repository, or its setup, may have put a link there that leads anywhere on this machine.
  const entryAt = (path: string) => lstatSync(resolve(tree, path), { throwIfNoEntry: false });
  const isBarred = (folder: string): boolean => entryAt(folder)?.isDirectory() === false;
  if (foldersOf(relative(tree, file)).some(isBarred) || entryAt(file)) return undefined;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(
    file,
    `__version__ = version = "${NO_VERSION}"\n__version_tuple__ = version_tuple = (0, 0, 0)\n`,
  );
  return posix.join(directory, named);
}
