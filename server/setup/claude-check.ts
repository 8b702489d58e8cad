/** `doctor`'s check of Claude Code. Being signed in proves little, so it also tries the review's roles. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import {
  CLAUDE_PROBLEMS,
  claudeStatus,
  commandFrom,
  libraryDirOf,
  type Role,
  readLibrary,
  SHIPPED_LIBRARY,
} from "../loops/index.js";
import { loadClaude, readScript } from "../loops/runtime.js";
import { rolesOf } from "../review/runs.js";
import { silentLog } from "../support/log.js";
import { readText } from "../support/text.js";
import type { SheetFile } from "../task/sheet.js";

interface ClaudeFinding {
  status: "ok" | "warning" | "fault";
  message: string;
  fix?: string;
}

export async function checkClaude(
  dir: string,
  { review, task }: SheetFile,
  env: NodeJS.ProcessEnv,
): Promise<ClaudeFinding> {
  const claude = commandFrom(dir, review.claude);
  const status = await claudeStatus(claude, env);
  const library = readLibrary(SHIPPED_LIBRARY, libraryDirOf(dir));
  const named = readScript(library, review.loop).perhapsRoles.filter((text) => library.hasRole(text));
  const roles = [...new Set([...rolesOf(library, review.loop), ...named])]
    .map((name) => library.role(name))
    .filter((role) => !role.built_in);
  const message = `Claude Code is ${status === "signed_in" ? "signed in" : CLAUDE_PROBLEMS[status].problem}.`;
  if (roles.length === 0) return { status: "ok", message: `${message} ${review.loop} does not need it.` };
  if (status !== "signed_in")
    return {
      status: "fault",
      message,
      fix: `${CLAUDE_PROBLEMS[status].fix}, or set review.loop to measured-review.`,
    };

  const text = existsSync(resolve(dir, task)) ? readText(resolve(dir, task)) : "";
  const performer = (await loadClaude()).createClaude({ claude, env, clock: Date.now }, silentLog());
  const tried = oneForEachModel(roles);
  try {
    for (const role of tried) {
      const error = await performer.tryRole(role, text);
      if (!error) continue;
      const failed = `${message} But the role ${role.name} fails: ${error.message}`;
      if (error.kind === "outage")
        return {
          status: "warning",
          message: failed,
          fix: "Reviews wait for the API. If this lasts, check the network and the proxy.",
        };
      return {
        status: "fault",
        message: failed,
        fix: `Check the account, the task's length and .claude/agents/${role.name}.md.`,
      };
    }
  } finally {
    await performer.close();
  }
  return {
    status: "ok",
    message: `${message} It answered as ${tried.map(({ name }) => name).join(" and ")}.`,
  };
}

const oneForEachModel = (roles: Role[]): Role[] =>
  roles.filter((role) => role === roles.find(({ model }) => model === role.model));
