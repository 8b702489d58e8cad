import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync, gzipSync } from "node:zlib";
import t from "tap";
import { checkZip, unpackZip } from "#server/deliverable/zip.js";
import { tempDir } from "../support/files.js";
import { executable, link, zipOf } from "../support/zip.js";
import { LIMITS, treeOf, USAGE, unpacked, zipFile } from "./support.js";

const CLEAN = { "USAGE.md": USAGE, "src/main.py": "print(1)\n" };
const beside = (files) =>
  zipOf([["USAGE.md", USAGE], ...(Array.isArray(files) ? files : Object.entries(files))]);
const renamed = (rename) => Object.entries(CLEAN).map(([path, content]) => [rename(path), content]);

/** Deflate64 for "a" and then 65,538 more: one match of a length that plain Deflate cannot write. */
function deflate64Run() {
  const lowFirst = (value, width) => value.toString(2).padStart(width, "0").split("").reverse().join("");
  const bits = ["1", "10", "10010001", "11000101", lowFirst(65535, 16), "00000", "0000000"].join("");
  const packed = bits.match(/.{1,8}/g).map((byte) => Number.parseInt(byte.split("").reverse().join(""), 2));
  return { content: "a".repeat(65539), method: 9, packed: Buffer.from(packed) };
}

t.test("zips as people make them unpack like the clean one", async (t) => {
  const madeBy = {
    "a wrapper folder": [["entry/", ""], ...renamed((path) => `entry/${path}`)],
    macOS: [
      ...renamed((path) => `entry/${path}`),
      ...renamed((path) => `__MACOSX/entry/._${path}`),
      [".DS_Store", "x"],
      ["entry/src/.DS_Store", "x"],
    ],
    PowerShell: [["entry\\src\\", ""], ...renamed((path) => `entry/${path}`.replaceAll("/", "\\"))],
    bsdtar: [["./", ""], ...renamed((path) => `./${path}`)],
    "folders listed last, and twice": [...renamed(String), ["src/", ""], ["src/", ""]],
  };
  for (const [maker, files] of Object.entries(madeBy))
    t.same(treeOf(await unpacked(t, zipOf(files))), CLEAN, maker);

  for (const flag of ["-0", "-9", "-fz"]) {
    const zip = join(tempDir(t), "a.zip");
    execFileSync("zip", ["-qr", flag, zip, "."], { cwd: tempDir(t, CLEAN) });
    t.same(treeOf(await unpacked(t, zip)), CLEAN, `zip ${flag}`);
  }
  const streamed = execFileSync("zip", ["-qr", "-", "."], { cwd: tempDir(t, CLEAN) });
  t.same(treeOf(await unpacked(t, streamed)), CLEAN, "zip to a pipe");
});

t.test("names, links and content arrive as they were", async (t) => {
  const large = randomBytes(400_000).toString("hex");
  const zip = zipOf([
    ["usage.MD", link("README.md")],
    ["README.md", USAGE],
    ["世界.txt", "flagged"],
    ["größe.txt", { content: "unflagged", flags: 0 }],
    [Buffer.from([0x81, 0x62, 0x65, 0x72]), { content: "code page 437", flags: 0 }],
    ["Makefile", "upper"],
    ["makefile", "lower"],
    ["empty/", ""],
    ["large", large],
    ["stored", { content: large, method: 0 }],
    ["windows", deflate64Run()],
    ["node_modules/.bin/tool", link("../tool/cli.js")],
    ["later", link("build/made-by-install")],
  ]);
  t.same(treeOf(await unpacked(t, zip)), {
    "usage.MD": "-> README.md",
    "README.md": USAGE,
    "世界.txt": "flagged",
    "größe.txt": "unflagged",
    über: "code page 437",
    Makefile: "upper",
    makefile: "lower",
    "empty/": "",
    large,
    stored: large,
    windows: "a".repeat(65539),
    "node_modules/.bin/tool": "-> ../tool/cli.js",
    later: "-> build/made-by-install",
  });
});

t.test("only the executable bit of a mode is kept, whatever the umask", async (t) => {
  const umask = process.umask(0o077);
  t.teardown(() => process.umask(umask));
  const dir = await unpacked(
    t,
    beside({
      "bin/solve": executable("x"),
      setuid: { content: "x", mode: 0o104777 },
      secret: { content: "x", mode: 0o100400 },
      windows: { content: "x", mode: 0, system: 0 },
    }),
  );
  const modes = ["bin", "bin/solve", "setuid", "secret", "windows"].map(
    (path) => statSync(join(dir, path)).mode & 0o7777,
  );
  t.same(modes, [0o755, 0o755, 0o755, 0o644, 0o755]);
});

