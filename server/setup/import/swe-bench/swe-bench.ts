/**
 * SWE-bench instances as repository tasks. Each is frozen and sorted as `init --repo` would, so one whose
 * real fix does not pass its listed tests is skipped.
 */
import { writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { imageSourceOf } from "../../../relay/project-sandbox.js";
import { pullImage } from "../../../sandbox/image/pull.js";
import type { StoredImage } from "../../../sandbox/image/store.js";
import { isRefusal } from "../../../support/refusal.js";
import { layoutOf, stateDirOf } from "../../../task/layout.js";
import { pinImage } from "../../image.js";
import { prepareRepository } from "../../repository/prepare.js";
import type { ImportFormat, ImportRequest, TaskDraft } from "../types.js";
import { commitInstance, fetchHeadOf } from "./commits.js";
import { instancesIn, type SweBenchInstance } from "./instances.js";

const LISTED = "tests.json";
/** Where SWE-bench's images keep the installed checkout, and its Python. */
const TESTBED = "/testbed";
const IN_IMAGE = {
  "runtime.path": ["/opt/miniconda3/envs/testbed/bin"],
  "benchmark.repository.setup": `cd ${TESTBED} && cp -an . /repo; true`,
};

export const sweBench: ImportFormat = {
  async *find(request) {
    for await (const instance of instancesIn(request.source))
      yield "reason" in instance
        ? instance
        : { name: instance.instance_id, write: (draft) => writeTask(instance, draft, request) };
  },
};

async function writeTask(
  instance: SweBenchInstance,
  draft: TaskDraft,
  request: ImportRequest,
): Promise<void> {
  const { instance_id, repo, base_commit, problem_statement, FAIL_TO_PASS, PASS_TO_PASS } = instance;
  const { env, shared = false } = request;
  const onProgress = (message: string): void => request.onProgress(`  ${message}`);
  request.onProgress(`Trying ${instance_id}`);
  await writeFile(join(draft.dir, "task.md"), problem_statement);
  await writeFile(join(draft.dir, LISTED), JSON.stringify({ FAIL_TO_PASS, PASS_TO_PASS }, null, 2));

  const image = await imageOf(instance, draft, request);
  const clone = join(stateDirOf(dirname(dirname(draft.dir))), "repositories", repo.replace(/[^\w-]/g, "_"));
  const testbed = image && join(image.rootfs, TESTBED);
  const fix = await commitInstance(instance, clone, request, testbed);
  const pythonFiles = [
    ...new Set([...FAIL_TO_PASS, ...PASS_TO_PASS].map((name) => /^(\S+\.py)::/.exec(name)?.[1])),
  ];
  let fields: Record<string, unknown> = {
    "benchmark.tests": relative(draft.dir, clone),
    "benchmark.source": "SWE-bench",
    "benchmark.repository.start": base_commit,
    "benchmark.repository.fix": fix,
    "benchmark.repository.listed": LISTED,
    "benchmark.repository.shared": shared,
    "benchmark.repository.test_files": pythonFiles.includes(undefined) ? undefined : pythonFiles,
    ...(image && { "runtime.image": image.source, ...IN_IMAGE }),
  };

  const layout = layoutOf(draft.dir);
  const repository = await prepareRepository(layout, await draft.writeSheet(fields));
  fields = { ...fields, ...repository.fields };
  let sheet = await draft.writeSheet(fields);
  if (sheet.runtime.image) {
    const pinned = await pinImage(draft.dir, sheet, {
      env,
      onProgress,
      changes: await repository.hiddenFiles(testbed && (await fetchHeadOf(testbed, clone))),
    });
    sheet = await draft.writeSheet({ ...fields, ...pinned.fields });
  }
  await repository.presort({ layout, sheet, env, install: draft.install, onProgress, onWarning: draft.warn });
}

/** Without its image, a task is installed from the registries like any repository. */
async function imageOf(
  { image }: SweBenchInstance,
  draft: TaskDraft,
  request: ImportRequest,
): Promise<(StoredImage & { source: string }) | undefined> {
  if (!image || request.images === false) return undefined;
  const source = imageSourceOf(dirname(request.source), image);
  try {
    return { ...(await pullImage(source, request.env)), source };
  } catch (error) {
    if (!isRefusal(error, "bad_input", "not_found", "sandbox_unavailable")) throw error;
    draft.warn(`It runs on this machine's own programs. ${error.message}`);
    return undefined;
  }
}
