import fc from "fast-check";
import t from "tap";
import { describeDiagnosis, diagnose, MAX_LINE, MAX_NAMED_FILES } from "#server/review/feedback/diagnosis.js";
import { FAULTS, MAX_FAULTS } from "#server/review/feedback/faults.js";
import { findProgram } from "#server/sandbox/bubblewrap.js";
import { jsonLines } from "../support/files.js";
import { running, startServer } from "../support/server.js";

await t.test("real programs' faults are named, with the place", async (t) => {
  const { submit } = await startServer(t, {
    files: { "examples.jsonl": jsonLines([{ input: "open", expected: "OPEN" }]) },
    sheet: {
      benchmark: { examples: "examples.jsonl" },
      review: { show_output: "never" },
      limits: { dry_runs_per_submission: 30 },
    },
  });
  const python = (code, more) => running("python3 m.py", { "m.py": code, ...more });
  const node = (code) => running("node m.js", { "m.js": code });
  /** @type {[string, object][]} */
  const cases = [
    ["`missing_program`.", running("pyton m.py")],
    ["`not_executable`", running("./m.py", { "m.py": "print(1)" })],
    ["`compile_error` in m.py, line 2", python("x = 1\nif x\n")],
    [
      "`crash` in lib/a b.py, line 2",
      python("import runpy\nrunpy.run_path('/app/lib/a b.py')", { "lib/a b.py": "\n1 / 0\n" }),
    ],
    ["`read_only` in m.py, line 1", python("open('out.txt', 'w')")],
    ["`no_network` in m.py, line 2", python("import socket\nsocket.socket().connect(('192.0.2.1', 80))")],
    ["`bad_input` in m.py, line 1", python("int(input())")],
    ["`missing_file` in m.py, line 1", python("open('model.bin')")],
    ["`missing_module` in m.js, line 2", node("\nrequire('left-out')")],
    ["`wrong_type` in m.js, line 3", node("\n\nnull.x")],
    ["`undefined_name` in m.py, line 1", python("print(mean([1]))")],
    ["`out_of_range` in m.py, line 1", python("input().split()[1]")],
    [
      "`windows_line_ends` in b.sh",
      { "USAGE.md": "---\ninstall: sh b.sh\nrun: cat\n---\n", "b.sh": "true\r\n" },
    ],
    ["`spacing`", running("cat")],
    ["`extra_output`", running("echo The answer is OPEN")],
  ];
  if (findProgram("gcc", { PATH: "/usr/bin" })) {
    const usage = "---\ninstall: gcc -o m m.c\nrun: ./m\n---\n";
    cases.push(
      ["`compile_error` in m.c, line 2", { "USAGE.md": usage, "m.c": "int main() {\n  return x;\n}\n" }],
      ["`builds_at_run`", running("gcc -o m m.c && ./m", { "m.c": "int main() {}\n" })],
    );
  }
  for (const [expected, files] of cases) {
    const { feedback, reason } = await submit(files, { dry_run: true });
    t.match(feedback ?? reason, `Diagnosis: ${expected}`, expected);
  }
});

t.test("`cargo run` and `go run` are told to build in `install`", async (t) => {
  const log = "error: Read-only file system (os error 30) at path /app/target";
  t.same(diagnose({ fault: "crash", log, run: "cargo run --release" }, []), { fault: "builds_at_run" });
  t.same(diagnose({ fault: "time", run: "go run main.go" }, []), { fault: "builds_at_run" });
  const missing = { fault: "crash", log: "sh: 1: cargo: not found", run: "cargo run" };
  t.same(diagnose(missing, []), { fault: "missing_program" });
});

t.test(
  "a bug that fails a suite's test is named, and a program's stderr changes no wrong answer",
  async (t) => {
    const log = "parameterz is not defined";
    t.same(diagnose({ fault: "wrong", log }, []), { fault: "undefined_name" });
    t.same(diagnose({ fault: "wrong", log, output: '"a"', expected: '"b"' }, []), { fault: "wrong" });
  },
);

t.test("whatever is printed, a diagnosis is one of a bounded set", async (t) => {
  t.ok(Object.keys(FAULTS).length <= MAX_FAULTS);
  const files = Array.from({ length: 1000 }, (_, at) => `f${at}.py`);
  const frame = fc
    .tuple(fc.nat(1200), fc.nat(3 * MAX_LINE), fc.string())
    .map(([file, line, text]) => `File "/app/f${file}.py", line ${line}${text}`);
  const isBounded = (lines) => {
    const { fault, file, line = 1, ...rest } = diagnose({ fault: "crash", log: lines.join("\n") }, files);
    const isNameable = file === undefined || files.slice(0, MAX_NAMED_FILES).includes(file);
    return fault in FAULTS && isNameable && line >= 1 && line <= MAX_LINE && Object.keys(rest).length === 0;
  };
  t.doesNotThrow(() =>
    fc.assert(fc.property(fc.array(fc.oneof(frame, fc.string())), isBounded), { seed: 1 }),
  );
  const madeUp = diagnose({ fault: "crash", log: 'File "/app/secret.py", line 3' }, files);
  t.equal(
    describeDiagnosis(madeUp),
    `Diagnosis: \`crash\`. ${FAULTS.crash}`,
    "a file must have been uploaded",
  );
});
