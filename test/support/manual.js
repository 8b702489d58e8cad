/** For running the code in the manual, taken from the pages themselves. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "#server/support/package.js";
import { cleanEnv, HOLDOUT } from "./cli.js";
import { tempDir } from "./files.js";

export const pageText = (page) => readFileSync(packagePath(page), "utf8");

/** The blocks of code in one language, on a whole page or under one of its headings. */
export function codeIn(page, { language = "sh", heading } = {}) {
  const text = heading ? pageText(page).split(`## ${heading}\n`)[1].split("\n## ")[0] : pageText(page);
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\`$`, "gms"))].map(([, code]) => code);
}

/** A clean environment in which the built `holdout` is a command. */
export function envWithHoldout(t, extra) {
  const bin = tempDir(t);
  writeFileSync(join(bin, "holdout"), `#!/bin/sh\nexec ${HOLDOUT.join(" ")} "$@"\n`, { mode: 0o755 });
  const env = cleanEnv(t, extra);
  return { ...env, PATH: `${bin}:${env.PATH}` };
}
