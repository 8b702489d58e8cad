/** The bootstrap in a copy of its own, where the package managers only note what they were asked. */
import { chmodSync, cpSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { tempDir } from "../support/files.js";

const lock = (version) => JSON.stringify({ packages: { "": {}, "node_modules/a": { version } } });
const noting = (then = "") => `#!/bin/sh\necho "\${0##*/} $*" >> asked\n${then}`;

async function bootstrap(t, { programs, files }) {
  const bin = tempDir(t, {
    "apt-get": noting('case "$*" in *install*) for name in bwrap g++; do : > "$PATH/$name"; done; esac'),
    sudo: '#!/bin/sh\nexec "$@"',
    npm: noting('test -e "$PATH/g++"'),
    ...Object.fromEntries(["prlimit", "git", "make", "python3", ...programs].map((name) => [name, ""])),
  });
  for (const name of readdirSync(bin)) chmodSync(join(bin, name), 0o755);
  symlinkSync("/usr/bin/env", join(bin, "env"));
  const dir = tempDir(t, {
    "package.json": '{"type": "module"}',
    "package-lock.json": lock("2.0.0"),
    "node_modules/better-sqlite3/index.js": "module.exports = class {}",
    "node_modules/typescript/bin/tsc": "",
    "dist/clients/cli/main.js": "",
    asked: "",
    ...files,
  });
  cpSync(packagePath("scripts"), join(dir, "scripts"), { recursive: true });
  const result = await runProcess([process.execPath, join(dir, "scripts/bootstrap.js"), "demo"], {
    env: { PATH: bin },
  });
  return { ...result, asked: readFileSync(join(dir, "asked"), "utf8") };
}

const INSTALLED = { "node_modules/.package-lock.json": lock("2.0.0") };

t.test("with nothing missing, it installs nothing and says nothing", async (t) => {
  t.has(await bootstrap(t, { programs: ["bwrap"], files: INSTALLED }), {
    exitCode: 0,
    stderr: "",
    asked: "",
  });
});

t.test("it installs bubblewrap, saying so", async (t) => {
  t.match(await bootstrap(t, { programs: [], files: INSTALLED }), {
    exitCode: 0,
    stderr: /installing bubblewrap with/,
    asked: /^apt-get .*update\napt-get .*install .*bubblewrap\n$/,
  });
});

t.test("it installs npm packages that are out of date, and a compiler only once one is needed", async (t) => {
  const files = { "node_modules/.package-lock.json": lock("1.0.0") };
  t.match(await bootstrap(t, { programs: ["bwrap"], files }), {
    exitCode: 0,
    asked: /^npm install .*\napt-get .*update\napt-get .*install .*g\+\+\nnpm install .*\n$/,
  });
});

t.test("it builds SQLite again when that does not load", async (t) => {
  const files = { ...INSTALLED, "node_modules/better-sqlite3/index.js": "throw new Error('another Node')" };
  t.has(await bootstrap(t, { programs: ["bwrap", "g++"], files }), { exitCode: 0, asked: "npm rebuild\n" });
});
