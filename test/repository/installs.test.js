import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { withSharedInstalls } from "#server/setup/repository/installs.js";
import { SheetFile } from "#server/task/sheet.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir } from "../support/files.js";

const UNIQUE = "cat /proc/sys/kernel/random/uuid > /deps/made";
const sheet = SheetFile.parse({ benchmark: { tests: "." } });
const env = cleanEnv(t, { PATH: "/usr/bin:/bin", PIP_NO_INDEX: "1" });

await t.test("which tasks share an install", (t) =>
  withSharedInstalls(tempDir(t), async (install) => {
    async function installed(files, setup = UNIQUE, foundSetup = setup) {
      const dir = tempDir(t);
      const archive = join(dir, "dependencies.tar");
      const places = { dir, archive, hiddenPaths: [], startDir: tempDir(t, files), hiddenDir: tempDir(t) };
      await install({ ...places, sheet, env, terms: { framework: "pytest", setup }, foundSetup });
      return /[\da-f-]{36}/.exec(readFileSync(archive, "latin1"))[0];
    }

    const files = { "requirements.txt": "a\n", "code.py": "1\n" };
    const first = await installed(files);
    t.equal(await installed({ ...files, "code.py": "2\n" }), first, "the same manifests share an install");
    t.not(await installed({ ...files, "requirements.txt": "b\n" }), first, "other manifests do not");
    t.not(
      await installed(files, UNIQUE, "another"),
      first,
      "nor does the owner's own setup, which may copy the source",
    );
    const generating = `${UNIQUE}; cp code.py built.py`;
    t.not(
      await installed(files, generating),
      await installed(files, generating),
      "nor one that generates files",
    );
  }),
);
