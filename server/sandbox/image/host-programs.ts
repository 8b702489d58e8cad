/**
 * Holdout's own programs need Node.js, and patches need git, whatever the image holds. So the host's are
 * lent to it with their own loader and libraries, which also works where the image's C library is musl.
 */
import { existsSync, realpathSync } from "node:fs";
import { chmod, copyFile, mkdir, symlink, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { runProcess } from "../../support/process.js";
import { findProgram, SYSTEM_PATH } from "../bubblewrap.js";
import { NODE_BIN, NPM } from "../host-paths.js";

const LENT_DIR = "/run/holdout/host";

/** Started through a loader, Node.js would take that for itself, and could not fork. */
const NAME_NODE = `process.execPath = process.argv[0] = "${NODE_BIN}/node";\nprocess.execArgv.splice(0, 1);\n`;

/** Fills the new folder `dir`. Gives bubblewrap's arguments, and the host's paths that those name. */
export async function lendHostPrograms(dir: string): Promise<{ args: string[]; paths: string[] }> {
  const git = findProgram("git", { PATH: SYSTEM_PATH });
  const programs = { node: process.execPath, ...(git && { git: realpathSync(git) }) };
  const mounts: [source: string, target: string][] = [];
  const [lib, bin] = [join(dir, "lib"), join(dir, "bin")];
  for (const folder of [dir, lib, bin]) await mkdir(folder).then(() => chmod(folder, 0o755));
  const write = (file: string, text: string): Promise<void> =>
    writeFile(file, text).then(() => chmod(file, 0o755));
  await write(join(dir, "name.cjs"), NAME_NODE);

  for (const [name, path] of Object.entries(programs)) {
    const { stdout } = await runProcess(["ldd", path], { env: { PATH: SYSTEM_PATH } });
    const libraries = [...stdout.matchAll(/(\/\S+) \(0x/g)].map(([, library = ""]) => library);
    for (const library of libraries) await copyFile(library, join(lib, basename(library)));
    const loader = libraries.map((library) => basename(library)).find((library) => library.startsWith("ld-"));
    const start = loader ? `${LENT_DIR}/lib/${loader} --library-path ${LENT_DIR}/lib ` : "";
    const options = name === "node" ? ` --require=${LENT_DIR}/name.cjs` : "";
    await write(join(bin, name), `#!/bin/sh\nexec ${start}${LENT_DIR}/${name}${options} "$@"\n`);
    await write(join(dir, name), "");
    mounts.push([path, `${LENT_DIR}/${name}`]);
  }
  if (existsSync(NPM)) {
    await mkdir(join(dir, "npm"));
    for (const name of ["npm", "npx"]) await symlink(`${LENT_DIR}/npm/bin/${name}-cli.js`, join(bin, name));
    mounts.push([realpathSync(NPM), `${LENT_DIR}/npm`]);
  }
  return {
    args: [
      "--ro-bind",
      dir,
      LENT_DIR,
      "--symlink",
      `${LENT_DIR}/bin`,
      NODE_BIN,
      ...mounts.flatMap((mount) => ["--ro-bind", ...mount]),
    ],
    paths: mounts.map(([source]) => source),
  };
}
