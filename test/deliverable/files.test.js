import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import t from "tap";
import { listFiles, readInside } from "#server/deliverable/files.js";
import { readUsage } from "#server/deliverable/usage.js";
import { tempDir } from "../support/files.js";

const host = tempDir(t, { "work/src/main.py": "print(1)", "work-secrets/key": "secret" });
const dir = join(host, "work");
symlinkSync("src/main.py", join(dir, "inside"));
symlinkSync("../work-secrets", join(dir, "out"));
symlinkSync(join(host, "work-secrets/key"), join(dir, "USAGE.md"));
execFileSync("mkfifo", [join(dir, "pipe")]);

t.test("the list follows no link", async (t) => {
  t.same(await Readable.from(listFiles(dir)).toArray(), [
    { path: "USAGE.md", kind: "link", bytes: 0 },
    { path: "inside", kind: "link", bytes: 0 },
    { path: "out", kind: "link", bytes: 0 },
    { path: "src/main.py", kind: "file", bytes: 8 },
  ]);
});

t.test("part of a file is read, through a link that stays inside", async (t) => {
  t.same(await readInside(dir, "inside", { start: 5, length: 100 }), { bytes: Buffer.from("(1)"), size: 8 });
});

t.test("nothing else is read, and the answer is the same whether or not it exists", async (t) => {
  for (const path of ["USAGE.md", "out/key", "out/absent", "../work-secrets/key", "pipe", "src", "a\0b"]) {
    const message = `${JSON.stringify(path)} is not a file inside the deliverable.`;
    await t.rejects(readInside(dir, path, { length: 10 }), { code: "not_found", message });
  }
  await t.rejects(readUsage(dir), { code: "not_found" });
});
