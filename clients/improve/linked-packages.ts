/**
 * `pip install -e` and npm workspaces link a package to the owner's checkout. Checks in the work tree
 * would then test the owner's code, and pass whatever the attempt did. Both kinds of link are
 * redirected to the work tree.
 */
import { existsSync, realpathSync } from "node:fs";
import { mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { delimiter, dirname, join, relative } from "node:path";
import { quote } from "shell-quote";
import { isWithin, remove } from "../../server/support/paths.js";
import { type ImproveJob, linkedModulesDir, scratchDirOf } from "./job.js";

/** Python imports `sitecustomize` at start-up, after it has read the files that editable installs leave. */
const siteCustomize = (checkout: string, tree: string): string => `import os, sys

def redirect(path, checkout=${JSON.stringify(checkout)}, tree=${JSON.stringify(tree)}):
    real = os.path.realpath(path) + os.sep
    if not real.startswith(checkout + os.sep) or real.startswith(os.path.dirname(tree) + os.sep):
        return path
    ours = os.path.normpath(tree + real[len(checkout):])
    return ours if os.path.exists(ours) or os.path.exists(ours + ".py") else path

here = os.path.dirname(__file__)
sys.path[:] = [redirect(path) for path in sys.path if path != here]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):  # setuptools
        table = getattr(module, "MAPPING", {})
    elif name == "editables.redirector":  # Hatch and PDM
        table = module.RedirectingFinder._redirections
    else:
        continue
    table.update({package: redirect(path) for package, path in table.items()})

this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # the one that this file hides
except ImportError:
    sys.modules["sitecustomize"] = this
`;

/** A line and its variables for running outside the sandbox. Inside it, the owner's checkout is absent. */
export async function redirectPython(
  job: ImproveJob,
  line: string,
): Promise<{ line: string; env: NodeJS.ProcessEnv }> {
  const dir = scratchDirOf(job, "python");
  await mkdir(dir, { recursive: true });
  await writeFile(join(dir, "sitecustomize.py"), siteCustomize(job.checkout.dir, job.tree.dir));
  return {
    line: line.replace(/\bPYTHONPATH=/g, (assignment) => assignment + quote([dir]) + delimiter),
    env: { PYTHONPATH: [dir, job.env.PYTHONPATH].filter(Boolean).join(delimiter) },
  };
}

/** The links in a `node_modules` folder, by package name. */
async function linksIn(modules: string, scope = ""): Promise<string[]> {
  const links: string[] = [];
  for (const entry of await readdir(join(modules, scope), { withFileTypes: true })) {
    if (entry.isSymbolicLink()) links.push(join(scope, entry.name));
    else if (!scope && entry.isDirectory() && entry.name.startsWith("@"))
      links.push(...(await linksIn(modules, entry.name)));
  }
  return links;
}

/** Fills a `node_modules` just above the work tree, which Node searches before the owner's. */
export async function redirectWorkspaces(job: ImproveJob): Promise<void> {
  const [theirs, ours] = [join(job.checkout.dir, "node_modules"), linkedModulesDir(job)];
  await remove(ours);
  for (const name of existsSync(theirs) ? await linksIn(theirs) : []) {
    const target = existsSync(join(theirs, name)) && realpathSync(join(theirs, name));
    if (!target || !isWithin(job.checkout.dir, target) || isWithin(theirs, target)) continue;
    await mkdir(dirname(join(ours, name)), { recursive: true });
    await symlink(join(job.tree.dir, relative(job.checkout.dir, target)), join(ours, name));
  }
}
