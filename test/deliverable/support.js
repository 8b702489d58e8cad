import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { checkZip, unpackZip } from "#server/deliverable/zip.js";
import { tempDir } from "../support/files.js";

export const LIMITS = { files: 200, unpacked_mb: 8 };
export const USAGE = "---\nrun: ./solve\n---\nIt solves.\n";

/** Each file's text, each link as `-> target` and each empty folder as `path/`. */
export function treeOf(dir, under = "") {
  const children = readdirSync(join(dir, under), { withFileTypes: true });
  if (under && children.length === 0) return { [under]: "" };
  const parts = children.map((child) => {
    const path = under + child.name;
    if (child.isDirectory()) return treeOf(dir, `${path}/`);
    const full = join(dir, path);
    return { [path]: child.isSymbolicLink() ? `-> ${readlinkSync(full)}` : readFileSync(full, "utf8") };
  });
  return Object.assign({}, ...parts);
}

export const zipFile = (t, bytes) => join(tempDir(t, { "a.zip": bytes }), "a.zip");

/** Checks a zip and unpacks it, as the server does. */
export async function unpacked(t, zip, limits = LIMITS) {
  const file = typeof zip === "string" ? zip : zipFile(t, zip);
  const dir = join(tempDir(t), "deliverable");
  await checkZip(file, limits);
  await unpackZip(file, dir, limits);
  return dir;
}
