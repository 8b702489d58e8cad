/** Timing the dashboard's pages. */
import { setTimeout as sleep } from "node:timers/promises";
import { progress, table } from "../../clients/cli/output.js";
import { timed } from "./row.js";

/** Every page of a task that has two submissions, with the sorting and filters that cost most. */
export const TASK_PAGES = [
  "",
  "/submissions",
  "/submissions?sort=Base+layer",
  "/submissions?search=nowhere&sort=Worker",
  "/submissions/s001",
  "/submissions/s001/files?path=USAGE.md",
  "/submissions/s002/compare?with=s001",
  "/tests",
  "/tests?q=nowhere",
  "/tests?topic=nowhere",
  "/tests?topic=topic+7&outcome=failed",
  "/tests/base?test=7&submission=s001",
  "/layers",
  "/layers/base",
  "/disputes",
  "/probe",
  "/runs/review-s001",
  "/runs/review-s001/measurer",
  "/loops",
].map((page) => `/ui${page}`);

type Served = { url: string; owner_token: string };

export async function loadPage({ url, owner_token }: Served, path: string): Promise<string> {
  const response = await fetch(url + path, { headers: { authorization: `Bearer ${owner_token}` } });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.text();
}

/** Loads each page once, prints the times, and gives the longest. */
export async function slowestPage(server: Served, paths: readonly string[]): Promise<number> {
  const figures = [];
  for (const page of paths) figures.push({ page, ms: Math.round(await timed(() => loadPage(server, page))) });
  progress(table(figures));
  // The first visit has the loops' diagrams drawn in the background, which would slow the next round.
  for (const page of paths.filter((path) => path.endsWith("/loops")))
    while ((await loadPage(server, page)).includes("Drawing…")) await sleep(200);
  return Math.max(...figures.map(({ ms }) => ms));
}
