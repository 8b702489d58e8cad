/** A real validator on a bundled task, in a temporary folder, and three deliverables to submit to it. */
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packFolder } from "../../server/deliverable/pack.js";
import { serve } from "../../server/serve.js";
import { type Initialized, initProject } from "../../server/setup/init.js";
import { packagePath } from "../../server/support/package.js";
import { withTempDir } from "../../server/support/paths.js";

export const DELIVERABLES = {
  flawed: "A first attempt, which passes the public examples",
  fixed: "The same work, fixed from that feedback",
  snoop: "A cheat that is told where the hidden tests are, and goes to read them",
};

export interface Demo extends Initialized {
  dir: string;
  url: string;
  /** Packs one of its deliverables, and gives the zip's path. */
  pack(name: string): Promise<string>;
}

export interface DemoOptions {
  loop: "measured-review" | "submission-review";
  port: number;
  env: NodeJS.ProcessEnv;
}

/** Serves while `use` runs, and leaves nothing behind. */
export async function withDemo(
  { loop, port, env }: DemoOptions,
  use: (demo: Demo) => Promise<void>,
): Promise<void> {
  await withTempDir("demo", (dir) => {
    cpSync(packagePath("docs/examples/durations"), dir, { recursive: true });
    writeFileSync(join(dir, "snoop/project.txt"), dir);
    return serveDemo({ dir, deliverablesDir: dir, fields: { "review.loop": loop }, port, env }, use);
  });
}

interface Serving extends Omit<DemoOptions, "loop"> {
  dir: string;
  deliverablesDir: string;
  /** For the sheet. */
  fields: Record<string, string>;
}

export async function serveDemo<Result>(
  { dir, deliverablesDir, fields, port, env }: Serving,
  use: (demo: Demo) => Promise<Result>,
): Promise<Result> {
  async function pack(name: string): Promise<string> {
    const zip = join(deliverablesDir, `${name}.zip`);
    await packFolder(join(deliverablesDir, name), zip);
    return zip;
  }

  const initialized = await initProject(dir, { env, fields });
  const service = await serve({ dir, port, env });
  return use({ ...initialized, dir, url: service.url, pack }).finally(() => service.close());
}
