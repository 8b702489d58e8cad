import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { packagePath } from "../../../server/support/package.js";
import { Refusal } from "../../../server/support/refusal.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, report } from "../output.js";

export const define: Define = (command) =>
  command
    .option("--root <dir>", "the folder that holds one folder for each project", "/srv/holdout")
    .option("--user <name>", "the ordinary user that owns the projects", "holdout")
    .option(...JSON_FLAG)
    .action((options: { root: string; user: string } & JsonOption) => {
      const folders = new Set([dirname(process.execPath), "/usr/local/bin", "/usr/bin", "/bin"]);
      const values: Record<string, string> = {
        ROOT: plain("--root", resolve(options.root)),
        USER: plain("--user", options.user),
        COMMAND: [process.execPath, packagePath("dist/clients/cli/main.js")].map(quoted).join(" "),
        PATH: quoted(`PATH=${[...folders].join(":")}`),
      };
      const template = readFileSync(packagePath("scripts/holdout@.service"), "utf8");
      const unit = template.replace(/@([A-Z]+)@/g, (_, name: string) => values[name] ?? "");
      report(options, { name: "holdout@.service", unit }, () => unit.trimEnd());
    });

const quoted = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");

/** These go into settings that have different rules for quoting, so they must need none. */
function plain(flag: string, value: string): string {
  if (/^[\p{L}\p{N}_./+-]+$/u.test(value)) return value;
  throw new Refusal(
    "bad_input",
    `${flag} holds a space or a special character.`,
    "Use letters, digits and _ . / + - only.",
  );
}
