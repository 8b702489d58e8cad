import { readFileSync } from "node:fs";
import { join } from "node:path";

/** A file that ships with Holdout. This module runs from `dist/server/support`. */
export const packagePath = (...parts: string[]): string => join(import.meta.dirname, "../../..", ...parts);

export const VERSION = (JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as { version: string })
  .version;
