import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { Refusal } from "../../../server/support/refusal.js";
import { plural } from "../../../server/support/text.js";
import { PACK_CHARACTERS, queryPack } from "../../../server/wiki/pack.js";
import { pageOf } from "../../../server/wiki/pages.js";
import { type Ranking, rankIdeas } from "../../../server/wiki/rank.js";
import { NODE_TYPES } from "../../../server/wiki/schema.js";
import {
  openWiki,
  requireNode,
  searchNodes,
  type Wiki,
  type WikiSearch,
  wikiDir,
} from "../../../server/wiki/wiki.js";
import type { Define } from "../commands.js";
import { numberBetween } from "../options.js";
import { JSON_FLAG, type JsonOption, report, table } from "../output.js";

type Options = JsonOption & { worker?: string };

export const define: Define = (wiki) => {
  const subcommand = (usage: string, summary: string, isDefault = false): Command =>
    wiki
      .command(usage, { isDefault })
      .description(summary)
      .option("--worker <name>", "on a validator with several workers, whose wiki to read")
      .option(...JSON_FLAG);

  subcommand("pack", "Print the query pack: totals, open problems and ideas that failed", true)
    .option(
      "--characters <n>",
      "its greatest length",
      numberBetween(PACK_CHARACTERS.least, PACK_CHARACTERS.most),
    )
    .action((options: Options & { characters?: number }) => {
      report(options, { pack: queryPack(wikiHere(options).graph(), options.characters) }, ({ pack }) => pack);
    });

  subcommand("search [words...]", "List nodes, newest first")
    .alias("list")
    .alias("query")
    .addOption(new Option("--type <type>", "only nodes of this type").choices(NODE_TYPES))
    .option("--state <state>", "only nodes in this state, such as open, regressed or ineffective")
    .action((words: string[], options: Options & WikiSearch) => {
      const nodes = searchNodes(wikiHere(options).graph(), { ...options, query: words.join(" ") });
      report(options, { nodes }, () => table(nodes.map(({ id, state, title }) => ({ id, state, title }))));
    });

  subcommand("show <id>", "Print one node's page").action((id: string, options: Options) => {
    const graph = wikiHere(options).graph();
    const node = requireNode(graph, id);
    report(options, { ...node, edges: graph.edgesAt(id) }, () => pageOf(graph, node).trimEnd());
  });

  subcommand("rank", "Rank the ideas that were not tried yet")
    .option("--ucb-c <c>", "the weight of trying something new", numberBetween(0, 5), 1)
    .action((options: Options & { ucbC: number }) => {
      report(options, rankIdeas(wikiHere(options).graph(), options.ucbC), describeRanking);
    });

  subcommand("graph", "List every edge; with --json, every node too").action((options: Options) => {
    const graph = wikiHere(options).graph();
    report(options, { nodes: graph.nodes(), edges: graph.edges() }, ({ edges }) => table(edges));
  });

  subcommand("rebuild", "Write the Markdown pages again from the event log").action((options: Options) => {
    const found = wikiHere(options);
    found.rebuild();
    report(
      options,
      { pages: found.graph().nodes().length },
      ({ pages }) => `Wrote ${plural(pages, "page")}.`,
    );
  });
};

function describeRanking({ ranked, unscored, obsolete }: Ranking): string {
  const rows = ranked.map(({ score, id, title, ...factors }) => ({
    score: score.toFixed(3),
    id,
    ...factors,
    title,
  }));
  const lines = [table(rows, "No idea is waiting to be tried.")];
  if (unscored.length > 0) lines.push(`Not scored: ${unscored.join(", ")}`);
  if (obsolete.length > 0) lines.push(`No open problem left: ${obsolete.join(", ")}`);
  return lines.join("\n");
}

/** The wiki of the project in the current folder, on either side. */
function wikiHere({ worker }: Options): Wiki {
  const stateDir = resolve(".holdout");
  if (!existsSync(stateDir)) {
    throw new Refusal(
      "not_found",
      "There is no Holdout project here.",
      "Run this in a worker's or a validator's folder.",
    );
  }
  const wikis = wikiDir(stateDir, "");
  const workers = existsSync(wikis) ? readdirSync(wikis).map(decodeURIComponent) : [];
  if (worker === undefined ? workers.length <= 1 : workers.includes(worker)) {
    return openWiki(wikiDir(stateDir, worker ?? workers[0]));
  }
  const message = worker === undefined ? "Each worker has a wiki of its own." : `${worker} has no wiki here.`;
  const hint =
    workers.length > 0 ? `Give --worker with one of: ${workers.join(", ")}.` : "Leave --worker out.";
  throw new Refusal("bad_input", message, hint);
}
