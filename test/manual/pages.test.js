import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse as splitWords } from "shell-quote";
import t from "tap";
import { createProgram } from "#clients/cli/program.js";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv } from "../support/cli.js";
import { codeIn, pageText } from "../support/manual.js";

const inDocs = readdirSync(packagePath("docs"), { recursive: true, encoding: "utf8" }).filter((path) =>
  /^[^/]+\.md$|README\.md$/.test(path),
);
const PAGES = ["README.md", "CONTRIBUTING.md", ...inDocs.map((path) => `docs/${path}`)];

await t.test("the reference is what the declarations give", async (t) => {
  const { stdout } = await runProcess([process.execPath, packagePath("dist/scripts/reference.js")], {
    env: cleanEnv(t),
  });
  t.equal(pageText("docs/reference.md"), stdout, "if not, run `npm run reference`");
});

await t.test("every link leads somewhere, and every page is linked to", async (t) => {
  const anchorsOf = (page) =>
    [...pageText(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const links = PAGES.flatMap((page) =>
    [...pageText(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  t.same(
    links.filter(
      ({ target, anchor }) =>
        !existsSync(packagePath(target)) || (anchor && !anchorsOf(target).includes(anchor)),
    ),
    [],
  );
  const isLinked = (page) =>
    links.some(({ target }) => [page, dirname(page), `${dirname(page)}/`].includes(target));
  t.same(
    PAGES.slice(1).filter((page) => !isLinked(page)),
    [],
  );
});

await t.test("every command and flag that a page shows exists", async (t) => {
  const program = await createProgram(() => true);
  const shown = PAGES.flatMap((page) => [
    ...codeIn(page).flatMap((code) => code.replaceAll("\\\n", "").match(/(?<=^|[|&(] ?)holdout .*/gm) ?? []),
    ...(pageText(page).match(/(?<=`)holdout [a-z][^`\n]*(?=`)/g) ?? []),
  ]);
  function isWrong(line) {
    const words = splitWords(line.replace(/[|>;].*| -- .*/, "")).filter((word) => typeof word === "string");
    let command = program;
    for (const word of words.slice(1)) {
      if (command.commands.length === 0 || !/^[a-z]/.test(word)) break;
      command = command.commands.find((child) => child.name() === word);
      if (!command) return true;
    }
    const known = ["--help", ...command.options.map(({ long }) => long)];
    return words.some((word) => word.startsWith("--") && !known.includes(word.split("=")[0]));
  }
  t.ok(shown.length > 50);
  t.same(shown.filter(isWrong), []);
});
