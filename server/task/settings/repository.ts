/** `benchmark.repository` in the sheet, and whose each of a repository's files is. */
import picomatch from "picomatch";
import { z } from "zod";

/** Those whose tests can run apart from the code, and those whose tests are compiled with it. */
export const PYTHON_FRAMEWORKS = ["pytest", "unittest"] as const;
export const JAVASCRIPT_FRAMEWORKS = ["vitest", "jest", "mocha", "jasmine", "node"] as const;
export const COMPILED_FRAMEWORKS = ["go", "cargo", "maven", "ctest", "junit"] as const;

const Framework = z.enum([...PYTHON_FRAMEWORKS, ...JAVASCRIPT_FRAMEWORKS, ...COMPILED_FRAMEWORKS]);
export type Framework = z.infer<typeof Framework>;

export const isOneOf = (frameworks: readonly Framework[], framework: string): boolean =>
  frameworks.includes(framework as Framework);

export const canIsolate = (framework: Framework): boolean => !isOneOf(COMPILED_FRAMEWORKS, framework);

const revision = z.string("must be a revision, in quotes if it is all digits.").min(1);
const globs = z.array(z.string().min(1));

/** What is left out is found by `init`, and written to the sheet. */
export const RepositorySettings = z.strictObject({
  start: revision
    .optional()
    .describe("The commit that workers start from. By default the fix's parent, or HEAD."),
  fix: revision.nullable().default(null).describe("The commit with the fix and its tests."),
  hidden: z
    .string()
    .nullable()
    .default(null)
    .describe("In place of `fix`: a file or folder of tests that were written first."),
  directory: z.string().optional().describe("Where the tests run, such as one package of a monorepo."),
  framework: Framework.optional().describe(
    "The test framework. `junit` is any command that writes JUnit XML to $HOLDOUT_RESULTS.",
  ),
  command: z
    .array(z.string())
    .min(1)
    .optional()
    .describe("The test command, with its options but no test files."),
  setup: z
    .string()
    .optional()
    .describe(
      "An sh line that installs the dependencies, once, at the repository's top. It may write there and to /deps.",
    ),
  build: z
    .string()
    .optional()
    .describe("An sh line that builds each deliverable, in `directory`, with no hidden test in reach."),
  test_files: globs.optional().describe("The test files to run, as globs from the repository's top."),
  editable: globs.optional().describe("What a deliverable may change."),
  protected: globs
    .optional()
    .describe("What it may not change even so, beyond the test files and the runners' own."),
  listed: z
    .string()
    .nullable()
    .default(null)
    .describe(
      "A JSON file whose FAIL_TO_PASS and PASS_TO_PASS name the tests that count. The fix must pass them.",
    ),
  shared: z
    .boolean()
    .default(false)
    .describe("Allows hidden tests that must run beside the code, where it could read or forge them."),
});
export type RepositorySettings = z.output<typeof RepositorySettings>;

/** The settings once `init` has found the rest. */
export type RepositoryTerms = Required<RepositorySettings>;

export const repositoryOf = (terms: { repository: RepositorySettings | null }): RepositoryTerms | null =>
  terms.repository as RepositoryTerms | null;

/** An added test must be shown to pass on a fix, and must run apart from the code. */
export const takesTestFiles = ({ fix, framework }: RepositoryTerms): boolean =>
  fix !== null && canIsolate(framework);

/** A test's topic says what it did on the start. */
export const MUST_FIX = "must_fix";
export const MUST_KEEP = "must_keep";

export const matcher = (patterns: readonly string[]): ((path: string) => boolean) =>
  picomatch([...patterns], { dot: true });

/** What a test runner, a build tool or an interpreter loads by itself. */
export const isRunnerFile = matcher(
  [
    "{conftest,sitecustomize,usercustomize,setup,noxfile}.py",
    "{sitecustomize,usercustomize,__pycache__,*.dist-info,*.egg-info}/**",
    "*.{pth,pyc}",
    "{pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,setup.cfg,pyproject.toml,requirements*.txt}",
    "{node_modules,__mocks__,__snapshots__,.git,.cargo,.mvn}/**",
    "{package.json,package-lock.json,pnpm-lock.yaml,pnpm-workspace.yaml,yarn.lock,.npmrc,tsconfig*.json}",
    "{vitest,vite,jest,babel}.{config,setup,workspace}.*",
    "{.mocharc*,.babelrc*,.swcrc,mocha.opts,jasmine.json}",
    "{go.mod,go.sum,go.work,Cargo.toml,Cargo.lock,build.rs,pom.xml,*.gradle,*.gradle.kts,CMakeLists.txt,Makefile}",
  ].map((name) => `**/${name}`),
);

export function editableBy(
  terms: Pick<RepositoryTerms, "editable" | "protected" | "test_files">,
): (path: string) => boolean {
  const [isListed, isTest] = [matcher(terms.editable), matcher([...terms.protected, ...terms.test_files])];
  return (path) => isListed(path) && !isTest(path) && !isRunnerFile(path);
}
