import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";
import t from "tap";
import { pruneImages } from "#server/sandbox/image/store.js";
import { backUpCollection } from "#server/setup/collection/backup.js";
import { pinImage } from "#server/setup/image.js";
import { restore } from "#server/setup/restore.js";
import { startProcess } from "#server/support/process.js";
import { SheetFile } from "#server/task/sheet.js";
import { readSheet } from "#server/task/sheet-file.js";
import { checkoutOf, diffOf, repoWith } from "../repository/support.js";
import { cli, printed, startCli } from "../support/cli.js";
import { makeCollection } from "../support/collection.js";
import { jsonLines, tempDir } from "../support/files.js";
import { commitFiles, git } from "../support/git.js";
import { busyboxLayer, copyImage, layerOf, ociLayout } from "../support/images.js";
import { startRedis } from "../support/redis.js";
import { CAPITALS, makeProject, running, startServer } from "../support/server.js";

const env = { HOLDOUT_IMAGES: tempDir(t) };
const base = busyboxLayer();
const tools = layerOf({
  "opt/tools/shout": "#!/bin/sh\ntr a-z A-Z\n",
  "work/table": "from the image\n",
  "gone/file": "x",
});
const layout = ociLayout(t, [base, tools, layerOf({ ".wh.gone": "" })], {
  Env: ["PATH=/opt/tools:/bin", "GREETING=a=b c"],
  WorkingDir: "/work",
});
const stored = () => readdirSync(env.HOLDOUT_IMAGES);
const withImage = (t, image, more) =>
  makeProject(t, { env, ...more, sheet: { runtime: { image }, ...more?.sheet } });
const printedBy = async ({ worker }, run, files) =>
  (await worker.submit(running(run, files), { dry_run: true })).feedback;

await t.test("an image is the sandbox's root, with its ENV and WORKDIR", async (t) => {
  const server = await startServer(t, { project: await withImage(t, layout), env });
  const look = `pwd; echo "$GREETING"; cat table own; ls /gone /usr/bin; echo >/opt/new; node -e 'child_process.execFileSync(process.execPath, ["-p", "6 * 7"], { stdio: "inherit" })'`;
  const feedback = await printedBy(server, look, { own: "from the zip\n" });
  t.match(feedback, /\/work\s+a=b c\s+from the image\s+from the zip\s+42/);
  t.match(feedback, /\/gone: No such.*\/usr\/bin: No such.*Read-only file system/s);
  t.equal((await server.worker.get("/v1/image")).status, 404);
  t.same((await server.submit(running("shout"))).tests, { total: 3, passed: 3, failed: 0 });
  t.match((await server.worker.get("/v1/requirements")).body.runtime_environment.image, {
    digest: /^sha256:/,
    shared: false,
  });
});

await t.test("an image's programs use its musl, beside the Node.js and git that it is lent", async (t) => {
  const dir = tempDir(t, {
    "shout.c": `#include <ctype.h>
#include <stdio.h>
int main(void) { for (int c; (c = getchar()) != EOF;) putchar(toupper(c)); }`,
  });
  execFileSync("musl-gcc", ["shout.c", "-o", "shout"], { cwd: dir });
  const loader = `lib/ld-musl-${machine()}.so.1`;
  const musl = layerOf({
    [loader]: readFileSync(`/${loader}`),
    "bin/shout": readFileSync(join(dir, "shout")),
  });
  const env = { HOLDOUT_IMAGES: tempDir(t) };
  const project = await withImage(t, ociLayout(t, [base, musl]), { env });
  const server = await startServer(t, { project, env });

  t.match(await printedBy(server, `/${loader}; git --version`), /(?=.*musl libc)(?=.*git version)/s);
  const throughNode = `node -e 'child_process.execFileSync("shout", { stdio: "inherit" })'`;
  t.same((await server.submit(running(throughNode))).tests, { total: 3, passed: 3, failed: 0 });
});

