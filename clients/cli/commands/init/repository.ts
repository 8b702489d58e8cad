/** What `init` prints of a repository that it has made a task of. */
import { quote } from "shell-quote";
import type { RepositorySummary } from "../../../../server/setup/repository/report.js";
import { shortDigest } from "../../../../server/support/digest.js";
import { plural } from "../../../../server/support/text.js";
import type { RepositoryTerms } from "../../../../server/task/settings/repository.js";

export function describeRepository(terms: RepositoryTerms, found: RepositorySummary): string {
  const rows = {
    Start: shortDigest(terms.start) + (terms.fix ? `, fixed by ${shortDigest(terms.fix)}` : ""),
    Tests: quote(terms.command) + (terms.directory === "." ? "" : `, in ${terms.directory}`),
    Build: terms.build,
    Editable: terms.editable.join(" "),
    "Must turn green": plural(found.must_fix, "test"),
    "Must stay green": plural(found.must_keep, "test"),
    Isolated: `${found.isolated}${found.comparing_objects ? `, of which ${found.comparing_objects} compare the code's own objects` : ""}`,
    "Beside the code": String(found.shared),
    "Left out": String(found.left_out.length || ""),
  };
  const lines = Object.entries(rows).filter(([, value]) => value);
  return lines.map(([name, value]) => `  ${`${name}:`.padEnd(17)}${value}`).join("\n");
}
