import { truncateSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { hiddenFilesAt, searchImage } from "#server/setup/image-search.js";
import { tempDir } from "../support/files.js";
import { zipOf } from "../support/zip.js";

const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const foundIn = async (rootfs, original) => searchImage(rootfs, await hiddenFilesAt([original]));

await t.test("every file of a large folder is looked for, and a folder of copies is one path", async (t) => {
  const tests = Object.fromEntries(Array.from({ length: 2100 }, (_, at) => [`${at}.in`, `case ${at}\n`]));
  const last = { "zebra.in": "the last of them\n" };
  const rootfs = tempDir(t, {
    ...under("opt/data", { ...tests, README: "Copies.\n" }),
    ...under("srv", last),
    "opt/tool": "Not a test.\n",
  });
  t.same(await foundIn(rootfs, tempDir(t, { ...tests, ...last })), ["/opt/data", "/srv/zebra.in"]);
});

await t.test("a copy is found though it has only short lines, or none that are new", async (t) => {
  const tests = { "1.ans": "42\n", "2.ans": "7\n", "3.ans": "\n" };
  t.same(await foundIn(tempDir(t, { ...tests, "2.ans": "17\n" }), tempDir(t, tests)), ["/1.ans"]);

  const fix = { path: "cut.py", text: "keep()\n", publicText: "keep()\nwrong()\n" };
  const same = { path: "same.py", text: "keep()\n", publicText: "keep()\n" };
  const rootfs = tempDir(t, { "new/cut.py": fix.text, "old/cut.py": fix.publicText, "same.py": same.text });
  t.same(await searchImage(rootfs, [fix, same]), ["/new/cut.py"]);
});

await t.test("a very large file is known by its beginning", async (t) => {
  const text = '{"input": "a question that nobody may see", "expected": "and the answer to that question"}\n';
  const [dir, rootfs] = [tempDir(t, { "tests.jsonl": text }), tempDir(t, { "tests.jsonl": text })];
  truncateSync(join(rootfs, "tests.jsonl"), 2 ** 28 + 1);
  t.same(await foundIn(rootfs, dir), ["/tests.jsonl"]);
});

await t.test("a jar is searched like any zip", async (t) => {
  const rootfs = tempDir(t, {
    "sources.jar": zipOf({ "src/app/Half.java": "" }),
    "other.jar": zipOf({ "src/app/Third.java": "" }),
  });
  t.same(await searchImage(rootfs, [{ path: "src/app/Half.java", text: "class Half {}" }]), ["/sources.jar"]);
});
