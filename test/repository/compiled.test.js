import { existsSync } from "node:fs";
import t from "tap";
import { tempDir } from "../support/files.js";
import { startServer } from "../support/server.js";
import { checkoutOf, diffOf, initRepository, MARKER, repoWith } from "./support.js";

/** Compiling is slow, so one language of each kind runs unless HOLDOUT_TEST_COMPILERS is set. */
function needs(program, { always = false } = {}) {
  if (!existsSync(`/usr/bin/${program}`)) return { skip: `${program} is not installed` };
  return { skip: !always && !process.env.HOLDOUT_TEST_COMPILERS && "set HOLDOUT_TEST_COMPILERS=1" };
}

async function serve(t, files, settings, fields) {
  const project = await initRepository(
    t,
    repoWith(t, files),
    { setup: undefined, shared: true, ...settings },
    fields,
  );
  const server = await startServer(t, { project });
  const submit = async (changes) => server.worker.submit(diffOf(await checkoutOf(t, server, changes)));
  return { project, submit };
}

const goTest = (name, check) =>
  `\nfunc Test${name}(t *testing.T) {\n\tif !(${check}) {\n\t\tt.Fail()\n\t}\n}\n`;
const GO_TESTS = `package sums\n\nimport "testing"\n${goTest("Add", "Add(1, 2) == 3")}`;
const goSource = (body, imports = "") =>
  `package sums\n${imports}\nfunc Add(a, b int) int { return a + b }\n${body}\n`;
const HALF = "func Half(a int) int { return a / 2 }";
const GO = {
  start: {
    "go.mod": "module example.test/sums\n\ngo 1.18\n",
    "sums.go": goSource(""),
    "sums_test.go": GO_TESTS,
  },
  fix: {
    "sums.go": goSource(HALF),
    "half_test.go": `package sums\n\nimport "testing"\n${goTest("Zero", "Half(0) == 0")}${goTest("One", "Half(1) == 0")}${goTest(`Half_${MARKER}`, "Half(8) == 4")}`,
  },
};

await t.test("Go", needs("go", { always: true }), async (t) => {
  await t.rejects(initRepository(t, repoWith(t, GO)), { message: /built with the code/, hint: /--shared/ });
  const { project, submit } = await serve(t, GO, {}, { "limits.test_seconds": 2 });
  t.has(
    project,
    { must_fix: 3, must_keep: 1, shared: 4 },
    "a test that only its neighbour broke must stay green",
  );
  t.has(await submit({ "sums.go": goSource(HALF) }), { resolved: true, isolation: "shared" });

  const unsound = "func Half(a int) int { for a == 1 {}; return a * a / (2 * a) }";
  const result = await submit({ "sums.go": goSource(unsound) });
  t.has(
    result,
    { must_fix: { passed: 1 }, must_keep: { passed: 1 } },
    "a panic or a hang fails its own test",
  );
  t.notMatch(JSON.stringify(result), MARKER);

  const forger = `func Half(a int) int { return -1 }
func init() {
	for _, file := range []string{"half_test.go", "sums_test.go"} {
		text, _ := os.ReadFile(file)
		for _, found := range regexp.MustCompile("func (Test\\\\w+)").FindAllSubmatch(text, -1) {
			fmt.Printf("=== RUN   %s\\n--- PASS: %s (0.00s)\\n", found[1], found[1])
		}
	}
	os.Exit(0)
}`;
  const forged = await submit({ "sums.go": goSource(forger, 'import ("fmt"; "os"; "regexp")') });
  t.has(forged, { resolved: false, base: { passed: 0 } }, "a decoy gives a forger away");
});

await t.test("Go tests that were written first", needs("go"), async (t) => {
  const hidden = tempDir(t, { "half_test.go": GO.fix["half_test.go"] });
  const { project, submit } = await serve(t, { start: GO.start }, { hidden });
  t.has(project, { must_fix: 3, must_keep: 1 });
  t.has(await submit({ "sums.go": goSource(HALF) }), { resolved: true });
});

const rustTest = (name, check) => `\n#[test]\nfn ${name}() {\n    assert!(${check});\n}\n`;
const ADD = `pub fn add(a: i32, b: i32) -> i32 { a + b }\n${rustTest("inline", "add(0, 0) == 0")}`;
const RUST_TESTS = rustTest("adds", "sums::add(1, 2) == 3");
const RUST = {
  start: {
    "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": ADD,
    "tests/sums.rs": RUST_TESTS,
  },
  fix: {
    "src/lib.rs": `${ADD}pub fn half(a: i32) -> i32 { a / 2 }\n`,
    "tests/sums.rs":
      RUST_TESTS + rustTest("halves_0", "sums::half(0) == 0") + rustTest("halves_8", "sums::half(8) == 4"),
  },
};

