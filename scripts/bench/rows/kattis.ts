import { readFileSync } from "node:fs";
import { join } from "node:path";
import { languageOf } from "../../../server/deliverable/languages.js";
import { packSourceFile } from "../../../server/deliverable/pack.js";
import { HOLDOUT } from "../lab.js";
import { type Row, timed } from "../row.js";
import { init, serve } from "../validator.js";

const [SAMPLES, SECRET, NUMBERS] = [2, 28, 1000];
const ALLOWED = { times: 1.5, msPerTest: 15 };

const SOLUTION = `#include <algorithm>
#include <iostream>
#include <vector>
int main() {
  std::vector<long> numbers;
  for (long number; std::cin >> number;) numbers.push_back(number);
  std::sort(numbers.begin(), numbers.end());
  for (long number : numbers) std::cout << number << "\\n";
}
`;

function problemFiles(): Record<string, string> {
  const files: Record<string, string> = {
    "sorting/problem.yaml": "name: Sorting\n",
    "sorting/problem_statement/problem.tex": "Sort the numbers.\n",
    "sorting/submissions/accepted/main.cpp": SOLUTION,
  };
  for (let at = 0; at < SAMPLES + SECRET; at++) {
    const numbers = Array.from(
      { length: NUMBERS },
      (_, place) => ((place + at) * 7919 * (at + 1)) % 1_000_003,
    );
    const stem = `sorting/data/${at < SAMPLES ? "sample" : "secret"}/${at}`;
    files[`${stem}.in`] = `${numbers.join("\n")}\n`;
    files[`${stem}.ans`] = `${numbers.sort((a, b) => a - b).join("\n")}\n`;
  }
  return files;
}

export const kattisRow: Row = {
  name: "kattis",
  work: `a C++ solution to an imported problem of ${SAMPLES + SECRET} tests, from upload to verdict`,
  baseline: "compiling it, then running and comparing each test",
  target: {
    text: `at most ${ALLOWED.times}x its time, plus ${ALLOWED.msPerTest} ms a test`,
    judge(ours, bare) {
      const allowed = bare * ALLOWED.times + (SAMPLES + SECRET) * ALLOWED.msPerTest;
      return { figure: `${Math.round(ours)} of ${Math.round(allowed)} ms`, met: ours <= allowed };
    },
  },
  async prepare(lab) {
    const [source, collection] = [join(lab.folder(problemFiles()), "sorting"), lab.folder()];
    await lab.run([...HOLDOUT, "import", "kattis", source, collection]);
    const { review } = await serve(lab, { ...(await init(lab, collection)), tests: SECRET });
    const [file, zip] = [join(source, "submissions/accepted/main.cpp"), join(lab.folder(), "solution.zip")];
    await packSourceFile(file, zip);

    const commands = languageOf(file)?.commands([{ name: "main.cpp", bytes: readFileSync(file) }]);
    const script = `set -e; ${commands?.install}
for input in "$0"/data/*/*.in; do ${commands?.run} < "$input" | cmp - "\${input%.in}.ans"; done`;
    const cwd = lab.folder({ "main.cpp": SOLUTION });
    return {
      ours: () => review(zip),
      baseline: () => timed(() => lab.run(["sh", "-c", script, source], { cwd })),
    };
  },
};
