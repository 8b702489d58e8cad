/** Compiles the editable modules once, and finds what each exports. None of them runs. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import type { ModuleOutline } from "../places.js";
import {
  compiledPath,
  compileOptions,
  esbuild,
  hasEsmSyntax,
  needsCompiling,
  resolveModule,
} from "./modules.js";

/** Where esbuild lists a module's exports, and the modules all of whose exports it passes on. */
const EXPORTS = /^__export\(\w+, \{\n([^]*?)^\}\);/m;
const PASSED_ON = /^__reExport\(\w+, require\("([^"]+)"\)/gm;

async function compile(file: string): Promise<{ isEsm: boolean; code: string }> {
  const source = readFileSync(file, "utf8");
  if (!needsCompiling(file, source)) return { isEsm: false, code: "" };
  try {
    const { code } = await esbuild().transform(source, compileOptions(file));
    mkdirSync(dirname(compiledPath(file)), { recursive: true });
    writeFileSync(compiledPath(file), code);
    return { isEsm: code.includes("module.exports = __toCommonJS(") || /\.m[jt]s$/.test(file), code };
  } catch {
    // Loading it will fail, with the compiler's message.
    return { isEsm: hasEsmSyntax(source), code: "" };
  }
}

export async function outlineModules(files: string[]): Promise<Record<string, ModuleOutline>> {
  const compiled = new Map(
    await Promise.all(files.map(async (file) => [file, await compile(file)] as const)),
  );

  function exportsOf(file: string, seen: Set<string>): string[] {
    if (seen.has(file)) return [];
    seen.add(file);
    const code = compiled.get(file)?.code;
    if (code === undefined) return Object.keys(createRequire(process.execPath)(file));
    const own = [...(EXPORTS.exec(code)?.[1] ?? "").matchAll(/^ {2}([^\s:]+):/gm)].map(
      ([, name = ""]) => name,
    );
    const passedOn = [...code.matchAll(PASSED_ON)].flatMap(([, specifier = ""]) => {
      try {
        return exportsOf(resolveModule(specifier, file, true), seen).filter((name) => name !== "default");
      } catch {
        return [];
      }
    });
    return [...new Set([...own, ...passedOn])];
  }

  return Object.fromEntries(
    [...compiled].map(([file, { isEsm }]) => [file, { isEsm, exports: exportsOf(file, new Set()) }]),
  );
}
