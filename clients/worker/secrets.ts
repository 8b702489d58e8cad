/** The owner's secrets reach the roles that build as environment variables, and never reach a commit. */
import { statSync } from "node:fs";
import { parseEnv } from "node:util";
import { type GitRepository, splitZ } from "../../server/support/git.js";
import { Refusal } from "../../server/support/refusal.js";
import { readText } from "../../server/support/text.js";

export const SECRETS_TEMPLATE = `# NAME=value, one to a line, with quotes around a value that holds a #.
# The implementer gets these as environment variables. A build that holds one of the values is not submitted.
`;

/** Shorter values turn up in honest code by chance. */
const SHORTEST_TELLING = 8;

const LOGIN_VARIABLES = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

export interface WorkerSecrets {
  env: Record<string, string>;
  /** The files of a work tree that hold a secret, or Claude Code's key. */
  filesWithOne(tree: GitRepository): Promise<string[]>;
  redact(text: string): string;
}

export function readSecrets(file: string, hostEnv: NodeJS.ProcessEnv): WorkerSecrets {
  const { HOLDOUT_TOKEN: _neverForRoles, ...env } = readPrivateEnv(file);
  // git searches one line at a time, so a multi-line key is searched for by its longest line.
  const telling = [...Object.values(env), ...LOGIN_VARIABLES.map((name) => hostEnv[name] ?? "")]
    .map((value) =>
      value.split("\n").reduce((longest, line) => (line.length > longest.length ? line : longest)),
    )
    .filter((value) => value.length >= SHORTEST_TELLING);

  const redact = (text: string): string =>
    telling.reduce((rest, value) => rest.replaceAll(value, "(secret)"), text);
  return { env, filesWithOne: (tree) => filesHolding(tree, telling), redact };
}

/** The files of a work tree, ignored ones too, that hold any of `values`. */
export async function filesHolding(tree: GitRepository, values: string[]): Promise<string[]> {
  if (values.length === 0) return [];
  const grep = ["grep", "--untracked", "--no-exclude-standard", "--no-recurse-submodules", "-lzF", "-f", "-"];
  const { exitCode, stdout, stderr } = await tree.tryRun(grep, { input: `${values.join("\n")}\n` });
  if (exitCode === 0 || exitCode === 1) return splitZ(stdout);
  throw new Error(`The search for secrets failed: ${stderr}`);
}

function readPrivateEnv(file: string): Record<string, string> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return {};
  if (process.platform !== "win32" && stats.mode & 0o077) {
    throw new Refusal("bad_input", `${file} is open to other users.`, `Run \`chmod 600 ${file}\`.`);
  }
  // Node takes a line of spaces as part of the next name.
  const env = parseEnv(readText(file).replace(/^[ \t]+$/gm, "")) as Record<string, string>;
  if (Object.keys(env).every((name) => /^[A-Za-z_]\w*$/.test(name))) return env;
  throw new Refusal(
    "bad_input",
    `${file} has a line that is not NAME=value.`,
    "Correct it; quote a value that spans lines.",
  );
}
