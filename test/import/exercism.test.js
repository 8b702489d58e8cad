import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import t from "tap";
import { initCollection } from "#server/setup/collection/init.js";
import { stampOf } from "#server/support/digest.js";
import { cleanEnv, cli } from "../support/cli.js";
import { needsPublicData, publicData, tempDir } from "../support/files.js";
import { git } from "../support/git.js";
import { startServer } from "../support/server.js";

const MARKER = "zebra_quartz_7319";
/** All twenty need the npm registry, and some minutes. */
const ALL = Boolean(process.env.HOLDOUT_TEST_EXERCISM);

const importing = async (t, source, dir, ...flags) =>
  (await cli(t, ["import", "exercism", source, dir, "--json", ...flags])).json();

function exercise(folder, ending, test, more = {}) {
  const files = { solution: [`greet.${ending}`], test: [test], example: [`.meta/example.${ending}`] };
  const own = {
    ".meta/config.json": `\uFEFF${JSON.stringify({ files })}`,
    [`.meta/example.${ending}`]: MARKER,
    ".approaches/introduction.md": MARKER,
    ".docs/introduction.md": "People meet.\r\n",
    ".docs/instructions.md": "Greet them.\n",
    [`greet.${ending}`]: "",
    [test]: `xtest("${MARKER}", () => {});\n`,
    ...more,
  };
  return Object.fromEntries(Object.entries(own).map(([path, text]) => [`${folder}/${path}`, text]));
}

await t.test("tracks of several languages", async (t) => {
  const source = tempDir(t, {
    ...exercise("go/exercises/practice/greet", "go", "greet_test.go", {
      "cases_test.go": MARKER,
      "go.mod": "",
    }),
    ...exercise("javascript/exercises/practice/greet", "js", "greet.spec.js", { "package.json": "{}" }),
    ...exercise("python/exercises/practice/broken", "py", "greet_test.py", { ".meta/config.json": "{}" }),
    ...exercise("zig/exercises/practice/other", "zig", "test_greet.zig"),
  });
  const [dir, before] = [tempDir(t), await stampOf(source)];
  const first = await importing(t, source, dir);
  t.same(first.tasks, ["greet"]);
  t.match(first.skipped, [
    { name: "greet", reason: /go tests .* --shared/ },
    { name: "broken", reason: /config.json.*files/s },
    { name: "other", reason: /how to test .zig files/ },
  ]);
  const again = await importing(t, source, dir, "--shared");
  t.same([again.tasks, again.existing], [["greet-go"], ["greet"]]);
  t.equal(await stampOf(source), before);

  const inRepository = (name, ...args) => git(join(dir, "tasks", name, "repository"), ...args);
  const startOf = (name) => inRepository(name, "ls-tree", "-r", "--name-only", "HEAD^").split("\n");
  t.same(startOf("greet-go"), ["go.mod", "greet.go"], "a start has no test and no answer");
  t.same(startOf("greet"), ["greet.js", "package.json"]);
  t.match(inRepository("greet", "show", "HEAD:greet.spec.js"), /^test\(/, "every test is switched on");
  t.match(
    readFileSync(join(dir, "tasks/greet/task.md"), "utf8"),
    /^People meet.\n\nGreet them.\n\n.*greet.js/,
  );

  const empty = await cli(t, ["import", "exercism", tempDir(t), join(dir, "..", `${basename(dir)}-not`)]);
  t.match(empty.stderr, /holds no exercise/);
});

await t.test(
  "each example passes, and each stub fails",
  { ...needsPublicData, timeout: 1_800_000 },
  async (t) => {
    const [source, dir] = [tempDir(t), tempDir(t)];
    for (const track of ALL ? ["javascript", "python"] : ["python"])
      execFileSync("tar", ["-xzf", publicData("exercism", `${track}.tar.gz`), "-C", source]);
    const { tasks } = await importing(t, source, dir, ...(ALL ? [] : ["--limit", "2"]));
    const registry = Object.entries(process.env).filter(([name]) =>
      /^(npm_config_|NODE_EXTRA_CA|SSL_CERT)/i.test(name),
    );
    const env = cleanEnv(t, { ...Object.fromEntries(registry), PIP_NO_INDEX: "1" });
    const project = { dir, ...(await initCollection(dir, { env })) };
    t.same([project.tasks.length, project.skipped], [ALL ? 20 : 2, []]);
    const withTestsLeftOut = project.warnings.map((warning) => warning.split(":")[0]);
    t.same(withTestsLeftOut, ALL ? ["bank-account", "react-python"] : []);
    t.notOk(readdirSync(join(dir, ".holdout")).some((name) => name.startsWith("installs")));

    const { url } = await startServer(t, { project });
    for (const task of tasks) {
      const repository = join(dir, "tasks", task, "repository");
      const [stub] = git(repository, "diff", "--name-only", "--diff-filter=M", "HEAD^")
        .split("\n")
        .filter((path) => !/_test|\.spec/.test(path));
      const patches = tempDir(t, {
        "example.patch": `${git(repository, "diff", "HEAD^", "HEAD", "--", stub)}\n`,
        "stub.patch": "--- /dev/null\n+++ b/NOTES\n@@ -0,0 +1 @@\n+Not solved.\n",
        "lone.py": "print(1)\n",
      });
      const options = { env: { HOLDOUT_URL: url, HOLDOUT_TOKEN: project.worker_token } };
      const submit = async (file) =>
        (await cli(t, ["submit", join(patches, file), "--task", task, "--wait", "--json"], options)).json();
      t.match(
        await submit("example.patch"),
        { resolved: true, isolation: undefined },
        `${task}: the example`,
      );
      t.match(await submit("stub.patch"), { resolved: false, must_fix: { passed: 0 } }, `${task}: the stub`);
      t.match(await submit("lone.py"), { status: "invalid", reason: /lacks most/ }, `${task}: no checkout`);
    }
  },
);
