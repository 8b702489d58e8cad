import { mkdirSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { backUp } from "#server/setup/backup.js";
import { writeVersionFile } from "#server/setup/repository/python.js";
import { restore } from "#server/setup/restore.js";
import { layoutOf } from "#server/task/layout.js";
import { tempDir } from "../support/files.js";
import { commitFiles, gitRepo } from "../support/git.js";
import { initRepository, PYTHON } from "./support.js";

await t.test("links that a fix adds come back from a backup as they were", async (t) => {
  const links = { "to-unchanged": "../../README.md", "to-changed": "../test_stats.py", "to-folder": "." };
  const repo = gitRepo(t, PYTHON.start);
  mkdirSync(join(repo, "tests/.data"));
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(repo, "tests/.data", name));
  commitFiles(repo, PYTHON.fix, "Average the two middle values");
  const { dir } = await initRepository(t, repo);

  const [file, restored] = ["backup.tar.gz", "new"].map((name) => join(tempDir(t), name));
  await backUp(dir, file);
  await restore(file, restored);
  const data = join(layoutOf(restored).repository.hiddenDir, "tests/.data");
  t.same(Object.fromEntries(readdirSync(data).map((name) => [name, readlinkSync(join(data, name))])), links);
});

await t.test("a version file is never written through a link", async (t) => {
  const outside = tempDir(t);
  const treeFor = (file) => tempDir(t, { "pyproject.toml": `version_file = "${file}"\n` });
  for (const [file, link, target] of [
    ["package/_version.py", "package", outside],
    ["_version.py", "_version.py", join(outside, "planted.py")],
  ]) {
    const tree = treeFor(file);
    symlinkSync(target, join(tree, link));
    t.equal(await writeVersionFile(tree, "."), undefined);
  }
  t.same(readdirSync(outside), []);
  t.equal(await writeVersionFile(treeFor("package/_version.py"), "."), "package/_version.py");
});
