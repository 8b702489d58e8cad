/** Finds the repository's modules as its runner would, and turns TypeScript and ES modules into CommonJS. */
import { existsSync, readFileSync, statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, extname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import type { TransformOptions } from "esbuild";
import { type Alias, PROGRAMS_DIR } from "../places.js";

const EXTENSIONS = [".js", ".ts", ".tsx", ".mjs", ".mts", ".cjs", ".cts", ".jsx", ".json"];
const ESM_SYNTAX =
  /^\s*(import\s*[\w{*"']|export\s*[{*]|export\s+\w)|[;}](import|export)\s*[{*]|\bimport\.meta\b/m;
export const IMPORT_META = "__holdout_meta";

export const esbuild = (): typeof import("esbuild") =>
  createRequire(process.execPath)(`${PROGRAMS_DIR}/esbuild/lib/main.js`);

export const compiledPath = (file: string): string => `/tmp/compiled/${encodeURIComponent(file)}`;
export const needsCompiling = (file: string, source: string): boolean =>
  !/\.c?js$/.test(file) || ESM_SYNTAX.test(source) || /\bimport\(/.test(source);
export const hasEsmSyntax = (source: string): boolean => ESM_SYNTAX.test(source);

interface TypeScriptOptions {
  [option: string]: unknown;
  baseUrl?: string;
  paths?: Record<string, string[]>;
  pathsBase?: string;
}

const optionsByFolder = new Map<string, TypeScriptOptions>();

function readOptions(file: string): TypeScriptOptions {
  try {
    // It is JSON with comments, and this sandbox runs the repository's code anyway.
    const config = runInThisContext(`(${readFileSync(file, "utf8")}\n)`);
    const own: TypeScriptOptions = config.compilerOptions ?? {};
    const parents = [config.extends ?? []]
      .flat()
      .map((name) => readOptions(createRequire(file).resolve(name)));
    if (own.baseUrl) own.baseUrl = resolve(dirname(file), own.baseUrl);
    return Object.assign({}, ...parents, own, own.paths && { pathsBase: dirname(file) });
  } catch {
    return {};
  }
}

function typeScriptOptions(folder: string): TypeScriptOptions {
  const file = join(folder, "tsconfig.json");
  const options =
    optionsByFolder.get(folder) ??
    (existsSync(file) ? readOptions(file) : folder === "/" ? {} : typeScriptOptions(dirname(folder)));
  optionsByFolder.set(folder, options);
  return options;
}

export function compileOptions(file: string): TransformOptions {
  const { verbatimModuleSyntax: _, ...compilerOptions } = typeScriptOptions(dirname(file));
  return {
    sourcefile: file,
    loader: /\.[cm]?ts$/.test(file) ? "ts" : extname(file) === ".tsx" ? "tsx" : "jsx",
    format: "cjs",
    platform: "node",
    target: `node${process.versions.node}`,
    supported: { "dynamic-import": false },
    define: { "import.meta": IMPORT_META },
    tsconfigRaw: JSON.stringify({ compilerOptions }),
    logLevel: "silent",
  };
}

const isFile = (path: string): boolean => {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
};

function fileAt(path: string): string | undefined {
  return [
    path,
    ...EXTENSIONS.map((extension) => path + extension),
    path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"),
    path.replace(/\.js$/, ".tsx"),
    ...(existsSync(join(path, "package.json"))
      ? []
      : EXTENSIONS.map((ending) => join(path, `index${ending}`))),
  ].find(isFile);
}

function mappedByTypeScript(specifier: string, parent: string): string[] {
  const { paths = {}, baseUrl, pathsBase = "/" } = typeScriptOptions(dirname(parent));
  const mapped = Object.entries(paths).flatMap(([pattern, targets]) => {
    const [start = "", end] = pattern.split("*");
    const matches =
      end === undefined ? specifier === start : specifier.startsWith(start) && specifier.endsWith(end);
    const middle = specifier.slice(start.length, specifier.length - (end ?? "").length);
    return matches ? targets.map((target) => resolve(baseUrl ?? pathsBase, target.replace("*", middle))) : [];
  });
  return baseUrl ? [...mapped, resolve(baseUrl, specifier)] : mapped;
}

/** A path, or `node:NAME`. */
export function resolveModule(
  written: string,
  parent: string,
  isEsm: boolean,
  aliases: Alias[] = [],
): string {
  if (isBuiltin(written)) return `node:${written.replace(/^node:/, "")}`;
  const alias = aliases.find(([pattern]) => new RegExp(pattern).test(written));
  const aliased = alias ? written.replace(new RegExp(alias[0]), alias[1]) : written;
  const specifier = aliased.startsWith("file:") ? fileURLToPath(aliased) : aliased;
  const candidates = /^\.{0,2}(\/|$)/.test(specifier)
    ? [resolve(dirname(parent), specifier)]
    : /\.[cm]?tsx?$/.test(parent)
      ? mappedByTypeScript(specifier, parent)
      : [];
  const found = candidates.map(fileAt).find(Boolean);
  if (found) return found;
  if (isEsm) {
    try {
      const path = fileAt(fileURLToPath(import.meta.resolve(specifier, pathToFileURL(parent))));
      if (path) return path;
    } catch {
      // `require` may still find it, and otherwise says why not.
    }
  }
  return createRequire(parent).resolve(specifier);
}
