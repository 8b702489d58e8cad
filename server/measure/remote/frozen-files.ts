/** The frozen files that a job needs beside its deliverable. */
import { mkdir, stat } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import type { Sandbox } from "../../sandbox/types.js";
import { digestOf } from "../../support/digest.js";
import type { Project } from "../../task/project.js";
import { type QueueLink } from "./connection.js";
import { type FileDigest, fetchFile, sendFile } from "./file-transfer.js";

/** By path from the project's state folder. */
export type FileManifest = Record<string, FileDigest>;

type Frozen = Pick<Project, "stateDir" | "frozenDir" | "terms">;

export async function manifestOf(
  { stateDir, frozenDir, terms }: Frozen,
  files: readonly string[],
): Promise<FileManifest> {
  const manifest: FileManifest = {};
  for (const file of files) {
    manifest[relative(stateDir, file)] = {
      sha256: terms.files[relative(frozenDir, file)] as string,
      bytes: (await stat(file)).size,
    };
  }
  return manifest;
}

export async function sendFiles(link: QueueLink, stateDir: string, manifest: FileManifest): Promise<void> {
  for (const [path, file] of Object.entries(manifest)) await sendFile(link, join(stateDir, path), file);
}

/** Gives a folder with a manifest's files, which lasts as long as `sandbox`, or undefined while they have yet to arrive. */
export function createFileCache(link: QueueLink, sandbox: Sandbox) {
  const folders = new Map<string, Promise<string | undefined>>();

  async function fetchAll(manifest: FileManifest): Promise<string | undefined> {
    const folder = await sandbox.scratch();
    let isWhole = false;
    try {
      for (const [path, file] of Object.entries(manifest)) {
        const to = join(folder.path, path);
        await mkdir(dirname(to), { recursive: true });
        if (!(await fetchFile(link, to, file))) return undefined;
      }
      isWhole = true;
      return folder.path;
    } finally {
      if (!isWhole) await folder.remove();
    }
  }

  return async function folderOf(manifest: FileManifest): Promise<string | undefined> {
    const key = digestOf(manifest);
    const fetching = folders.get(key) ?? fetchAll(manifest);
    folders.set(key, fetching);
    let folder: string | undefined;
    try {
      return (folder = await fetching);
    } finally {
      if (!folder && folders.get(key) === fetching) folders.delete(key);
    }
  };
}
