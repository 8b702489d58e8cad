import { quote } from "shell-quote";
import { FIRST_WORKER, type Initialized } from "../../../../server/setup/init.js";
import type { SheetFile } from "../../../../server/task/sheet.js";

export function describeTokens(
  { owner_token, worker_token }: Pick<Initialized, "owner_token" | "worker_token">,
  { server }: Pick<SheetFile, "server">,
  dir: string,
): string {
  const host = { "0.0.0.0": "127.0.0.1", "::": "[::1]" }[server.host] ?? server.host;
  const url = server.public_url ?? `http://${host}:${server.port || "PORT"}`;
  const portNote =
    server.port || server.public_url
      ? ""
      : "\n`holdout serve` picks a free port and prints it. Put that in place of PORT.\n";
  return `The tokens are shown only now.

  Owner:  ${owner_token}
  Worker: ${worker_token} (named "${FIRST_WORKER}")

Connect an agent:
  claude mcp add --transport http holdout ${url}/mcp --header "Authorization: Bearer ${worker_token}"

Or a shell, for \`holdout submit\`:
  export HOLDOUT_URL=${url}
  export HOLDOUT_TOKEN=${worker_token}
${portNote}
Next: holdout serve${dir === "." ? "" : ` ${quote([dir])}`}`;
}
