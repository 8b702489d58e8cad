/**
 * The host's paths in a sandbox: the owner's mounts and the server's Node.js are shown, and hidden paths
 * are covered. Where one lies in another the innermost decides, so a project under a mounted folder is
 * hidden, and a virtual environment that the owner mounts from inside the project is shown.
 */
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isWithin } from "../support/paths.js";
import { ancestors, outerFirst, SYSTEM_FOLDERS } from "./bubblewrap.js";
import { cannotStart } from "./diagnosis.js";
import { read } from "./helper/tree.js";
import { isOpenToSandbox } from "./user.js";

export interface HostPaths {
  /** The real paths that bubblewrap has to reach. */
  shown: string[];
  /** Worked out at each use: the owner may delete the original tests, or put them back. */
  args(): string[];
}

interface Layer {
  path: string;
  hidden: boolean;
}

/** Holds links to the server's Node.js and its npm, wherever they are. */
export const NODE_BIN = "/run/holdout/bin";

const NODE_PREFIX = dirname(dirname(process.execPath));
export const NPM = join(NODE_PREFIX, "lib/node_modules/npm");
/** Some builds, such as conda's, keep most of Node.js in libraries beside it. */
const HAS_LIBRARIES = Object.entries(process.config.variables).some(
  ([name, value]) => name.startsWith("node_shared") && value === true,
);
const NODE_PARTS = [
  process.execPath,
  HAS_LIBRARIES ? join(NODE_PREFIX, "lib") : NPM,
  join(NODE_PREFIX, "include/node"),
];
const NODE_LINKS = {
  node: process.execPath,
  npm: join(NPM, "bin/npm-cli.js"),
  npx: join(NPM, "bin/npx-cli.js"),
};

const SANDBOX_OWN = ["/app", "/dev", "/etc", "/proc", "/run/holdout", "/tmp"];

const real = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));

/** `isOpen` says whether the user that the sandbox runs as can enter a folder. An image has no `system` folders of the host's. */
export function hostPaths(
  mounts: readonly string[],
  hiddenPaths: readonly string[],
  isOpen = isOpenToSandbox,
  system = SYSTEM_FOLDERS,
): HostPaths {
  mounts.forEach(requireMountable);
  const closed = [...mounts.filter((path) => statSync(path).isDirectory()), process.execPath].find(
    (path) => !isOpen(path),
  );
  if (closed) throw closedToOthers(closed);
  const wanted = [...mounts, ...NODE_PARTS.filter((part) => system.length > 0 && existsSync(part))];
  const layers = visibleLayers(wanted.map(real), hiddenPaths.map(real).flatMap(withHistory), isOpen, system);
  const shown = layers.filter((layer) => !layer.hidden).map((layer) => layer.path);
  const links = [...aliasLinks(wanted, [...system, ...shown]), ...(system.length > 0 ? nodeLinks() : [])];

  const args = (): string[] => {
    const present = layers.filter((layer) => !layer.hidden || existsSync(layer.path));
    const covers = present.filter((layer) => layer.hidden && statSync(layer.path).isDirectory());
    const layerArgs = (layer: Layer): string[] => {
      if (covers.includes(layer)) return ["--tmpfs", layer.path];
      return ["--ro-bind", layer.hidden ? "/dev/null" : layer.path, layer.path];
    };
    // A cover is sealed last, because a mount inside it needs a folder made there first.
    return [...present.flatMap(layerArgs), ...covers.flatMap(({ path }) => ["--remount-ro", path]), ...links];
  };
  return { shown, args };
}

/** The machine's own npm settings often lie under `/usr`. Only those with a login are worth a mount to hide. */
export const npmLogins = (): string[] =>
  [NODE_PREFIX, "/usr", "/usr/local"]
    .map((prefix) => join(prefix, "etc/npmrc"))
    .filter((file) => /_auth|_password|:\/\/.*@/.test(read(file)));

/** A repository that holds a hidden path has its contents too. */
const withHistory = (path: string): string[] => [
  path,
  ...ancestors(path)
    .map((folder) => join(folder, ".git"))
    .filter((git) => existsSync(git)),
];

/** Keeps the layers that change what is seen, outermost first. */
function visibleLayers(
  shown: string[],
  hidden: string[],
  isOpen: typeof isOpenToSandbox,
  system: string[],
): Layer[] {
  const roots = [...system, ...shown];
  const candidates = [
    ...shown.map((path) => ({ path, hidden: false })),
    ...hidden.map((path) => ({ path: coverFor(path, roots, isOpen), hidden: true })),
  ];
  const layers: Layer[] = [];
  for (const layer of candidates.sort(outerFirst)) {
    const outer = layers.findLast(({ path }) => isWithin(path, layer.path));
    const seen = outer ? !outer.hidden : system.some((folder) => isWithin(folder, layer.path));
    if (seen === layer.hidden) layers.push(layer);
  }
  return layers;
}

/** Nothing can be mounted inside a folder that the sandbox's user cannot enter, so that folder is covered. */
function coverFor(path: string, roots: string[], isOpen: typeof isOpenToSandbox): string {
  const isSeen = (folder: string): boolean => roots.some((root) => isWithin(root, folder));
  return ancestors(path).find((at) => isSeen(at) && existsSync(at) && !isOpen(at)) ?? path;
}

/** A mount that was named through a link is shown at its real path, and keeps its name as a link. */
function aliasLinks(named: string[], shown: string[]): string[] {
  const aliases = [...new Set(named.map((path) => resolve(path)))].filter((path) => real(path) !== path);
  const folders = [...shown, ...aliases];
  return aliases
    .filter((alias) => !folders.some((folder) => folder !== alias && isWithin(folder, alias)))
    .flatMap((alias) => ["--symlink", real(alias), alias]);
}

const nodeLinks = (): string[] =>
  Object.entries(NODE_LINKS)
    .filter(([, target]) => existsSync(target))
    .flatMap(([name, target]) => ["--symlink", target, join(NODE_BIN, name)]);

function requireMountable(path: string): void {
  if (!existsSync(path))
    throw cannotStart(`runtime.mounts names ${path}, which does not exist.`, "Correct it in holdout.yaml.");
  const covered = SANDBOX_OWN.find((own) => isWithin(real(path), own));
  if (covered)
    throw cannotStart(
      `runtime.mounts names ${path}, which would cover the sandbox's own ${covered}.`,
      "Name only the folders in it that deliverables need.",
    );
}

function closedToOthers(path: string): Error {
  return cannotStart(
    `${path} is closed to other users, and root's sandboxes run as an unprivileged one.`,
    `Run \`chmod o+rx ${path}\`, and open likewise only what deliverables need in it. The folders above it may stay private.`,
  );
}
