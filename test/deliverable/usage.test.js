import t from "tap";
import { parseUsage, readUsage } from "#server/deliverable/usage.js";
import { tempDir } from "../support/files.js";

const parse = (frontMatter) => parseUsage(Buffer.from(`---\n${frontMatter}\n---\nProse.\n`));

t.test("shell is taken as it was written", async (t) => {
  const commands = [
    "./solve",
    "true",
    "0x10",
    `python3 -c "print({'a': 1})"`,
    "echo answer: 42",
    '"./my solver" --fast',
    "'./a' | './b'",
    "tr ' #' __",
    "! grep x",
    "[ -f solve ] && ./solve",
    "{ cat; echo; }",
    "> /tmp/log ./solve",
    "*/solve",
    "&>/dev/null ./solve",
    "PATH=$PATH:bin solve",
    "printf '%s\\n' \"$(cat)\"",
  ];
  for (const run of commands) t.equal(parse(`run: ${run}`).run, run, run);
});

t.test("YAML is taken as YAML", async (t) => {
  const spellings = [
    'run: "./solve"',
    "run: './solve'  # quoted",
    "run: ./solve    # a comment",
    "Run: ./solve",
    "RUN :\t./solve",
    "run:./solve",
    '"run": ./solve',
    "  run: ./solve",
    "{run: ./solve}",
    "run: |\n  ./solve",
    "run: >-\n\n  ./solve",
    "run:\n  ./solve",
    "install:\nrun: ./solve",
    "install: null\nrun: ./solve",
    "install:   # none\nrun: ./solve",
    "title: Solver: the sequel\ntags: [a, b]\nauthors:\n- name: x\nrun: ./solve",
  ];
  for (const yaml of spellings) t.has(parse(yaml), { install: undefined, run: "./solve" }, yaml);
  t.equal(parse("install: |\n  make\n  run: x\nrun: a\n  b").install, "make\nrun: x");
  t.equal(parse("run: a\n  b").run, "a b");
});

t.test("a file saved on Windows, in any letter case, gives the same commands", async (t) => {
  const dir = tempDir(t, {
    "Usage.md": "\uFEFF\r\n---\r\ninstall: make\r\nrun: ./solve\r\n---\r\nProse.\r\n",
  });
  t.has(await readUsage(dir), { install: "make", run: "./solve" });
  t.has(parseUsage(Buffer.from("---\rrun: ./solve\r---\r")), { run: "./solve" });
});

t.test("prose alone has no commands", async (t) => {
  const text = "# Solver\n\n---\nrun: not front matter\n---\n";
  t.same(parseUsage(Buffer.from(text)), { text });
});

t.test("what cannot be understood is refused, with its line", async (t) => {
  const cases = [
    ["name: x\nrun: [python3, main.py]", /USAGE.md:3: run: must be one sh command line/],
    ["install:\n  - make\nrun: x", /USAGE.md:2: install: must be one sh command line/],
    ["run: a\nRun: b", /USAGE.md:3: .*unique/],
    ['run: "a\\0b"', /NUL/],
    ["./solve", /key: value/],
    [`run: ${"x".repeat(20_000)}`, /over 16 KB/],
    [`run:\n  ${"[".repeat(15_000)}`, /USAGE.md/],
  ];
  for (const [yaml, message] of cases) t.throws(() => parse(yaml), { code: "invalid", message });
  t.throws(() => parseUsage(Buffer.from("\uFEFF---", "utf16le")), { code: "invalid", message: /not UTF-8/ });
});
