/** The worked example of docs/examples/commonmark, on the files that it ships. */
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HtmlRenderer, Parser } from "commonmark";
import markdownIt from "markdown-it";
import { marked } from "marked";
import t from "tap";
import { packFolder } from "#server/deliverable/pack.js";
import { initProject } from "#server/setup/init.js";
import { packagePath } from "#server/support/package.js";
import { cleanEnv } from "../support/cli.js";
import { needsPublicData, publicData, tempDir, writeFiles } from "../support/files.js";
import { startServer } from "../support/server.js";
import { connectAgent } from "./agent.js";

const EXAMPLE = packagePath("docs/examples/commonmark");
const LOCKED = JSON.parse(readFileSync(packagePath("package-lock.json"))).packages;

const CALLED_DIRECTLY = {
  commonmark: (markdown) => new HtmlRenderer().render(new Parser().parse(markdown)),
  "markdown-it": (markdown) => markdownIt("commonmark").render(markdown),
  marked: (markdown) => marked.parse(markdown, { gfm: false }),
};

/** Stands in for `npm install`: copies a package, and what it needs, from our own node_modules. */
function vendor(name, into, neededBy = "") {
  const nested = join(neededBy, "node_modules", name);
  const path = LOCKED[nested] ? nested : join("node_modules", name);
  cpSync(packagePath(path), join(into, path), { recursive: true });
  for (const dependency of Object.keys(LOCKED[path].dependencies ?? {})) vendor(dependency, into, path);
}

const lines = String(execFileSync(process.execPath, [join(EXAMPLE, "write-tests.mjs")]));
const examples = lines
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line));

t.test("the tests are the spec's own examples", needsPublicData, async (t) => {
  const published = JSON.parse(readFileSync(publicData("commonmark/spec.json")));
  const essence = ({ markdown, html, section }) => [markdown, html, section];
  t.same(examples.map(essence), published.map(essence));
});

t.test("three Markdown libraries score through MCP what they score when called directly", async (t) => {
  const dir = tempDir(t);
  cpSync(EXAMPLE, dir, { recursive: true });
  writeFiles(dir, { "tests.jsonl": lines });
  const server = await startServer(t, {
    project: { dir, ...(await initProject(dir, { env: cleanEnv(t) })) },
  });
  const agent = await connectAgent(server);
  const page = readFileSync(join(EXAMPLE, "README.md"), "utf8");
  t.match((await agent.call("task")).text, /Render CommonMark/);

  for (const [library, render] of Object.entries(CALLED_DIRECTLY)) {
    const zip = join(dir, `${library}.zip`);
    vendor(library, join(dir, library));
    await packFolder(join(dir, library), zip, { include: ["node_modules"] });
    const { status, tests, topics } = await agent.submit(readFileSync(zip));

    const wrong = examples.filter(({ markdown, html }) => render(markdown) !== html);
    const passed = 652 - wrong.length;
    t.same(
      { status, tests },
      { status: "tested", tests: { total: 652, passed, failed: wrong.length } },
      library,
    );
    const named = topics.filter(({ topic }) => examples.some(({ section }) => section === topic));
    t.same(
      named.filter(({ failing }) => failing !== "none"),
      named.filter(({ topic }) => wrong.some(({ section }) => section === topic)),
      "the sections said to fail are those that do",
    );
    t.match(page, RegExp(`\`${library}\` .*\\| ${passed} of 652`), "and the page gives that count");
  }
});
