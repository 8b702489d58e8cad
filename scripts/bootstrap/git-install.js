/**
 * `npm install -g <git URL>` prepares its temporary clone with a second `npm install` that inherits
 * `-g`. That one installs no dependencies, and replaces the folder that the first is about to fill
 * with a link to the clone, which is then deleted. We put the folder back.
 *
 * package.json bundles one small dependency for the same reason: npm unpacks a package that has a
 * bundle before its other dependencies, which would otherwise be lost along with the folder.
 */
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { ROOT } from "./run.js";

const { npm_config_global, npm_config_global_prefix, _PACOTE_NO_PREPARE_ } = process.env;
const inGlobalClone = npm_config_global === "true" && basename(ROOT).startsWith("git-clone");

/** The first npm runs `prepare` again once the second has ended, so all the work is left for then. */
export const inSecondNpm = inGlobalClone && _PACOTE_NO_PREPARE_ !== undefined;

export function restoreGlobalFolder() {
  if (!inGlobalClone) return;
  const folder = join(
    npm_config_global_prefix,
    process.platform === "win32" ? "" : "lib",
    "node_modules/holdout",
  );
  if (!existsSync(folder) || realpathSync(folder) !== realpathSync(ROOT)) return;
  unlinkSync(folder);
  mkdirSync(folder);
}
