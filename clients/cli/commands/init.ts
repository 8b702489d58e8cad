import { existsSync } from "node:fs";
import { claudeStatus } from "../../../server/loops/index.js";
import { findRegistries } from "../../../server/relay/registries.js";
import { initProject } from "../../../server/setup/init.js";
import type { RepositorySummary } from "../../../server/setup/repository/report.js";
import { plural } from "../../../server/support/text.js";
import { collectionAround, isCollection, taskNameOf } from "../../../server/task/collection.js";
import { layoutOf } from "../../../server/task/layout.js";
import { repositoryOf } from "../../../server/task/settings/repository.js";
import { readSheet } from "../../../server/task/sheet-file.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../output.js";
import { sheetFields, sheetOptions } from "./init/flags.js";
import { describeRepository } from "./init/repository.js";
import { describeTokens } from "./init/tokens.js";

type Options = JsonOption & { from?: string } & Record<string, unknown>;

export const define: Define = (command) => {
  for (const option of sheetOptions()) command.addOption(option);
  command
    .argument("[dir]", "the project's or the collection's folder", ".")
    .option(
      "--from <need>",
      "say what you need, and write the task and the sheet with Claude; also in a worker's folder",
    )
    .option("--allow-registries", "let `install` reach the registries in this machine's npm and pip settings")
    .option(...JSON_FLAG)
    .action(async (dir: string, options: Options) => {
      const { sheetFile } = layoutOf(dir);
      const fields = sheetFields(dir, options);
      if (isCollection(dir)) {
        const { setUpCollection } = await import("./init/collection.js");
        return setUpCollection(dir, fields, options);
      }
      const around = collectionAround(dir);
      if (options.allowRegistries) Object.assign(fields, await registryFields(sheetFile));
      if (options.from) {
        const { setUpFrom } = await import("./init/from.js");
        if (!(await setUpFrom(dir, options.from, fields, options))) return;
      }
      const writesSheet = !options.from && Object.keys(fields).length > 0;
      const picksLoop = writesSheet && !existsSync(sheetFile) && !options.loop && !around;
      if (picksLoop)
        fields["review.loop"] = (await isClaudeReady()) ? "submission-review" : "measured-review";

      const result = await initProject(dir, {
        env: process.env,
        collection: around,
        fields: writesSheet ? fields : undefined,
        onProgress: progress,
      });
      if (around) {
        const { setUpCollection } = await import("./init/collection.js");
        const warnings = result.warnings.map((warning) => `${taskNameOf(layoutOf(dir).dir)}: ${warning}`);
        return setUpCollection(around.dir, {}, { json: options.json }, warnings);
      }
      const sheet = readSheet(sheetFile);
      if (writesSheet) progress(`Wrote ${sheetFile}`);
      if (picksLoop) progress(LOOP_NOTES[sheet.review.loop] as string);
      const repository = repositoryOf(sheet.benchmark);
      const found = repository ? `${describeRepository(repository, result as RepositorySummary)}\n\n` : "";
      const forFinal = result.private_tests
        ? `, and ${plural(result.private_tests, "private test")} for the final`
        : "";
      report(
        options,
        result,
        () =>
          `${found}Froze ${plural(result.tests, "hidden test")}${forFinal}. ${describeTokens(result, sheet, dir)}`,
      );
    });
};

const LOOP_NOTES: Record<string, string> = {
  "submission-review":
    "Claude Code is signed in, so reviews use submission-review, at your account's cost. See review.loop.",
  "measured-review": "Claude Code is not signed in, so reviews use measured-review, which needs no account.",
};

const isClaudeReady = async (): Promise<boolean> =>
  (await claudeStatus(["claude"], process.env)) === "signed_in";

/** Added to what the sheet already allows. */
async function registryFields(sheetFile: string): Promise<Record<string, unknown>> {
  const { hosts, env } = await findRegistries(process.env);
  const written = existsSync(sheetFile) ? readSheet(sheetFile).runtime : undefined;
  return {
    "runtime.install_hosts": [...new Set([...(written?.install_hosts ?? []), ...hosts])],
    "runtime.env": { ...env, ...written?.env },
  };
}
