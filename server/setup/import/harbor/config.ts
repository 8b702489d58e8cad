/** A Harbor task's `task.toml`, and what in a task Holdout cannot run. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { messageOf } from "../../../support/refusal.js";
import { readText } from "../../../support/text.js";
import { cannotImport } from "../source.js";

export const CONFIG = "task.toml";

const seconds = z.number().positive().default(600);
const variables = z.record(z.string(), z.coerce.string()).default({});
const MB_PER_UNIT: Record<string, number> = { K: 1 / 1024, M: 1, G: 1024 };
const size = z
  .string()
  .regex(/^[\d.]+ ?[KMG]/i, "must be a size, such as 2G.")
  .transform(
    (text) =>
      Number.parseFloat(text) *
      (MB_PER_UNIT[
        text
          .replace(/[\d. ]/g, "")
          .charAt(0)
          .toUpperCase()
      ] ?? 1),
  );

const TaskConfig = z.object({
  artifacts: z
    .array(z.union([z.string(), z.object({ source: z.string() }).transform(({ source }) => source)]))
    .default([]),
  steps: z.array(z.unknown()).default([]),
  agent: z.object({ timeout_sec: seconds }).prefault({}),
  verifier: z
    .object({ timeout_sec: seconds, env: variables, environment: z.unknown().optional() })
    .prefault({}),
  environment: z
    .object({
      docker_image: z.string().optional(),
      workdir: z.string().optional(),
      env: variables,
      memory_mb: z.number().optional(),
      memory: size.optional(),
      storage_mb: z.number().optional(),
      storage: size.optional(),
      gpus: z.number().default(0),
      mcp_servers: z.array(z.unknown()).default([]),
    })
    .prefault({}),
});
export type TaskConfig = z.output<typeof TaskConfig>;

const COMPOSE_FILES = ["docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml"];

/** A task that cannot be run is refused, with every reason. */
export function readTaskConfig(dir: string): TaskConfig {
  const config = parseConfig(readText(join(dir, CONFIG)));
  const { steps, environment, verifier } = config;
  const has = (path: string): boolean => existsSync(join(dir, path));
  const compose = COMPOSE_FILES.map((name) => `environment/${name}`).find(has);
  const needs = [
    compose && `a compose file (${compose})`,
    steps.length > 0 && "several steps ([[steps]])",
    environment.mcp_servers.length > 0 && "MCP servers (environment.mcp_servers)",
    environment.gpus > 0 && "a GPU (environment.gpus)",
    (verifier.environment !== undefined || has("tests/Dockerfile")) && "a second image for its verifier",
  ].filter(Boolean);
  if (needs.length > 0) throw cannotImport(`Holdout cannot run a task with ${needs.join(" or ")}.`);
  const missing = ["instruction.md", "tests/test.sh"].find((path) => !has(path));
  if (missing) throw cannotImport(`It has no ${missing}.`);
  for (const table of [environment, verifier]) table.env = withDefaults(table.env);
  return config;
}

function parseConfig(text: string): TaskConfig {
  try {
    return TaskConfig.parse(parse(text));
  } catch (error) {
    const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw cannotImport(`Its ${CONFIG} cannot be read: ${problem}`);
  }
}

/** Harbor fills `${NAME}` and `${NAME:-default}` from the host. A task gets none of the owner's variables here. */
function withDefaults(env: Record<string, string>): Record<string, string> {
  const entries = Object.entries(env).map(([name, value]) => {
    const [, wanted, fallback] = /^\$\{(\w+)(?::-(.*))?\}$/s.exec(value) ?? [];
    if (wanted && fallback === undefined) throw cannotImport(`It needs the host's variable ${wanted}.`);
    return [name, fallback ?? value] as const;
  });
  return Object.fromEntries(entries);
}
