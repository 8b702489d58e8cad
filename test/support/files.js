import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { packagePath } from "#server/support/package.js";

/** A folder holding `files` (path → content), removed when the test ends. */
export function tempDir(t, files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "holdout-test-")));
  t.teardown(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return writeFiles(dir, files);
}

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return dir;
}

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export const publicData = (...parts) => packagePath("../shared/data", ...parts);

/** Options for a test that reads `publicData`. */
export const needsPublicData = { skip: !existsSync(publicData()) && "../shared/data is absent" };
