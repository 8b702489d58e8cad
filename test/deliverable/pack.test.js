import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packFolder } from "#server/deliverable/pack.js";
import { tempDir } from "../support/files.js";
import { treeOf, USAGE, unpacked } from "./support.js";

async function pack(t, dir, options) {
  const zip = join(tempDir(t), "a.zip");
  const { leftOut } = await packFolder(dir, zip, options);
  const paths = Object.keys(treeOf(await unpacked(t, zip))).sort();
  return { zip, paths, leftOut: leftOut.map(({ path, why }) => `${why} ${path}`) };
}

t.test("a folder survives the round trip, and always gives the same bytes", async (t) => {
  const large = randomBytes(2 ** 20).toString("hex");
  const dir = tempDir(t, { "USAGE.md": USAGE, solve: "#!/bin/sh", "données/large": large, "a: b": "" });
  chmodSync(join(dir, "solve"), 0o755);
  mkdirSync(join(dir, "empty"));
  symlinkSync("solve", join(dir, "alias"));

  const { zip } = await pack(t, dir);
  const copy = await unpacked(t, zip);
  t.same(treeOf(copy), treeOf(dir));
  t.equal(statSync(join(copy, "solve")).mode & 0o777, 0o755);
  t.match(String(execFileSync("unzip", ["-tq", zip])), /No errors/);

  utimesSync(join(dir, "solve"), 1e9, 1e9);
  t.ok(readFileSync(zip).equals(readFileSync((await pack(t, dir)).zip)));
});

t.test("what is left out", async (t) => {
  const names = [
    ".git/config",
    ".holdout/owner.token",
    ".env",
    "src/.env.local",
    "src/keep.log",
    "src/a.tmp",
  ];
  const dir = tempDir(t, {
    ...Object.fromEntries(
      [...names, "a.log", "dist/app.js", "dist/w.bin", "dist/.env"].map((name) => [name, ""]),
    ),
    "USAGE.md": USAGE,
    ".gitignore": "\uFEFF*.log\r\n/dist/\r\n",
    "src/.gitignore": "!keep.log\n*.tmp\n",
  });
  execFileSync("mkfifo", [join(dir, "pipe")]);
  const always = [".gitignore", "USAGE.md", "src/.gitignore", "src/keep.log"];
  const extra = async (...include) =>
    (await pack(t, dir, { include })).paths.filter((path) => !always.includes(path));

  const { paths, leftOut } = await pack(t, dir);
  t.same(paths, always);
  t.same(leftOut, [
    "private .env",
    "private .git/",
    "private .holdout/",
    "ignored a.log",
    "ignored dist/",
    "special pipe",
    "private src/.env.local",
    "ignored src/a.tmp",
  ]);
  for (const glob of ["dist", "dist/", "./dist/**", "dist/*"])
    t.same(await extra(glob), ["dist/app.js", "dist/w.bin"], glob);
  t.same(await extra("*.bin", "*.{log,tmp}"), ["a.log", "dist/w.bin", "src/a.tmp"]);
  t.same(
    await extra("**", ".env"),
    ["a.log", "dist/app.js", "dist/w.bin", "src/a.tmp"],
    "never the private ones",
  );
  t.same(await extra(""), []);
});

t.test("the .gitignore of the repository around a folder counts, unless it names the folder", async (t) => {
  const files = ["app/USAGE.md", "app/id.key", "dist/USAGE.md", "dist/app.js", "dist/id.key", ".git/HEAD"];
  const repository = tempDir(t, {
    ...Object.fromEntries(files.map((name) => [name, ""])),
    ".gitignore": "*.key\ndist/",
  });
  t.same((await pack(t, join(repository, "app"))).paths, ["USAGE.md"]);
  t.same((await pack(t, join(repository, "dist"))).paths, ["USAGE.md", "app.js", "id.key"]);
});
