/**
 * Brings an image into the store. skopeo reads all three kinds of source, and umoci applies the layers.
 * umoci runs where it can write only the draft folder, so a hostile layer can reach nothing else.
 */
import { existsSync, realpathSync, statSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { z } from "zod";
import { digestOf, shortDigest } from "../../support/digest.js";
import { runProcess } from "../../support/process.js";
import { Refusal } from "../../support/refusal.js";
import { findBubblewrap, findProgram, ISOLATION, SYSTEM_PATH, systemArgs } from "../bubblewrap.js";
import { CERTIFICATES, INNER_ID } from "../etc.js";
import { type ImageConfig, type StoredImage, storeImage } from "./store.js";

export const IMAGE_TOOLS = ["skopeo", "umoci"];

const OciConfig = z.object({
  architecture: z.string(),
  config: z.object({ Env: z.array(z.string()).nullish(), WorkingDir: z.string().nullish() }).nullish(),
  rootfs: z.object({ diff_ids: z.array(z.string()) }),
});

const ARCHITECTURES: Record<string, string> = { x64: "amd64", arm64: "arm64" };

/** Gives the sandbox's user a name, and makes the places that every sandbox mounts something on. */
const PREPARE = `cd /draft/rootfs && chmod -R u+rwX,ug-s . &&
for folder in etc etc/ssl etc/ssl/certs var var/tmp; do
  [ -d $folder ] && [ ! -L $folder ] || { rm -f $folder && mkdir $folder; } || exit
done &&
for file in etc/passwd etc/group etc/hosts .${CERTIFICATES}; do
  [ -f $file ] && [ ! -L $file ] || { rm -rf $file && : >$file; } || exit
done &&
echo 'sandbox:x:${INNER_ID}:${INNER_ID}::/tmp:/bin/sh' >>etc/passwd &&
echo 'sandbox:x:${INNER_ID}:' >>etc/group &&
echo '127.0.0.1 localhost sandbox' >etc/hosts`;

export function requireImageTools(env: NodeJS.ProcessEnv, tools = IMAGE_TOOLS): void {
  const missing = tools.filter((name) => !findProgram(name, env));
  if (missing.length === 0) return;
  throw new Refusal(
    "sandbox_unavailable",
    `runtime.image needs ${missing.join(" and ")}.`,
    `Install it: apt-get install ${missing.join(" ")}`,
  );
}

/** `source` is an absolute path, perhaps with `:TAG` after it, or else a registry's reference. */
export const imagePathOf = (source: string): string | undefined =>
  [source, source.replace(/:[^/]*$/, "")].find((each) => each.startsWith("/") && existsSync(each));

export function skopeoArgs(source: string): { name: string; isPlainHttp: boolean } {
  const path = imagePathOf(source);
  if (path)
    return {
      name: `${statSync(path).isDirectory() ? "oci" : "docker-archive"}:${source}`,
      isPlainHttp: false,
    };
  if (source.startsWith("/"))
    throw new Refusal("not_found", `The image ${source} does not exist.`, "Check runtime.image.");
  return { name: `docker://${source}`, isPlainHttp: /^(localhost|127\.0\.0\.1|\[::1\])[:/]/.test(source) };
}

async function tool(argv: string[], env: NodeJS.ProcessEnv, source: string): Promise<string> {
  const { exitCode, stdout, stderr } = await runProcess(argv, { env });
  if (exitCode === 0) return stdout;
  const said = /msg="(.*)"/.exec(stderr)?.[1] ?? stderr.trim().slice(-1000);
  throw new Refusal(
    "bad_input",
    `The image ${source} cannot be read: ${said}`,
    "Give runtime.image an OCI layout's folder, a `docker save` archive, or a registry's reference. A private registry needs `skopeo login`.",
  );
}

/** The digest covers the layers' contents, ENV and WORKDIR, so it is the same from any kind of source. */
async function inspect(
  args: string[],
  env: NodeJS.ProcessEnv,
  source: string,
): Promise<{ digest: string; config: ImageConfig }> {
  const { architecture, config, rootfs } = OciConfig.parse(
    JSON.parse(await tool(["skopeo", "inspect", "--config", ...args], env, source)),
  );
  if (architecture !== ARCHITECTURES[process.arch])
    throw new Refusal(
      "bad_input",
      `The image ${source} is for ${architecture}, and this machine is not.`,
      "Use one that was built for this processor.",
    );
  const variables = (config?.Env ?? []).flatMap((line) =>
    /^[^=\0]+=[^\0]*$/.test(line) ? [line.split(/=(.*)/s, 2)] : [],
  );
  const workdir = posix.resolve("/", config?.WorkingDir ?? "");
  const found = { env: Object.fromEntries(variables), workdir: workdir === "/" ? undefined : workdir };
  return { digest: `sha256:${digestOf([rootfs.diff_ids, found])}`, config: found };
}

/** With `frozenDigest`, any other image is refused. */
export async function pullImage(
  source: string,
  env: NodeJS.ProcessEnv,
  frozenDigest?: string,
): Promise<StoredImage & { digest: string }> {
  requireImageTools(env);
  const { name, isPlainHttp } = skopeoArgs(source);
  const { digest, config } = await inspect([`--tls-verify=${!isPlainHttp}`, name], env, source);
  function requireDigest(found: string, wanted = found): void {
    if (found === wanted) return;
    const [is, was] = [found, wanted].map((each) => shortDigest(each.slice("sha256:".length)));
    throw new Refusal(
      "terms_changed",
      `The image ${source} is now ${is}, but was frozen as ${was}.`,
      "Put the frozen one back under that name.",
    );
  }
  requireDigest(digest, frozenDigest);

  const image = await storeImage(digest, env, async (draft) => {
    const layout = join(draft, "oci");
    await mkdir(layout);
    const copy = ["skopeo", "copy", "--quiet", `--src-tls-verify=${!isPlainHttp}`];
    await tool([...copy, name, `oci:${layout}:image`], env, source);
    requireDigest((await inspect([`oci:${layout}:image`], env, source)).digest, digest); // a tag may have moved meanwhile
    const umoci = ["--ro-bind", realpathSync(findProgram("umoci", env) as string), "/run/umoci"];
    await tool(
      confined(
        draft,
        env,
        `/run/umoci raw unpack --rootless --image /draft/oci:image /draft/rootfs && ${PREPARE}`,
        umoci,
      ),
      {},
      source,
    );
    await rm(layout, { recursive: true });
    await writeFile(join(draft, "config.json"), JSON.stringify(config));
  });
  return { ...image, digest };
}

/** An `sh` line that sees the system's programs, and can write only `draft`, as /draft. */
export const confined = (draft: string, env: NodeJS.ProcessEnv, script: string, mounts: string[]): string[] =>
  [
    findBubblewrap(env),
    ...ISOLATION,
    ["--uid", INNER_ID, "--gid", INNER_ID, "--cap-drop", "ALL", "--setenv", "PATH", SYSTEM_PATH],
    ...systemArgs(),
    ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", draft, "/draft", ...mounts],
    ["/bin/sh", "-c", script],
  ].flat();
