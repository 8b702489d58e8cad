/** Builds a Dockerfile with buildah, which needs no daemon. Its storage is thrown away afterwards. */
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findProgram } from "../../../sandbox/bubblewrap.js";
import { requireImageTools, skopeoArgs } from "../../../sandbox/image/pull.js";
import { scratchParent } from "../../../sandbox/scratch.js";
import { runProcess } from "../../../support/process.js";
import { lastLine, readText } from "../../../support/text.js";
import { cannotImport } from "../source.js";
import type { ImportRequest } from "../types.js";

const FROM = /^([ \t]*FROM[ \t]+(?:--\S+[ \t]+)*)(\S+)/gim;

/** Adds the image to the OCI layout `layout`, where tasks share layers, and gives its tag. */
export async function buildImage(
  context: string,
  layout: string,
  { env, bases = {} }: ImportRequest,
  warn: (message: string) => void,
): Promise<string> {
  requireImageTools(env, ["skopeo", "buildah"]);
  let dockerfile = readText(join(context, "Dockerfile"));
  const lacksRuntime = !env.BUILDAH_ISOLATION && !["crun", "runc"].some((name) => findProgram(name, env));
  if (lacksRuntime && /^\s*RUN\s/im.test(dockerfile))
    warn(
      "Its RUN lines ran in a chroot, which is a weak boundary. Install crun before you import tasks that you do not trust.",
    );
  if (/^\s*ENTRYPOINT\s/im.test(dockerfile)) warn("Its ENTRYPOINT is not run.");

  const dir = await mkdtemp(join(scratchParent(env), "holdout-build-"));
  const options = {
    cwd: dir,
    env: { ...env, ...(lacksRuntime && { BUILDAH_ISOLATION: "chroot" }) },
    keepBytes: 3000,
  };
  async function run(...argv: string[]): Promise<string> {
    const { exitCode, stdout, stderr } = await runProcess(argv, options);
    if (exitCode === 0) return stdout.trim();
    const hint = "`--base NAME=IMAGE` puts an image of your own in place of a base that cannot be fetched.";
    throw cannotImport(`Its image could not be built: ${lastLine(stderr)}\n${hint}\n${stderr}`);
  }
  const storage = ["--root", join(dir, "storage"), "--runroot", join(dir, "run"), "--storage-driver", "vfs"];
  // Owners are dropped when an image is unpacked, so a user with no spare ids can build too.
  storage.push("--storage-opt", "vfs.ignore_chown_errors=true");
  const buildah = (...args: string[]): Promise<string> => run("buildah", ...storage, ...args);
  try {
    const ids = new Map<string, string>();
    for (const [, , base = ""] of dockerfile.matchAll(FROM)) {
      if (!Object.hasOwn(bases, base) || ids.has(base)) continue;
      // buildah names an image after its path, and refuses most paths as names.
      const [{ name, isPlainHttp }, local] = [skopeoArgs(bases[base] as string), `oci:base${ids.size}`];
      await run(
        "skopeo",
        "copy",
        "--quiet",
        `--src-tls-verify=${!isPlainHttp}`,
        "--dest-oci-accept-uncompressed-layers",
        name,
        local,
      );
      ids.set(base, await buildah("pull", "--quiet", local));
    }
    dockerfile = dockerfile.replace(
      FROM,
      (_line, start: string, base: string) => start + (ids.get(base) ?? base),
    );
    await writeFile(join(dir, "Dockerfile"), dockerfile);
    await buildah("build", "--timestamp", "0", "--iidfile", "id", "--file", join(dir, "Dockerfile"), context);
    const id = (await readFile(join(dir, "id"), "utf8")).trim().replace("sha256:", "");
    const tag = id.slice(0, 16);
    await buildah("push", "--quiet", "--disable-compression", id, `oci:${layout}:${tag}`);
    return tag;
  } finally {
    // An ordinary user's layers may belong to ids that only buildah's namespace has.
    await runProcess([...(process.getuid?.() ? ["buildah", "unshare"] : []), "rm", "-rf", dir], { env });
  }
}
