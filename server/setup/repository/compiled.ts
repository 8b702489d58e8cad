/** How a repository in Go, Rust, Java or C++ is installed and tested. Its tests are built with its code. */
import { posix } from "node:path";
import { quote } from "shell-quote";
import { foldersOf } from "../../deliverable/tree.js";
import { CMAKE_BUILD_DIR } from "../../measure/suites/compiled/ctest.js";
import { type Framework, matcher } from "../../task/settings/repository.js";
import type { FindFramework, FoundFramework, PackageView } from "./framework.js";

/** Where `setup` may download from, beside this machine's npm and pip registries. */
export const PACKAGE_HOSTS: Partial<Record<Framework, string[]>> = {
  go: ["proxy.golang.org", "sum.golang.org", "storage.googleapis.com"],
  cargo: ["index.crates.io", "static.crates.io"],
  maven: ["repo.maven.apache.org"],
};

const NATIVE = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp"];

/** Each `setup` also builds the start's tests, to fill the cache. It succeeds even if they do not compile. */
function withSetup(view: PackageView, setup: string, rest: Omit<FoundFramework, "setup">): FoundFramework {
  return { ...rest, setup: view.directory === "." ? setup : `cd ${quote([view.directory])} && ${setup}` };
}

/** Whether the package's folder, or one above it, has this file. */
async function hasAbove({ directory, read }: PackageView, name: string): Promise<boolean> {
  const folders = [".", ...foldersOf(`${directory}/${name}`)];
  const texts = await Promise.all(
    folders.map((each) => read(posix.join(posix.relative(directory, each), name))),
  );
  return texts.some(Boolean);
}

export const findGo: FindFramework = async (view) => {
  if (!view.paths.some((path) => path.endsWith(".go")) || !(await hasAbove(view, "go.mod"))) return undefined;
  return withSetup(view, "go mod download && { go test -vet=off -run '^$' ./... || true; }", {
    framework: "go",
    command: ["go", "test"],
    test_files: ["**/*_test.go"],
    protected: ["**/testdata/**", "vendor/**"],
    endings: ["go", "s", "c", "h"],
  });
};

export const findCargo: FindFramework = async (view) => {
  if (!view.paths.includes("Cargo.toml")) return undefined;
  const crates = view.paths.filter(matcher(["**/Cargo.toml"])).map((path) => posix.dirname(path));
  const globs = crates
    .filter((crate) => !/(^|\/)(tests|vendor|fuzz)(\/|$)/.test(crate))
    .flatMap((crate) => ["tests/*.rs", "tests/*/main.rs"].map((glob) => posix.join(crate, glob)))
    .filter((glob) => view.paths.some(matcher([glob])));
  return withSetup(view, "cargo fetch && { cargo test --no-run || true; }", {
    framework: "cargo",
    command: ["cargo", "test"],
    test_files: globs.length > 0 ? globs : ["tests/*.rs"],
    endings: ["rs"],
  });
};

export const findMaven: FindFramework = async (view) => {
  if (!view.paths.includes("pom.xml")) return undefined;
  const clean = "find . -name target -prune -exec rm -r {} +";
  return withSetup(view, `mvn -B -q test -Dmaven.test.failure.ignore=true && ${clean}`, {
    framework: "maven",
    command: ["mvn", "-B", "-q", "--offline", "test"],
    test_files: ["**/src/test/**/*.{java,kt}"],
    endings: ["java", "kt"],
  });
};

export const findCtest: FindFramework = async (view) => {
  if (!view.paths.includes("CMakeLists.txt")) return undefined;
  const any = `{${NATIVE.join(",")}}`;
  const globs = [`**/{test,tests}/**/*.${any}`, `**/{test_*,*_test,*_tests,*_unittest}.${any}`];
  return withSetup(view, `cmake -S . -B ${CMAKE_BUILD_DIR}`, {
    framework: "ctest",
    command: ["ctest"],
    test_files: ["CMakeLists.txt", ...globs.filter((glob) => view.paths.some(matcher([glob])))],
    protected: ["**/*.cmake"],
    endings: NATIVE,
  });
};
