/** Claude Code's command line. */
import { resolve } from "node:path";
import { HOUR_MS } from "../../../support/clock.js";
import type { RoleCall } from "../performer.js";

export const MCP_SERVER = "holdout";
export const TOOL_PREFIX = `mcp__${MCP_SERVER}__`;
export const TOKEN_VARIABLE = "HOLDOUT_ROLE_TOKEN";

/** A tool may run a deliverable or the reference, and by default a reply may take only a minute. */
const TOOL_TIMEOUT_MS = 6 * HOUR_MS;

export const FIXED_ENV = {
  CLAUDE_CODE_DISABLE_ATTACHMENTS: "1", // else `@/path` in quoted text would inline a host file
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  ENABLE_TOOL_SEARCH: "false",
  DISABLE_AUTOUPDATER: "1",
};

export interface Invocation {
  session: string;
  resume: boolean;
  /** The private listener, if the role has tools of ours. */
  mcp?: { url: string; token: string };
  maxTurns: number;
  maxCostUsd: number;
}

/** Every flag is given on a resume too, or Claude Code's default tools would come back. */
export function flagsFor({ role, schema, workplace, hostTools }: RoleCall, invocation: Invocation): string[] {
  const { session, resume, mcp, maxTurns, maxCostUsd } = invocation;
  const rules = hostTools ? (role.tools ?? []).filter((tool) => !tool.startsWith("mcp__")) : [];
  const allowed = mcp ? [...rules, `mcp__${MCP_SERVER}`] : rules;
  const headers = { Authorization: `Bearer \${${TOKEN_VARIABLE}}` };
  const servers = mcp
    ? { [MCP_SERVER]: { type: "http", url: mcp.url, timeout: TOOL_TIMEOUT_MS, headers } }
    : {};
  const isolation =
    hostTools && workplace.loadsProject
      ? ["--setting-sources", "project"]
      : ["--restricted", "--setting-sources", "", "--disable-slash-commands"];

  return [
    ["-p", "--output-format", "stream-json", "--verbose", ...isolation],
    ["--strict-mcp-config", "--mcp-config", JSON.stringify({ mcpServers: servers })],
    ["--tools", [...new Set(rules.map((rule) => rule.replace(/\(.*/, "")))].join(",")],
    allowed.length > 0 ? ["--allowedTools", ...allowed] : [],
    role.disallowed_tools.length > 0 ? ["--disallowedTools", ...role.disallowed_tools] : [],
    ["--permission-mode", "dontAsk"],
    ["--system-prompt", `# Role: ${role.name}\n\n${role.instructions}`],
    ["--json-schema", JSON.stringify(schema)],
    role.model ? ["--model", role.model] : [],
    role.effort ? ["--effort", role.effort] : [],
    ["--max-turns", String(maxTurns)],
    Number.isFinite(maxCostUsd) ? ["--max-budget-usd", String(maxCostUsd)] : [],
    hostTools ? (workplace.flags ?? []) : [],
    [resume ? "--resume" : "--session-id", session],
  ].flat();
}

/** Begins with fixed text, because Claude Code takes a leading `/` as a command. */
export const promptFor = (input: unknown): string =>
  `Carry out your role on this input, and answer by calling StructuredOutput.\n\n<input>\n${JSON.stringify(input)}\n</input>`;

export const RESUME_PROMPT =
  "You were interrupted. Go on from where you stopped, and answer by calling StructuredOutput.";

/** Claude Code starts in another folder, so a program that a sheet names by a relative path is looked up here. */
export const commandFrom = (dir: string, [program = "", ...rest]: readonly string[]): string[] => [
  program.includes("/") ? resolve(dir, program) : program,
  ...rest,
];
