/** The dashboard's loop page, for the project in the current folder, on either side. */
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { writeDurably } from "../../../benchmark-store/durable-file.js";
import { PAGE_HEADERS, renderPage } from "../../../server/api/dashboard/document.js";
import { loopsPage } from "../../../server/api/dashboard/pages/loops.js";
import { researchCards } from "../../../server/api/dashboard/pages/research.js";
import { libraryDirOf, requireLibrary } from "../../../server/loops/index.js";
import { createHttpApp, listen } from "../../../server/protocol/http.js";
import { isLoopback } from "../../../server/protocol/mcp-http.js";
import { createLog } from "../../../server/support/log.js";
import { Refusal } from "../../../server/support/refusal.js";
import { layoutOf } from "../../../server/task/layout.js";
import { readSheet } from "../../../server/task/sheet-file.js";
import { openWiki, wikiDir } from "../../../server/wiki/wiki.js";
import { listRuns, runFrom, summaryOf } from "../../research/runs.js";
import { isWorkerProject } from "../../worker/layout.js";
import { readWorkerSheet } from "../../worker/sheet.js";
import { withJournal } from "./project.js";

const RESEARCH_RUNS_SHOWN = 20;

const { dir, stateDir, sheetFile, databaseFile } = layoutOf(".");

function loopInUse(): { loop: string; params: Record<string, unknown> } | undefined {
  if (isWorkerProject(dir)) return readWorkerSheet(sheetFile, process.env);
  return existsSync(databaseFile) ? readSheet(sheetFile).review : undefined;
}

async function render(only: string | undefined, live: boolean): Promise<string> {
  const library = requireLibrary(libraryDirOf(dir));
  const used = loopInUse();
  const params = used ? { [used.loop]: used.params } : {};
  const chain = listRuns(dir)
    .slice(0, RESEARCH_RUNS_SHOWN)
    .map(({ path, yaml }) => summaryOf(runFrom(dir, path, yaml)));
  return withJournal(async (journal) => {
    const page = await loopsPage({ library, journal, params, only, now: Date.now() });
    const body = [researchCards(openWiki(wikiDir(stateDir)).graph(), chain), page.body];
    return renderPage({ ...page, body, live }, { project: basename(dir) });
  });
}

export const writeLoopPage = async (only: string | undefined, file: string): Promise<void> =>
  writeDurably(file, await render(only, false));

export async function serveLoopPage(
  only: string | undefined,
  port: number,
): Promise<{ url: string; close: () => Promise<void> }> {
  await render(only, true); // so that a wrong folder or name is refused in the terminal
  const http = createHttpApp({ log: createLog({ HOLDOUT_LOG: "warn" }) });
  http.get("/", async (request, reply) => {
    if (!isLoopback(request.hostname))
      throw new Refusal("forbidden", "This page is for this machine.", "Open it as localhost.");
    const page = await render(only, true);
    return reply.headers(PAGE_HEADERS).send(page);
  });
  return { url: await listen(http, "127.0.0.1", port), close: () => http.close() };
}
