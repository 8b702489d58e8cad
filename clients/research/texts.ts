/** The protocol and the plan's template. A repository's own copy of either takes the place of ours. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readDocument } from "./files.js";
import { HISTORY_DIR } from "./runs.js";

const PROTOCOL = `# Research protocol

Each experiment is a run in \`${HISTORY_DIR}/\`. One is open at a time, and each step is one commit.

1. **Plan** (\`01_PLAN.md\`). Before anything runs, say what you expect, how it is measured, and what each
   outcome would mean. A saved plan is final: to change it, abandon the run and plan another.
2. **Approve.** A human reads the plan and runs \`holdout research approve\`. An agent never does.
3. **Record** (\`02_RESULTS_RAW.md\`, \`raw/\`). \`holdout research record -- COMMAND\` keeps what was observed,
   with no opinion about it. A failure is a result too.
4. **Analyse** (\`03_ANALYSIS.md\`). Hold the results against the plan's outcomes, and name the raw file
   behind each claim.
5. **Critique** (\`04_CRITIQUE.md\`). Someone other than the analyst looks for other explanations,
   missing controls and claims that the raw files do not bear out.
6. **Complete.** The next plan starts from this analysis and critique.

Nothing saved is edited afterwards. When you change your mind, say so in a later run.
`;

const PLAN_TEMPLATE = `# Plan

## Question

## Hypotheses

## Conditions and controls

## Metrics

## Outcomes, and what each would mean

## Artifacts to keep

## Stop rule
`;

const PROTOCOL_FILE = "RESEARCH_PROTOCOL.md";
const TEMPLATE_FILE = "templates/01_PLAN.md";

/** Pins are hashes of bytes, so git must not convert line ends on the way in or out. */
export const GIT_ATTRIBUTES = { file: ".gitattributes", text: "* -text\n" };

export const STARTING_FILES = {
  [PROTOCOL_FILE]: PROTOCOL,
  [`${HISTORY_DIR}/${GIT_ATTRIBUTES.file}`]: GIT_ATTRIBUTES.text,
};

const ownOr = (root: string, path: string, ours: string): string =>
  existsSync(join(root, path)) ? readDocument(root, path) : ours;

export const protocolText = (root: string): string => ownOr(root, PROTOCOL_FILE, PROTOCOL);

export const planTemplate = (root: string): string => ownOr(root, TEMPLATE_FILE, PLAN_TEMPLATE);
