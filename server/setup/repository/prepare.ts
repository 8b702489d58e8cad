/** The first step of `init` for a repository: reading it, to complete the sheet. */
import type { Layout } from "../../task/layout.js";
import type { RepositorySettings } from "../../task/settings/repository.js";
import type { SheetFile } from "../../task/sheet.js";
import { detect } from "./detect.js";
import { freezeRepository, type RepositoryDraft } from "./freeze.js";
import { requireSharedIfCompiled } from "./report.js";
import { openSource } from "./source.js";

export type FreezeRepository = (
  draft: Pick<RepositoryDraft, "layout" | "sheet" | "env" | "onProgress" | "onWarning">,
) => ReturnType<typeof freezeRepository>;

export interface PreparedRepository {
  /** To write into the sheet. */
  fields: Record<string, unknown>;
  /** For an owner who gave no task: the fix's message, less its trailers. */
  taskText?: string;
  freeze: FreezeRepository;
}

export async function prepareRepository(
  { dir }: Layout,
  { benchmark }: SheetFile,
): Promise<PreparedRepository> {
  const written = benchmark.repository as RepositorySettings;
  const source = await openSource(dir, benchmark.tests, written);
  const detection = await detect(source, written, dir);
  requireSharedIfCompiled(detection.terms);
  const message =
    source.fix && (await source.git.run(["log", "-1", "--no-show-signature", "--format=%B", source.fix]));
  return {
    fields: Object.fromEntries(
      Object.entries(detection.terms).map(([key, value]) => [`benchmark.repository.${key}`, value]),
    ),
    taskText: message ? `${message.replace(/^[\w-]+-by: .*$/gim, "").trim()}\n` : undefined,
    freeze: (draft) => freezeRepository({ ...draft, ...detection, source }),
  };
}
