/** Whether Claude Code could perform a role, as far as that can be told without a request to the API. */
import { tmpdir } from "node:os";
import { SECOND_MS } from "../../../support/clock.js";
import { runProcess } from "../../../support/process.js";
import { launch } from "../launch.js";
import { FIXED_ENV } from "./command.js";
import { withLogin } from "./login.js";

/** The first version with `--restricted`. */
const MIN_VERSION = "2.1.248";

/** Each completes "Claude Code is …". */
export const CLAUDE_PROBLEMS = {
  missing: { problem: "not installed", fix: "Run `npm install -g @anthropic-ai/claude-code`" },
  outdated: { problem: `older than ${MIN_VERSION}`, fix: "Run `claude update`" },
  signed_out: { problem: "not signed in", fix: "Run `claude auth login` or set ANTHROPIC_API_KEY" },
};

export type ClaudeStatus = "signed_in" | keyof typeof CLAUDE_PROBLEMS;

/** It asks with a role's environment and without the owner's settings, as a role runs. A wrong key passes. */
export async function claudeStatus(claude: readonly string[], env: NodeJS.ProcessEnv): Promise<ClaudeStatus> {
  const login = await withLogin(env).catch(() => undefined);
  const { options } = launch(claude, login ?? env, { cwd: tmpdir(), env: FIXED_ENV });
  const ask = (...args: string[]) =>
    runProcess([...claude, ...args], { ...options, timeoutMs: 30 * SECOND_MS }).catch(() => undefined);
  const [version, auth] = await Promise.all([ask("--version"), ask("--setting-sources=", "auth", "status")]);
  if (!auth) return "missing";
  const number = /^([\d.]+) \(Claude Code\)/m.exec(version?.stdout ?? "")?.[1];
  if (number && number.localeCompare(MIN_VERSION, "en", { numeric: true }) < 0) return "outdated";
  return login && auth.exitCode === 0 && /"loggedIn":\s*true/.test(auth.stdout) ? "signed_in" : "signed_out";
}
