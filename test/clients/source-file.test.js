import { existsSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "holdout";
import t from "tap";
import { javaClasses } from "#server/deliverable/java.js";
import { languageOf } from "#server/deliverable/languages.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { running, startServer } from "../support/server.js";
import { zipOf } from "../support/zip.js";

const DOUBLING = {
  "random.py": "import random\nprint(2 * int(input()) + random.randrange(1))\n",
  "my answer.c":
    '#include <math.h>\n#include <stdio.h>\nint main() { double n; scanf("%lf", &n); printf("%g", sqrt(4 * n * n)); }',
  "A.CPP":
    'extern "C" int scanf(const char*, ...), printf(const char*, ...);\nint main() { auto n = 0; scanf("%d", &n); printf("%d", 2 * n); }',
  "try-2.java": `\uFEFFpackage a.b;\r\n// public class Old {\r\nclass Io { public class Inner {} }\r\npublic final class Twice {\r
    public static void main(String[] none) { System.out.print(2 * new java.util.Scanner(System.in).nextInt()); } }`,
  "a_test.go": 'package main\nimport "fmt"\nfunc main() { var n int; fmt.Scan(&n); fmt.Print(2 * n) }\n',
  "1.rs":
    'fn main() { let mut s = String::new(); std::io::stdin().read_line(&mut s).unwrap(); print!("{}", 2 * s.trim().parse::<i32>().unwrap()); }',
  "twice.mjs": 'import { readFileSync } from "node:fs";\nconsole.log(2 * readFileSync(0, "utf8"));\n',
  "twice.sh": "\uFEFFread n\r\nif true; then\r\n  echo $((2 * n))\r\nfi\r\n",
};

const tests = [{ input: "21\n", expected: "42" }];
const server = await startServer(t, {
  tests,
  sheet: { benchmark: { examples: "examples.jsonl" }, limits: { test_seconds: 60 } },
  files: { "examples.jsonl": '{"input":"4\\n","expected":"8"}\n' },
});
const dir = tempDir(t, {
  ...DOUBLING,
  "twice.rb": "puts 2 * gets.to_i\n",
  "wide.py": Buffer.from("\uFEFFprint(1)\n", "utf16le"),
  nameless: zipOf(running("echo 42")),
});
const env = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: server.worker.token };
const client = createClient({ url: server.url, token: server.worker.token });
const submitted = async (name) => client.wait((await client.submit(join(dir, name))).submission_id);

await t.test("an unknown ending is refused before anything is reserved", async (t) => {
  await t.rejects(submitted("twice.rb"), {
    code: "bad_input",
    hint: /Python \(\.py\).*a folder with a USAGE.md/,
  });
  await t.rejects(submitted("wide.py"), { message: /it is UTF-16/ });
  t.same((await server.owner.get("/v1/admin/submissions")).body.submissions, []);
});

await t.test("`check`, here and on the validator, takes one file", async (t) => {
  for (const flags of [["--local"], []]) {
    const { exitCode, json } = await cli(t, ["check", join(dir, "random.py"), "--json", ...flags], { env });
    t.has(json(), { status: "checked", runs: true });
    t.equal(exitCode, 0);
  }
});

for (const name of Object.keys(DOUBLING)) {
  const { needs } = languageOf(name);
  const skip = needs !== "node" && !existsSync(`/usr/bin/${needs}`) && `needs ${needs}`;
  await t.test(`${name} is a deliverable`, { skip }, async (t) => {
    t.has(await submitted(name), { status: "tested", tests: { passed: 1 } });
  });
}

await t.test("a zip goes as it is, whatever its name", async (t) => {
  t.has(await submitted("nameless"), { status: "tested", tests: { passed: 1 } });
});

await t.test("Java's main class need not be the public one", async (t) => {
  const source =
    "public class A { char c = '{'; String s = \"void main(}\"; }\nclass B { static void main(String[] a) {} }";
  t.same(javaClasses(source), { public: "A", main: "B" });
});