await t.test("an archive and a registry give the same image, which is unpacked once", async (t) => {
  const dir = tempDir(t);
  writeFileSync(
    join(dir, "registry.yml"),
    `version: 0.1\nstorage: { filesystem: { rootdirectory: ${dir} } }\nhttp: { addr: "127.0.0.1:0" }\n`,
  );
  const registry = startProcess(["docker-registry", "serve", join(dir, "registry.yml")], {
    env: { PATH: process.env.PATH },
  });
  t.teardown(() => registry.stop());
  const [, address] = await printed(registry, /listening on (127\.0\.0\.1:\d+)/);
  copyImage(layout, `docker://${address}/shout:1`);
  copyImage(layout, `docker-archive:${dir}/shout.tar:shout:1`);

  const projects = [await withImage(t, `${address}/shout:1`), await withImage(t, `${dir}/shout.tar`)];
  t.same(
    projects.map(({ dir }) => readSheet(join(dir, "holdout.yaml")).runtime.image_digest),
    [0, 1].map(() => `sha256:${stored()[0]}`),
  );
  t.equal(stored().length, 1);
  t.same((await cli(t, ["images", "prune", "--json"], { env })).json(), { pruned: [] });

  rmSync(join(env.HOLDOUT_IMAGES, stored()[0]), { recursive: true });
  copyImage(ociLayout(t, [base]), `docker://${address}/shout:1`);
  await t.rejects(startServer(t, { project: projects[0], env }), /is now \w+, but was frozen as/);
  const server = await startServer(t, { project: projects[1], env });
  t.equal((await server.submit(running("shout"))).tests.passed, 3, "one that is gone is fetched again");
});

await t.test("a collection's own image is in its backup, and is not pruned once restored", async (t) => {
  const [before, after] = [0, 1].map(() => ({ HOLDOUT_IMAGES: tempDir(t) }));
  const archive = join(tempDir(t), "image.tar");
  copyImage(layout, `docker-archive:${archive}:shout:1`);
  const made = await makeCollection(
    t,
    { a: {} },
    {
      env: before,
      sheet: { runtime: { image: "image.tar" } },
      files: { "image.tar": readFileSync(archive) },
    },
  );
  const [file, dir] = ["backup.tar.gz", "restored"].map((name) => join(tempDir(t), name));
  await backUpCollection(made.dir, file);
  for (const lost of [made.dir, before.HOLDOUT_IMAGES]) rmSync(lost, { recursive: true });
  await restore(file, dir);

  const server = await startServer(t, { project: { ...made, dir }, env: after });
  t.equal((await server.submit(running("shout"))).tests.passed, 3);
  t.same(await pruneImages(after, 0, Date.now() + 1000), []);
});

await t.test("a hostile layer writes nowhere else", async (t) => {
  const outside = tempDir(t, { secret: "of the host" });
  const hostile = layerOf({
    out: { link: outside },
    "out/planted": "x",
    [`../../../../../..${outside}/climbed`]: "x",
    "etc/passwd": { link: `${outside}/secret` },
  });
  const server = await startServer(t, { project: await withImage(t, ociLayout(t, [base, hostile])), env });
  t.notMatch(await printedBy(server, "cat /etc/passwd /out/secret"), "of the host");
  await t.rejects(
    withImage(t, ociLayout(t, [base, layerOf({ stolen: { hard: `../../../../../..${outside}/secret` } })])),
    /cannot be read/,
  );
  t.same([readdirSync(outside), readFileSync(join(outside, "secret"), "utf8")], [["secret"], "of the host"]);
});

await t.test("a copy of the tests in an image is hidden: here, on a runner and from a worker", async (t) => {
  const image = ociLayout(t, [
    base,
    layerOf({ "data/renamed": jsonLines(CAPITALS), "data/other": "harmless\n" }),
  ]);
  const redis = await startRedis(t);
  const sheet = { runtime: { image, share_image: true }, queue: { url: redis.url } };
  const server = await startServer(t, { project: await withImage(t, image, { sheet }), env });
  const [runnerStore, workerStore] = [tempDir(t), tempDir(t)];
  startCli(t, ["runner", "--queue", redis.url], { env: { HOLDOUT_IMAGES: runnerStore } });

  const look = running("cat /data/*; true");
  const asWorker = {
    HOLDOUT_URL: server.url,
    HOLDOUT_TOKEN: server.worker.token,
    HOLDOUT_IMAGES: workerStore,
  };
  const local = await cli(t, ["check", tempDir(t, look), "--local"], { env: asWorker });
  for (const shown of [local.stdout, (await server.submit(look, { dry_run: true })).feedback]) {
    t.match(shown, "harmless");
    t.notMatch(shown, "THREE");
  }
  for (const store of [runnerStore, workerStore])
    t.same(readdirSync(join(store, readdirSync(store)[0], "rootfs/data")), ["other"]);
});