t.test("a broken rule is named, by the check and by the unpacking", async (t) => {
  const zeros = (bytes) => deflateRawSync(Buffer.alloc(bytes));
  const many = (name) => Array.from({ length: 201 }, (_, n) => [name(n), ""]);
  const cases = [
    [/escapes/, beside({ "../out": "x" })],
    [/escapes/, beside({ "a\\..\\..\\out": "x" })],
    [/absolute/, beside({ "/tmp/out": "x" })],
    [/absolute/, beside({ "C:\\out": "x" })],
    [/NUL/, beside({ "a\0b": "x" })],
    [/folders deep/, beside({ [`${"a/".repeat(70)}b`]: "x" })],
    [/too long/, beside({ ["é".repeat(128)]: "x" })],
    [/link "out" escapes/, beside({ out: link("/etc/passwd") })],
    [/link "a\/out" escapes/, beside({ "a/out": link("../..") })],
    [/link "out" escapes/, beside({ here: link("."), out: link("here/..") })],
    [/link "out" escapes/, beside({ "a/b/up": link("../.."), out: link("a/b/up/../x") })],
    [/link "out" escapes/, zipOf({ "work/USAGE.md": USAGE, "work/out": link("../work") })],
    [/loop/, beside({ a: link("b"), b: link("a") })],
    [/no usable target/, beside({ a: link("") })],
    [/through a link/, beside({ a: link("."), "a/b": "x" })],
    [/through a link/, beside({ "a/b": "x", a: link(".") })],
    [/duplicate/, beside({ "a/b": "1", "./a\\b": "2" })],
    [/duplicate/, beside({ a: "1", "a/b": "2" })],
    [/duplicates of USAGE.md/, beside({ "usage.md": USAGE })],
    [/encrypted/, beside({ a: { content: "x", flags: 1 } })],
    [/compression method 12/, beside({ a: { content: "x", method: 12 } })],
    [/checksum/, beside({ a: { content: "x", checksum: 1 } })],
    [/checksum/, beside({ a: { content: Buffer.alloc(2 ** 20), checksum: 1 } })],
    [/checksum/, beside({ a: { ...deflate64Run(), checksum: 1 } })],
    [/does not decompress/, beside({ a: { content: "x", packed: Buffer.from([7]) } })],
    [/does not decompress/, beside({ a: { size: 2 ** 20, packed: zeros(2 ** 20).subarray(0, 500) } })],
    [/more than its declared size/, beside({ a: { size: 10, packed: zeros(2 ** 24) } })],
    [/more than its declared size/, beside({ a: { size: 2 ** 20, packed: zeros(2 ** 24) } })],
    [/more than its declared size/, beside({ a: { ...deflate64Run(), size: 10 } })],
    [/less than its declared size/, beside({ a: { content: "x", size: 2 } })],
    [/overlaps/, beside({ a: { content: USAGE, offset: 0 } })],
    [/limits.unpacked_mb is 8/, beside({ a: { size: 5 * 2 ** 20 }, b: { size: 5 * 2 ** 20 } })],
    [/limits.files is 200/, beside(many(String))],
    [/limits.files is 200/, beside(many((n) => `${n}/`))],
    [/not a zip/, gzipSync("a tar")],
    [/not a zip/, Buffer.alloc(0)],
    [/not a zip/, zipOf(CLEAN).subarray(0, -30)],
    [/no USAGE.md/, zipOf({})],
    [/no USAGE.md/, zipOf({ "USAGE.md/": "" })],
    [/no USAGE.md.*"a\/USAGE.md"/s, zipOf({ "a/USAGE.md": USAGE, "b/x": "" })],
    [/USAGE.md is larger/, zipOf({ "USAGE.md": Buffer.alloc(2 ** 20 + 1) })],
    [/USAGE.md:3/, zipOf({ "USAGE.md": "---\nrun: a\nrun: b\n---\n" })],
  ];
  for (const [rule, bytes] of cases) {
    const [zip, around] = [zipFile(t, bytes), tempDir(t)];
    for (const reading of [() => checkZip(zip, LIMITS), () => unpackZip(zip, join(around, "in"), LIMITS)]) {
      const { code, message, hint } = await reading().catch((error) => error);
      t.match({ code, said: `${message} ${hint}` }, { code: "invalid", said: rule }, String(rule));
    }
    t.same(
      readdirSync(around).filter((name) => name !== "in"),
      [],
      "and nothing is written outside",
    );
  }
});

t.test("our own faults are not blamed on the zip", async (t) => {
  await t.rejects(checkZip(join(tempDir(t), "lost.zip"), LIMITS), { code: "ENOENT" });

  const zip = zipFile(t, beside({ large: Buffer.alloc(2 ** 20) }));
  const unpack = `import { unpackZip } from ${JSON.stringify(import.meta.resolve("#server/deliverable/zip.js"))};
    await unpackZip(process.argv[1], "/mnt", ${JSON.stringify(LIMITS)}).catch(({ code }) => console.log(code));`;
  const smallDisk = ["--dev-bind", "/", "/", "--size", "65536", "--tmpfs", "/mnt"];
  const said = execFileSync("bwrap", [
    ...smallDisk,
    process.execPath,
    "--input-type=module",
    "-e",
    unpack,
    zip,
  ]);
  t.equal(String(said), "ENOSPC\n");
});

t.test("other work gets its turns while many files are checked", async (t) => {
  const files = Array.from({ length: 3000 }, (_, n) => [`${n}.txt`, { content: "x".repeat(2000) }]);
  const zip = zipFile(t, beside(files));
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  await checkZip(zip, { files: 4000, unpacked_mb: 8 });
  clearInterval(timer);
  t.ok(turns > 8, `${turns} turns`);
});
