/** Harbor's tasks, and so Terminal-Bench's, as tasks with an image and a verifier. */
import { existsSync } from "node:fs";
import { chmod, cp, lstat, readFile, realpath, writeFile } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import { listTree } from "../../../deliverable/tree.js";
import { isFolder, isSystemFile, isWithin } from "../../../support/paths.js";
import { Refusal } from "../../../support/refusal.js";
import { readText } from "../../../support/text.js";
import { SOLUTION_DIR } from "../../../task/settings/verifier.js";
import { cannotImport, taskFoldersIn } from "../source.js";
import type { ImportFormat, ImportRequest, TaskDraft } from "../types.js";
import { buildImage } from "./build.js";
import { CONFIG, readTaskConfig, type TaskConfig } from "./config.js";

const MAX_DEPTH = 4;
/** The collection's OCI layout, from a task's folder. */
const IMAGES = "../../images";
const DOWNLOADS = /\b(curl|wget|uvx?|(pip3?|apt(-get)?|npm) +(\S+ +)?install)\b/;

/** Harbor takes no notice of how a solution exits. */
const USAGE = `---
run: ${SOLUTION_DIR}/solve.sh; true
---
The task's own solution.
`;

export const harbor: ImportFormat = {
  *find(request) {
    const folders = taskFoldersIn(request.source, (dir) => existsSync(join(dir, CONFIG)), MAX_DEPTH);
    if (folders.length === 0) {
      throw new Refusal(
        "bad_input",
        `${request.source} holds no Harbor task: no folder has a ${CONFIG}.`,
        "Name a task's folder, or a folder of them. Unpack an archive first.",
      );
    }
    for (const dir of folders)
      yield { name: basename(dir), write: (draft) => writeTask(dir, draft, request) };
  },
};

async function writeTask(dir: string, draft: TaskDraft, request: ImportRequest): Promise<void> {
  const { artifacts, agent, verifier, environment } = readTaskConfig(dir);
  const hasSolution = existsSync(join(dir, "solution/solve.sh"));
  for (const name of ["instruction.md", "tests", ...(hasSolution ? ["solution"] : [])])
    await copyInside(dir, name, join(draft.dir, name === "instruction.md" ? "task.md" : name));
  if (hasSolution) {
    await writeFile(join(draft.dir, "solution/USAGE.md"), USAGE);
    await chmod(join(draft.dir, "solution/solve.sh"), 0o755);
  }
  if (!request.downloadHosts?.length && DOWNLOADS.test(readText(join(draft.dir, "tests/test.sh"))))
    draft.warn(
      "Its test.sh seems to download something. If `init` fails, list the hosts in benchmark.verifier.download_hosts.",
    );

  const fields = {
    "benchmark.tests": "tests",
    "benchmark.reference": hasSolution ? "solution" : undefined,
    "benchmark.source": "Harbor",
    "benchmark.verifier.workdir": environment.workdir === "/" ? undefined : environment.workdir,
    "benchmark.verifier.artifacts": artifacts.map((path) =>
      posix.resolve(environment.workdir ?? "/app", path),
    ),
    "benchmark.verifier.env": verifier.env,
    "benchmark.verifier.download_hosts": request.downloadHosts ?? [],
    "limits.install_seconds": agent.timeout_sec,
    "limits.test_seconds": verifier.timeout_sec,
    "limits.memory_mb": environment.memory_mb ?? environment.memory,
    "limits.unpacked_mb": environment.storage_mb ?? environment.storage,
    "runtime.image": await imageOf(dir, environment, draft, request),
    "runtime.env": environment.env,
  };
  await draft.writeSheet(fields);
}

async function imageOf(
  dir: string,
  { docker_image: name }: TaskConfig["environment"],
  draft: TaskDraft,
  request: ImportRequest,
): Promise<string> {
  if (name) {
    if (request.bases && Object.hasOwn(request.bases, name)) return request.bases[name] as string;
    if (/^[./]/.test(name)) throw cannotImport(`Its docker_image, ${name}, is a path. Map it with --base.`);
    return name;
  }
  const context = join(dir, "environment");
  if (!existsSync(join(context, "Dockerfile")))
    throw cannotImport("It has neither environment/Dockerfile nor a docker_image.");
  request.onProgress(`Building the image of ${draft.name}`);
  return `${IMAGES}:${await buildImage(context, join(draft.dir, IMAGES), request, draft.warn)}`;
}

/** Links are followed, but only within the task: `init` would freeze whatever file of the owner's one names. */
async function copyInside(dir: string, name: string, to: string): Promise<void> {
  const top = await realpath(dir);
  async function filter(path: string): Promise<boolean> {
    const real = await realpath(path).catch(() => "/");
    const isLoop = (await lstat(path)).isSymbolicLink() && isWithin(real, await realpath(join(path, "..")));
    if (isWithin(top, real) && !isLoop) return !isSystemFile(basename(path));
    throw cannotImport(`The link ${path} leads out of the task, in a circle or nowhere.`);
  }
  await cp(join(dir, name), to, { recursive: true, dereference: true, filter });
  // A shell cannot run a script that was saved on Windows.
  for (const script of isFolder(to) ? (await listTree(to)).filter((path) => /^[^/]+\.sh$/.test(path)) : []) {
    const text = await readFile(join(to, script), "latin1");
    await writeFile(join(to, script), text.replace(/^\xef\xbb\xbf/, "").replaceAll("\r\n", "\n"), "latin1");
  }
}
