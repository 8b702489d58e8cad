/** Three real fixes, from git bundles beside the checkout. They run on what is installed here, so nothing is fetched. */
import { realpathSync } from "node:fs";
import { quote } from "shell-quote";
import { packagePath } from "../../server/support/package.js";

export const MODULES_DIR = realpathSync(packagePath("node_modules"));

/** A `setup` that lends a repository this project's own test runners. Sandboxes must mount MODULES_DIR. */
export const LINK_MODULES = `mkdir node_modules && ln -s ${quote([MODULES_DIR])}/* ${quote([MODULES_DIR])}/.bin node_modules/`;

export const bundleOf = (name: string): string =>
  packagePath("../shared/data/repositories", `${name}.bundle`);

export interface RealFix {
  name: string;
  fix: string;
  setup: string;
  /** An sh line that runs the suite with no Holdout, in a checkout that has had `setup`. */
  direct: string;
}

export const REAL_FIXES: RealFix[] = [
  {
    name: "humanize",
    fix: "823ad60",
    setup: `echo '__version__ = "0"' > src/humanize/_version.py`,
    direct: "PYTHONPATH=src /usr/bin/python3 -m pytest -q",
  },
  { name: "bytes", fix: "db70acb", setup: LINK_MODULES, direct: "node_modules/.bin/mocha --check-leaks" },
  { name: "scule", fix: "57cfd15", setup: LINK_MODULES, direct: "node_modules/.bin/vitest run --no-cache" },
];
