/**
 * Builds a CMake project and runs CTest, to which a test is a program that exits with 0.
 *
 * Code can end such a program early and so pass it. Every program is therefore linked with a wrapper
 * around `main` that, when asked, fails once `main` has returned. The tests are run a second time in that
 * way, as their own decoys: one that still passes never reached its end.
 */
import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { readReport } from "../../harness/report.js";
import { RESULTS_DIR, SHARED_DIR } from "../sandboxes.js";
import type { RunSuite, SuiteResult } from "../types.js";
import { resultsOf } from "./junit.js";
import { CACHE_DIR, joinLogs, withToolchain } from "./toolchain.js";

export const CMAKE_BUILD_DIR = `${CACHE_DIR}/cmake`;

const WRAPPER = `${SHARED_DIR}/main.o`;

const wrapperSource = (variable: string): string => `#include <stdlib.h>
int __real_main(int, char **, char **);
int __wrap_main(int argc, char **argv, char **envp) {
  int status = __real_main(argc, argv, envp);
  return getenv("${variable}") ? 1 : status;
}`;

/** Make goes by the times of files, and must take nothing of the start's from the cache. */
const BUILD = `find . -type f -exec touch -c {} +
printf %s "$1" | cc -x c -c -fPIC -o ${WRAPPER} - &&
cmake -S . -B ${CMAKE_BUILD_DIR} -DFETCHCONTENT_FULLY_DISCONNECTED=ON \\
  "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--wrap=main ${WRAPPER}" &&
cmake --build ${CMAKE_BUILD_DIR} -- -k`;

export const runCtestSuite: RunSuite = (run) =>
  withToolchain(run, async ({ start, resultsDir }) => {
    const file = run.files.find((each) => posix.basename(each) === "CMakeLists.txt") ?? run.files[0];
    const variable = `V${randomBytes(8).toString("hex")}`;
    const logs = [
      (await start(["sh", "-c", BUILD, "sh", wrapperSource(variable)], { logStdout: true }).ended).log,
    ];

    async function test(report: string, env?: Record<string, string>): Promise<SuiteResult[]> {
      const options = `--test-dir ${CMAKE_BUILD_DIR} --timeout ${run.limits.test_seconds} --output-on-failure`;
      const command = [...run.command, ...options.split(" "), "--output-junit", `${RESULTS_DIR}/${report}`];
      const { log } = await start(command, { env, logStdout: true }).ended;
      if (!env) logs.push(log);
      return resultsOf((await readReport(resultsDir, report)).entries, () => file as string);
    }

    const results = await test("tests.xml");
    const hasPass = results.some(({ status }) => status === "passed");
    const decoys = hasPass ? await test("decoys.xml", { [variable]: "1" }) : [];
    return {
      results,
      log: joinLogs(logs),
      guardedTests: decoys.filter(({ status }) => status === "failed").map(({ id }) => id),
    };
  });
