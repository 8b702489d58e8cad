/** Java names a file after its public class, and starts a program by the class that has `main`. */

const COMMENT_OR_LITERAL =
  /\/\/.*|\/\*[^]*?(?:\*\/|$)|"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?/g;
const NAME = String.raw`[\p{L}\p{N}_$]+`;
const LANDMARK = new RegExp(
  String.raw`[{}]|\bpublic\b|\b(?:class|enum|interface|record)\s+(?<type>${NAME})|\bvoid\s+(?<main>main)\s*\(`,
  "gu",
);
const PACKAGE = new RegExp(String.raw`\bpackage\s+(${NAME}(?:\.${NAME})*)\s*;`, "u");

/** Among the top-level classes. `main` has its package in front. */
export function javaClasses(source: string): { public?: string; main?: string } {
  const code = source.replace(COMMENT_OR_LITERAL, " ");
  const prefix = PACKAGE.exec(code)?.[1]?.concat(".") ?? "";
  const found: { public?: string; main?: string } = {};
  let [depth, isPublic, current] = [0, false, ""];
  for (const { 0: landmark, groups } of code.matchAll(LANDMARK)) {
    if (landmark === "{") depth++;
    else if (landmark === "}") depth--;
    else if (groups?.main) {
      if (depth === 1 && (!found.main || current === found.public)) found.main = prefix + current;
    } else if (depth === 0) {
      current = groups?.type ?? current;
      if (groups?.type && isPublic) found.public ??= current;
      isPublic = landmark === "public";
    }
  }
  return found;
}