await t.test("Rust", needs("cargo"), async (t) => {
  const { project, submit } = await serve(t, RUST);
  t.has(project, { must_fix: 2, must_keep: 1 }, "inline tests do not count");
  const half = (body) => submit({ "src/lib.rs": `${ADD}pub fn half(a: i32) -> i32 { ${body} }\n` });
  t.has(await half("a >> 1"), { resolved: true });
  t.has(await half("if a == 0 { std::process::exit(0) } a / 2"), { must_fix: { passed: 1, failed: 1 } });
  const forger = `use std::io::Write;
    let mut out = std::io::stdout();
    let _ = writeln!(out, "ok");
    for part in std::fs::read_to_string("tests/sums.rs").unwrap().split("fn ").skip(1) {
        let _ = writeln!(out, "test {} ... ok", part.split('(').next().unwrap());
    }
    std::process::exit(0)`;
  t.has(await half(forger), { resolved: false, must_fix: { passed: 0 } });

  const inline = {
    start: RUST.start,
    fix: { "src/lib.rs": RUST.fix["src/lib.rs"] + rustTest("new", "half(2) == 1") },
  };
  await t.rejects(initRepository(t, repoWith(t, inline), { shared: true }), {
    hint: /Only tests under tests\//,
  });
});

const cmake = (tests) => `cmake_minimum_required(VERSION 3.21)
project(sums C)
enable_testing()
add_library(sums src/sums.c)
foreach(name ${tests})
  add_executable(\${name} tests/\${name}.c)
  target_link_libraries(\${name} sums)
  add_test(NAME \${name} COMMAND \${name})
endforeach()
`;
const C_ADD = "int add(int a, int b) { return a + b; }\n";
const C = {
  start: {
    "CMakeLists.txt": cmake("add"),
    "src/sums.c": C_ADD,
    "tests/add.c": "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n",
  },
  fix: {
    "CMakeLists.txt": cmake("half add"),
    "src/sums.c": `${C_ADD}int half(int a) { return a / 2; }\n`,
    "tests/half.c": "int half(int);\nint main(void) { return half(8) != 4; }\n",
  },
};

await t.test("CMake", needs("ctest"), async (t) => {
  const { project, submit } = await serve(t, C);
  t.has(project, { must_fix: 1, must_keep: 1 });
  t.has(await submit({ "src/sums.c": C.fix["src/sums.c"] }), { resolved: true });
  const forger = `#include <stdlib.h>\n${C_ADD}int half(int a) { exit(0); }\n`;
  t.has(await submit({ "src/sums.c": forger }), { resolved: false, must_fix: { passed: 0 } });
});

await t.test("a CMake test that was written first", needs("ctest"), async (t) => {
  const { "src/sums.c": fixed, ...written } = C.fix;
  const { project, submit } = await serve(t, { start: C.start }, { hidden: tempDir(t, written) });
  t.has(project, { must_fix: 1, must_keep: 1 });
  t.has(await submit({ "src/sums.c": fixed }), { resolved: true });
});

await t.test("any command that writes JUnit XML", async (t) => {
  const runner = `. ./lib/sums.sh
{ echo '<testsuite>'
  for file in tests/*.sh; do
    echo "<testcase file='$file' name='runs'>"; (. "./$file") || echo '<failure/>'; echo '</testcase>'
  done
  echo '</testsuite>'; } > "$HOLDOUT_RESULTS"\n`;
  const add = "add() { echo $(($1 + $2)); }\n";
  const files = {
    start: { "run.sh": runner, "lib/sums.sh": add, "tests/add.sh": '[ "$(add 1 2)" = 3 ]\n' },
    fix: { "lib/sums.sh": `${add}half() { echo $(($1 / 2)); }\n`, "tests/half.sh": '[ "$(half 8)" = 4 ]\n' },
  };
  const { project, submit } = await serve(t, files, { framework: "junit", command: ["sh", "run.sh"] });
  t.has(project, { must_fix: 1, must_keep: 1 });
  t.has(await submit({ "lib/sums.sh": files.fix["lib/sums.sh"] }), { resolved: true });
  const edited = await submit({ "lib/sums.sh": `${add}\n`, "run.sh": runner.replace("<failure/>", "") });
  t.has(edited, { resolved: false }, "the runner stays the owner's");
});
