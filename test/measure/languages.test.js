import t from "tap";
import { failing, startMeasurer, startSandbox, testsOf } from "../support/measuring.js";
import { zipOf } from "../support/zip.js";

const sandbox = startSandbox(t);
const { measure } = startMeasurer(t, sandbox, { limits: { memory_mb: 256, test_seconds: 60 } });
const found = (await sandbox.probe()).map(({ name }) => name);
const needs = (name) => ({ skip: !found.includes(name) && `needs ${name}` });

/** Each program is to print its input, a number. */
const passes = async (t, deliverable, number) =>
  t.same(failing(await measure(deliverable, testsOf([[`${number}`, `${number}`]]))), {});

await t.test("the stack may grow to the memory limit", needs("cc"), async (t) => {
  const source = `#include <stdio.h>
int depth(int left) { volatile char frame[64] = {1}; return left ? depth(left - 1) + frame[0] : 0; }
int main(void) { int n; scanf("%d", &n); printf("%d", depth(n)); }`;
  await passes(t, { install: "cc -o deep deep.c", run: "./deep", "deep.c": source }, 1_000_000);
});

await t.test("the JVM collects its garbage before the memory limit", needs("javac"), async (t) => {
  const source = `public class Churn {
  static long[] kept;
  public static void main(String[] none) {
    int rounds = new java.util.Scanner(System.in).nextInt();
    for (int round = 0; round < rounds; round++) kept = new long[50000];
    System.out.print(Runtime.getRuntime().maxMemory() < 256 << 20 ? rounds : -1);
  }
}`;
  await passes(t, { install: "javac Churn.java", run: "java Churn", "Churn.java": source }, 10_000);
});

await t.test("Node.js is told the memory limit", async (t) => {
  await passes(t, { run: "node -p 'Number(v8.getHeapStatistics().heap_size_limit < 2 ** 28)'" }, 1);
});

await t.test("what `pip install --user` installs is there during tests", needs("pip3"), async (t) => {
  const info = "echoing-1.dist-info";
  const wheel = zipOf({
    "echoing.py": "def main(): print(input())",
    [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: echoing\nVersion: 1\n",
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/entry_points.txt`]: "[console_scripts]\nechoing = echoing:main\n",
    [`${info}/RECORD`]: "",
  });
  const install = "pip3 install --user --no-index *.whl";
  await passes(t, { install, run: "echoing", "echoing-1-py3-none-any.whl": wheel }, 7);
});

await t.test("`cargo run` works in a read-only folder", needs("cargo"), async (t) => {
  const files = {
    "Cargo.toml": '[package]\nname = "seven"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/main.rs": 'fn main() { print!("7"); }',
  };
  await passes(t, { install: "cargo build", run: "cargo run -q", ...files }, 7);
});

await t.test("`go run` uses what the install compiled", needs("go"), async (t) => {
  const source = 'package main\nimport "os"\nfunc main() { os.Stdout.WriteString("7") }\n';
  await passes(t, { install: "go build main.go", run: "go run main.go", "main.go": source }, 7);
});
