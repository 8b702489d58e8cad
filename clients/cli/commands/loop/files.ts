/** `loop list`, `check` and `stamp`, which read only a library's files. */
import { join } from "node:path";
import { writeDurably } from "../../../../benchmark-store/durable-file.js";
import {
  libraryDirOf,
  pathOf,
  readBaseline,
  requireLibrary,
  stamped,
} from "../../../../server/loops/index.js";
import { checkLoop, describeDefects, type LoopCheck, summariesOf } from "../../../../server/loops/runtime.js";
import { EXIT } from "../../../../server/support/refusal.js";
import { plural } from "../../../../server/support/text.js";
import type { Define } from "../../commands.js";
import { type JsonOption, report, subcommand, table } from "../../output.js";

interface Options extends JsonOption {
  library: string;
}

const LIBRARY_FLAG = [
  "--library <dir>",
  "the folder that holds loops/, workflows/ and agents/",
  libraryDirOf("."),
] as const;

export const defineFileCommands: Define = (loop) => {
  const command = (name: string, summary: string) => subcommand(loop, name, summary).option(...LIBRARY_FLAG);

  command("list", "List the project's loops").action((options: Options) => {
    report(options, { loops: summariesOf(requireLibrary(options.library)) }, ({ loops }) =>
      table(loops.map(({ name, side, kind, description }) => ({ name, side, kind, description }))),
    );
  });

  command("check [name]", "Run a loop, or all of them, against stub answers and report defects").action(
    async (name: string | undefined, options: Options) => {
      const library = requireLibrary(options.library);
      const side = readBaseline(options.library)?.side;
      const loops: LoopCheck[] = [];
      for (const each of name ? [name] : library.names("loop"))
        loops.push(await checkLoop(library, each, { side }));
      const ok = loops.every((check) => check.ok);
      report(options, name ? loops[0] : { ok, loops }, () => loops.map(describeCheck).join("\n"));
      if (!ok) process.exitCode = EXIT.no;
    },
  );

  command("stamp [name]", "Record that a script, or every script, matches its definition").action(
    async (name: string | undefined, options: Options) => {
      const library = requireLibrary(options.library);
      const script = (each: string): string => library.text("script", each);
      const fresh = (each: string): string => stamped(script(each), library.text("loop", each));
      const stale = (name ? [name] : library.names("loop")).filter((each) => script(each) !== fresh(each));
      for (const each of stale)
        await writeDurably(join(options.library, pathOf("script", each)), fresh(each));
      report(options, { stamped: stale }, () =>
        stale.length > 0 ? `Stamped ${stale.join(", ")}.` : "Nothing was stale.",
      );
    },
  );
};

const describeCheck = (check: LoopCheck): string =>
  check.ok
    ? `${check.loop}: ok, ${plural(check.roles_called.length, "role")} reached`
    : `${check.loop}: ${plural(check.defects.length, "defect")}\n${describeDefects(check)}`;
