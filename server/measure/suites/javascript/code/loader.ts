/** Loads the repository's modules on the code's side. Dependencies are left to Node.js. */
import { existsSync, readFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import { compileFunction } from "node:vm";
import { type Alias, MODULE_FILE } from "../places.js";
import {
  compiledPath,
  compileOptions,
  esbuild,
  hasEsmSyntax,
  IMPORT_META,
  needsCompiling,
  resolveModule,
} from "./modules.js";

const PARAMETERS = ["exports", "require", "module", "__filename", "__dirname", IMPORT_META];

export interface LoaderHooks {
  aliases: Alias[];
  /** The test's replacement for a module, if it has one. */
  mockOf(resolved: string): { exports: unknown } | undefined;
  /** Whether ES modules treat `exports.default` of CommonJS as Node.js does, and not as Babel does. */
  isNative: boolean;
}

export function createLoader(hooks: LoaderHooks) {
  const modules = new Map<string, Module>();
  const namespaces = new Map<string, object>();
  let main: Module | undefined;

  function codeOf(file: string, source: string): string {
    if (!needsCompiling(file, source)) return source;
    if (existsSync(compiledPath(file))) return readFileSync(compiledPath(file), "utf8");
    return esbuild().transformSync(source, compileOptions(file)).code;
  }

  /** An ES module's exports are copied once, so that a spy on them is seen by all that import it. */
  function loadInstalled(resolved: string, isEsm: boolean, native = createRequire(resolved)): unknown {
    const exports = native(resolved);
    if (!isEsm || !types.isModuleNamespaceObject(exports)) return exports;
    if (!namespaces.has(resolved)) namespaces.set(resolved, { __esModule: true, ...(exports as object) });
    return namespaces.get(resolved);
  }

  function load(file: string, isMain = false): unknown {
    const loaded = modules.get(file);
    if (loaded) return loaded.exports;
    const source = readFileSync(file, "utf8");
    const isEsm = hasEsmSyntax(source);
    const native = createRequire(file);
    const module = Object.assign(new Module(file), { filename: file });
    if (isMain) main = module;
    else Reflect.set(module, "parent", main ?? {});

    function require(specifier: string): unknown {
      const resolved = resolveModule(specifier, file, isEsm, hooks.aliases);
      const mock = hooks.mockOf(resolved);
      if (mock) return mock.exports;
      if (MODULE_FILE.test(resolved) && !resolved.includes("/node_modules/")) return load(resolved);
      return loadInstalled(resolved, isEsm, native);
    }
    module.require = Object.assign(require, native, { main });
    const url = pathToFileURL(file).href;
    const meta = {
      url,
      filename: file,
      dirname: dirname(file),
      env: process.env,
      resolve: (specifier: string) => import.meta.resolve(specifier, url),
    };

    // In a block, an ES module may declare a `require` or `__dirname` of its own.
    let code = codeOf(file, source).replace(/^#!.*/, "");
    if (isEsm) code = `"use strict";{${withoutClashes(code, hooks.isNative)}\n}`;
    modules.set(file, module);
    try {
      const run = compileFunction(code, PARAMETERS, { filename: file });
      run.call(module.exports, module.exports, require, module, file, dirname(file), meta);
    } catch (error) {
      modules.delete(file);
      throw error;
    }
    module.loaded = true;
    return module.exports;
  }

  return {
    load,
    loadInstalled,
    /** With no file, forgets them all. */
    forget: (file?: string): void => (file === undefined ? modules.clear() : void modules.delete(file)),
  };
}

/**
 * Undoes two choices that esbuild makes for a file on its own. Exports can be redefined, as spies need.
 * And `import x from` gives an ES module's default export, even in a file named `.mjs`.
 */
function withoutClashes(code: string, isNative: boolean): string {
  return code
    .replace(/(__toESM\(require\("[^"]*"\)), 1\)/g, "$1)")
    .replace(
      "{ get: all[name], enumerable: true }",
      "{ get: all[name], enumerable: true, configurable: true }",
    )
    .replace(
      "{ get: () => from[key], enumerable:",
      isNative ? "$&" : "{ get: () => from[key], configurable: true, enumerable:",
    );
}
