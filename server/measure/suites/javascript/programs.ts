/** The programs that run inside the two sandboxes, bundled once, and the command that starts each runner. */
import { cp, mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { shellWords } from "../../../sandbox/protocol.js";
import type { Mount, Sandbox } from "../../../sandbox/types.js";
import { oncePerSandbox } from "../sandboxes.js";
import { PROGRAMS_DIR, SUITE_PROGRAM } from "./places.js";

const suite = `require(${JSON.stringify(SUITE_PROGRAM)})`;

/** What each runner loads, in the form that it expects. */
const ENTRIES = {
  "mocha.cjs": `${suite}.followMocha();`,
  "jasmine.cjs": `${suite}.followJasmine();`,
  "jest.cjs": `module.exports = ${suite}.runJestFile;`,
  // Vite writes its bundled settings into `node_modules`, and looks elsewhere only after this one error.
  "vite.cjs": `const files = require("node:fs/promises"), { mkdir } = files;
files.mkdir = (path, ...rest) => /\\.vite-temp\\/?$/.test(path) ? Promise.reject({ code: "EACCES" }) : mkdir(path, ...rest);`,
  "vitest.mjs": `import suite from "./suite.cjs"; export default suite.VitestReporter;`,
  "node.mjs": `import suite from "./suite.cjs"; suite.followNodeTest(); export default suite.reportNodeTest;`,
};

export const VITEST_SETUP = `import * as vitest from "vitest";
import { createRequire } from "node:module";
createRequire("/")(${JSON.stringify(SUITE_PROGRAM)}).followVitestFile(vitest, globalThis, (name) => import(/* @vite-ignore */ name));
`;

export const CODE_COMMAND = [
  "node",
  "--experimental-import-meta-resolve",
  "--no-warnings",
  `${PROGRAMS_DIR}/code.mjs`,
];

/** Runners' caches must stay out of the folder that the code can write, and types are no part of a result. */
export const suiteEnv = (framework: string): Record<string, string> => ({
  CI: "true",
  TSX_DISABLE_CACHE: "1",
  BABEL_DISABLE_CACHE: "1",
  JITI_FS_CACHE: "false",
  JITI_CACHE: "false",
  // Jest reads its own settings with ts-node, under options that this one contradicts.
  ...(framework !== "jest" && { TS_NODE_TRANSPILE_ONLY: "true" }),
  ...Object.fromEntries(
    ["MAX_THREADS", "MIN_THREADS", "MAX_FORKS", "MIN_FORKS"].map((name) => [`VITEST_${name}`, "1"]),
  ),
});

const without = (command: readonly string[], options: RegExp, optionsWithValue: RegExp): string[] =>
  command.filter(
    (word, at) =>
      !options.test(word) &&
      !optionsWithValue.test(word.split("=")[0] ?? "") &&
      !optionsWithValue.test(command[at - 1] ?? ""),
  );

const onceForEach = (command: string[], files: string[]): string[] => [
  "sh",
  "-c",
  `for file do ${shellWords(command)} "$file"; done`,
  "sh",
  ...files,
];

/** Each runs one file at a time, so that a hang or a crash has one test to blame. */
const COMMANDS: Record<string, (command: readonly string[], files: string[]) => string[]> = {
  mocha: (command, files) => [...command, "--require", `${PROGRAMS_DIR}/mocha.cjs`, "--exit", ...files],
  jest: (command, files) => [
    ...without(command, /^(-i|--runInBand|--coverage|--bail|--ci|--forceExit)(=|$)/, /^(-w|--maxWorkers)$/),
    "--runInBand",
    "--ci",
    "--forceExit",
    "--coverage=false",
    "--watchman=false",
    "--bail=0",
    `--testRunner=${PROGRAMS_DIR}/jest.cjs`,
    "--cacheDirectory=/tmp/jest",
    "--runTestsByPath",
    ...files,
  ],
  vitest: (command, files) => [
    "sh",
    "-c",
    `NODE_OPTIONS="$NODE_OPTIONS -r ${PROGRAMS_DIR}/vite.cjs" exec "$@"`,
    "sh",
    ...without(command, /^--(coverage|typecheck)\b/, /^--reporter$/),
    "--reporter=default",
    `--reporter=${PROGRAMS_DIR}/vitest.mjs`,
    ...files,
  ],
  node(command, files) {
    const words = without(
      command,
      /^--(test|experimental-test-coverage)$/,
      /^--test-(reporter|concurrency)[\w-]*$/,
    );
    const ours = [`--import=${PROGRAMS_DIR}/node.mjs`, `--test-reporter=${PROGRAMS_DIR}/node.mjs`];
    return onceForEach([...words, ...ours], files);
  },
  jasmine: (command, files) =>
    onceForEach([...command, "--random=false", `--helper=${PROGRAMS_DIR}/jasmine.cjs`], files),
};

export function runnerCommand(framework: string, command: readonly string[], files: string[]): string[] {
  const build = COMMANDS[framework];
  if (!build) throw new Error(`There is no JavaScript test framework named ${framework}.`);
  return build(command, files);
}

async function writePrograms(sandbox: Sandbox): Promise<Mount> {
  const scratch = await sandbox.scratch();
  const { build } = await import("esbuild");
  const bundle = (side: string, name: string, format: "cjs" | "esm") =>
    build({
      entryPoints: [join(import.meta.dirname, side, "main.js")],
      outfile: join(scratch.path, name),
      format,
      bundle: true,
      platform: "node",
      target: "node18",
    });
  const library = createRequire(import.meta.url).resolve("esbuild");
  const binary = `@esbuild/${process.platform}-${process.arch}/bin/esbuild`;
  await mkdir(dirname(join(scratch.path, "node_modules", binary)), { recursive: true });
  await Promise.all([
    bundle("suite", "suite.cjs", "cjs"),
    bundle("code", "code.mjs", "esm"),
    cp(library, join(scratch.path, "esbuild/lib/main.js")),
    cp(createRequire(library).resolve(binary), join(scratch.path, "node_modules", binary)),
    ...Object.entries(ENTRIES).map(([name, text]) => writeFile(join(scratch.path, name), text)),
  ]);
  await scratch.share();
  return { source: scratch.path, target: PROGRAMS_DIR };
}

export const programsMount = oncePerSandbox(writePrograms);
