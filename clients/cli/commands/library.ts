import { relative, resolve } from "node:path";
import { CONFLICT_SUFFIX } from "../../../server/authoring/merge.js";
import { updateLibrary } from "../../../server/authoring/update.js";
import { libraryDirOf } from "../../../server/loops/index.js";
import { EXIT } from "../../../server/support/refusal.js";
import type { Define } from "../commands.js";
import { reportOutcome, startAndConverse } from "../loops/follow.js";
import { type JsonOption, report, subcommand, table } from "../output.js";

const CONFLICT_HELP = `Your files in conflict are as you left them, and each merge is beside its file as NAME${CONFLICT_SUFFIX}.
Finish the merge there and move it over the file, or delete it to keep yours. Then run \`holdout loop check\`.`;

export const define: Define = (library) => {
  subcommand(library, "update", "Bring in the library's newer loops, roles and skills, and keep your edits")
    .option(
      "--from <dir>",
      "a checkout of a shared library, laid over the one that came with Holdout; remembered",
    )
    .option("--dry-run", "say what would change, and change nothing")
    .action(async (options: JsonOption & { from?: string; dryRun?: boolean }) => {
      const files = await updateLibrary(".", options);
      const ok = !files.some(({ action }) => action === "conflict" || action === "unresolved");
      const note = options.dryRun ? "This was a dry run: nothing was changed." : ok ? "" : CONFLICT_HELP;
      const rows = files.map(({ path, action, defect }) => ({
        path,
        action: defect ? `${action}: ${defect}` : action,
      }));
      report(options, { ok, files }, () => `${table(rows, "Everything is up to date.")}\n\n${note}`.trim());
      if (!ok) process.exitCode = EXIT.no;
    });

  subcommand(
    library,
    "contribute",
    "Push what this project changed in its loops, roles and skills as a branch, once you approve",
  )
    .argument("<remote>", "the git address or path of the shared library")
    .argument("[files...]", "only these files of .claude/")
    .action(async (remote: string, files: string[], options: JsonOption) => {
      const paths = files.map((file) => relative(libraryDirOf("."), resolve(file)).replace(/^\.\.\//, ""));
      reportOutcome(
        options,
        await startAndConverse({ loop: "library-contribution", args: { remote, paths } }),
      );
    });
};
