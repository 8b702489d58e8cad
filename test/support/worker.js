/** A worker's project, and scripted research roles for it. They show what Holdout does, not what a model would. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { initWorker } from "#clients/worker/init.js";
import { openWiki, wikiDir } from "#server/wiki/wiki.js";
import { cli, startCli } from "./cli.js";
import { tempDir } from "./files.js";

/** `tr a-f A-F` passes two of these, `tr a-l A-L` four, and `tr a-z A-Z` all six. */
export const ALPHABET = ["abc", "def", "ghi", "jkl", "mno", "pqr"].map((input) => ({
  input,
  expected: input.toUpperCase(),
}));

export const ONE_IDEATOR = { informed_ideators: 0, failures_only_ideators: 0 };

export const bash = (command) => ({ tool: "Bash", input: { command } });

export const READY = { output: { ready: true, summary: "Built it." } };

/** A shell line that leaves a deliverable which runs `line`. */
export const building = (line) =>
  `printf -- '---\\nrun: sh solve.sh\\n---\\nCapitals.\\n' > USAGE.md && echo '${line}' > solve.sh`;

export const PROBLEM = { id: "problem:letters", statement: "Some letters stay small.", severity: "high" };

const ideator = ({ role, input }) => ({
  output: {
    title: `The idea of ${role}`,
    approach: "Translate the letters.",
    targets: input.problems.map(({ id }) => id),
    rationale: "It is simple.",
    risks: "None.",
  },
});

/** Every role of a round but the implementer. */
export const researchRoles = () => ({
  "problem-selector": { output: { problems: [PROBLEM], surveys: [] } },
  "informed-ideator": ideator,
  "failures-only-ideator": ideator,
  "blank-ideator": ideator,
  "idea-assessor": ({ input }) => ({
    output: {
      ideas: input.ideas.map(({ slot }) => ({ slot, potential: 1 / slot, feasibility: 1 })),
      rescored: [],
      dropped: [],
    },
  }),
  "result-analyst": { output: { problems: [], claims: [] } },
});

export const writeSheet = (dir, sheet) => writeFileSync(join(dir, "holdout.yaml"), stringify(sheet));

export const wikiIn = (dir) => openWiki(wikiDir(join(dir, ".holdout"))).graph();

/** A folder after `worker init`, connected to `server`, whose Claude Code talks to `model`. */
export async function makeWorker(
  t,
  server,
  model,
  { dir = tempDir(t), sheet, token = server.worker.token } = {},
) {
  const { env } = model;
  const setSheet = (fields) =>
    writeSheet(dir, { validator: server.url, claude: model.claude, optimizer_usd: 0, ...sheet, ...fields });
  setSheet();
  await initWorker(dir, { ...env, HOLDOUT_TOKEN: token });
  return {
    dir,
    setSheet,
    wiki: () => wikiIn(dir),
    cli: (...args) => cli(t, args, { cwd: dir, env }),
    run: (...flags) => cli(t, ["worker", "run", "--json", ...flags], { cwd: dir, env }),
    start: (...flags) => startCli(t, ["worker", "run", "--json", ...flags], { cwd: dir, env }),
  };
}
