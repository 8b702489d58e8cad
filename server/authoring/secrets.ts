/** Finds what looks like a key, or is known to be one, in files that are about to leave. */
import { join } from "node:path";
import { parseEnv } from "node:util";
import type { LibraryFiles } from "../loops/index.js";
import { stateDirOf } from "../task/layout.js";
import { textAt } from "./install.js";
import type { AuthoringProject } from "./project.js";

const KEY_SHAPES = [
  /holdout_[a-z]+_[0-9a-f]{48}/,
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /\b(sk-|[sr]k_live_|gh[opusr]_|github_pat_|glpat-|hf_|npm_|xox[a-z]-|AIza)[\w-]{20}/,
  /\b(AKIA|ASIA)[A-Z0-9]{16}\b/,
  /\beyJ[\w-]{8,}\.eyJ/,
  /:\/\/[^\s/:@]+:[^\s/@$]+@/,
  /(key|token|secret|password|bearer)["']?[ :=]+["']?(?=[\w/+-]{0,99}\d)[\w/+-]{16}/i,
];

/** Shorter values turn up in honest text by chance. */
const SHORTEST_SECRET = 8;

function knownSecrets({ dir, env, keys }: AuthoringProject): string[] {
  const stored = parseEnv(textAt(join(stateDirOf(dir), "secrets.env")) ?? "");
  const named = Object.keys(env).filter((name) => /(KEY|TOKEN|SECRET|PASSWORD)S?$/i.test(name));
  return [...Object.values(stored), ...named.map((name) => env[name]), ...(keys?.() ?? [])]
    .flatMap((value) => value?.split("\n") ?? [])
    .filter((line) => line.length >= SHORTEST_SECRET);
}

/** Reports the place of each secret, never its text. Lines that are already in `published` are skipped. */
export function secretsIn(project: AuthoringProject, files: LibraryFiles, published: LibraryFiles): string[] {
  const known = knownSecrets(project);
  const isSecret = (line: string): boolean =>
    known.some((secret) => line.includes(secret)) || KEY_SHAPES.some((shape) => shape.test(line));
  return Object.entries(files).flatMap(([path, text]) =>
    text
      .split("\n")
      .flatMap((line, at) =>
        isSecret(line) && !published[path]?.includes(line)
          ? [`${path}:${at + 1} holds a secret, or what looks like one.`]
          : [],
      ),
  );
}