await t.test("an image's copies of the private tests and of the grader are hidden too", async (t) => {
  const files = {
    "private.jsonl": jsonLines([{ id: "last", input: "kept for the final", expected: "KEPT FOR THE FINAL" }]),
    "score.sh": "# It may hold answers of its own.\necho '{\"score\": 1}'\n",
  };
  const dir = tempDir(t, { ...files, "tests.jsonl": jsonLines(CAPITALS) });
  const sheet = SheetFile.parse({
    benchmark: {
      tests: "tests.jsonl",
      private: "private.jsonl",
      grader: { command: ["sh", "score.sh"], files: ["score.sh"] },
    },
    runtime: { image: ociLayout(t, [layerOf(files)]) },
  });
  const { fields } = await pinImage(dir, sheet, {
    env: { PATH: process.env.PATH, HOLDOUT_IMAGES: tempDir(t) },
  });
  t.same(fields["runtime.image_hidden"], ["/private.jsonl", "/score.sh"]);
});

await t.test(
  "an image that was built from the fix gives nothing away, and needs no Node.js or git",
  async (t) => {
    const test = (more) =>
      `const { test } = require("node:test");\nconst assert = require("assert");\nconst half = require("../half.js");\ntest("even", () => assert.equal(half(4), 2));\n${more}`;
    const fix = {
      "half.js": "module.exports = (number) => Math.floor(number / 2);\n",
      "test/half.test.js": test('test("odd", () => assert.equal(half(5), 2));\n'),
    };
    const repo = repoWith(t, {
      start: { "half.js": "module.exports = (number) => number / 2;\n", "test/half.test.js": test("") },
      fix,
    });
    const later = { "third.js": "module.exports = (number) => Math.floor(number / 3);\n" };
    commitFiles(repo, later, "The fix of another task");
    git(repo, "gc", "-q");
    const pack = readdirSync(join(repo, ".git/objects/pack")).find((name) => name.endsWith(".pack"));
    const built = layerOf({
      ...Object.fromEntries(
        Object.entries({ ...fix, ...later }).map(([path, text]) => [`testbed/${path}`, text]),
      ),
      "testbed/.git/objects/pack/a.pack": readFileSync(join(repo, ".git/objects/pack", pack)),
      "srv/source.tgz": execFileSync("git", ["-C", repo, "archive", "--format=tgz", "HEAD"]),
      "srv/half.js": "// Another file of that name.\n",
    });
    const dir = tempDir(t);
    const init = await cli(
      t,
      ["init", dir, "--repo", repo, "--fix", "HEAD^", "--image", ociLayout(t, [base, built]), "--json"],
      { env },
    );
    t.equal(init.exitCode, 0, "init succeeds", { stderr: init.stderr });
    t.has(init.json(), { must_fix: 1, isolated: 2 });
    t.same(readSheet(join(dir, "holdout.yaml")).runtime.image_hidden, [
      "/srv/source.tgz",
      "/testbed/.git",
      "/testbed/half.js",
      "/testbed/test/half.test.js",
      "/testbed/third.js",
    ]);

    const server = await startServer(t, { project: { dir, ...init.json() }, env });
    const submit = async (source) =>
      (await server.submit(diffOf(await checkoutOf(t, server, { "half.js": source })))).resolved;
    t.equal(await submit(fix["half.js"]), true);
    t.equal(await submit('module.exports = require("/testbed/half.js");\n'), false);
  },
);

await t.test("images that no project uses are pruned, and doctor names a missing tool", async (t) => {
  t.equal((await cli(t, ["images", "prune", "--json"], { env })).json().pruned.length > 1, true);
  t.same(stored(), []);
  const dir = tempDir(t, {
    "holdout.yaml": "benchmark: { tests: tests.jsonl }\nruntime: { image: ./image }\n",
  });
  t.match((await cli(t, ["doctor", dir], { env: { PATH: "/nowhere" } })).stdout, /needs skopeo and umoci/);
  t.notOk(existsSync(join(dir, ".holdout")));
});
