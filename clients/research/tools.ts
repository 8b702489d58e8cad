/** The ten tools of a chat that plans and interprets. None of them approves a plan or runs anything. */
import { z } from "zod";
import { operationsOn } from "../../server/protocol/operation.js";
import { pageText } from "../../server/support/paging.js";
import { FilePage, fileInside, readDocument, readPage } from "./files.js";
import { Artifact } from "./manifest.js";
import { RunDate } from "./plans.js";
import type { Research } from "./research.js";
import { pathOfRun, pickRun, ResearchRunSummary, ResearchStatus, readRun, summaryOf } from "./runs.js";
import { type ResearchState, STATUSES } from "./states.js";
import { requireCurrent } from "./store.js";
import { planTemplate, protocolText } from "./texts.js";
import { Saved } from "./transition.js";
import { requireValid } from "./validate.js";

export interface ResearchCaller {
  research: Research;
  /** Set by the server from the caller's token, never by the caller. */
  identity?: string;
}

const operation = operationsOn<ResearchCaller>();

/** Chat clients often send null for an argument that they leave out. */
const optional = <Type extends z.ZodType>(type: Type, description: string) =>
  type
    .nullish()
    .transform((value) => value ?? undefined)
    .describe(description);

const nonBlank = (maxLength: number) => z.string().max(maxLength).regex(/\S/, "must not be blank.");
const markdown = nonBlank(500_000).describe(
  "The whole document, in Markdown. It cannot be changed afterwards.",
);
const author = nonBlank(200).trim().describe("Who wrote it: a person's or a model's name.");
const runPath = optional(z.string(), "The run's `path`. By default, the run that is ready for this step.");
const noInput = z.object({});

function firstPage(document: string): string {
  const { text, next_cursor } = pageText(document);
  return next_cursor === null ? text : `${text}\n\n[Cut short here. Read the rest with read_run_file.]`;
}

const getResearchStatus = operation({
  name: "get_research_status",
  readOnly: true,
  summary: "Where the research stands, and what the protocol allows next. Start here.",
  input: noInput,
  output: ResearchStatus,
  run: ({ research }) => research.status({ fetch: true }),
});

const getLatestRun = operation({
  name: "get_latest_run",
  readOnly: true,
  summary: "The newest run that has exactly this status.",
  input: z.object({ status: z.enum(STATUSES) }),
  output: ResearchRunSummary,
  async run({ research: { checkout } }, { status }) {
    await requireCurrent(checkout);
    return summaryOf(pickRun(checkout.dir, "This call", [status]));
  },
});

const loadPlanningContext = operation({
  name: "load_planning_context",
  readOnly: true,
  summary:
    "What to read before planning: the protocol, the template, and the last completed run's conclusions.",
  input: noInput,
  output: z.object({
    protocol: z.string(),
    template: z.string(),
    parent_run: ResearchRunSummary.nullable(),
    analysis: z.string().nullable(),
    critique: z.string().nullable(),
  }),
  async run({ research }) {
    await requireCurrent(research.checkout);
    const last = await research.conclusions();
    return {
      protocol: protocolText(research.checkout.dir),
      template: planTemplate(research.checkout.dir),
      parent_run: last?.run ?? null,
      analysis: last && firstPage(last.analysis),
      critique: last && firstPage(last.critique),
    };
  },
});

const createPlannedRun = operation({
  name: "create_planned_run",
  summary:
    "Save the plan of the next run, which a human must then approve. Refused while a run is unfinished.",
  input: z.object({
    name: nonBlank(200).describe("A few words, which also name the run's folder."),
    plan: markdown,
    author,
    run_date: optional(RunDate, "By default today, in UTC."),
  }),
  output: Saved,
  run: ({ research, identity }, input) => research.create({ ...input, identity }),
});

const Evidence = z.object({
  protocol: z.string(),
  run: ResearchRunSummary,
  manifest: z.record(z.string(), z.unknown()),
  plan: z.string(),
  raw_summary: z.string(),
  raw_artifacts: z.array(Artifact).describe("Read them with read_run_file."),
});

async function evidence({ checkout }: Research, action: string, status: ResearchState) {
  await requireCurrent(checkout);
  const run = pickRun(checkout.dir, action, [status]);
  await requireValid(checkout, run);
  const { files, sha256: _pins, ...manifest } = run.manifest;
  const read = (path: string): string => firstPage(readDocument(run.dir, path));
  return {
    protocol: protocolText(checkout.dir),
    run: summaryOf(run),
    manifest,
    plan: read(files.plan),
    raw_summary: read(files.raw_results.summary),
    raw_artifacts: files.raw_results.artifacts,
    analysis: status === "ANALYZED" ? read(files.analysis) : "",
  };
}

const loadAnalysisContext = operation({
  name: "load_analysis_context",
  readOnly: true,
  summary: "The plan, raw summary and list of artifacts of the run that awaits its analysis.",
  input: noInput,
  output: Evidence,
  run: ({ research }) => evidence(research, "An analysis", "RESULTS_READY"),
});

const loadCritiqueContext = operation({
  name: "load_critique_context",
  readOnly: true,
  summary: "The plan, raw summary, list of artifacts and analysis of the run that awaits its critique.",
  input: noInput,
  output: Evidence.extend({ analysis: z.string() }),
  run: ({ research }) => evidence(research, "A critique", "ANALYZED"),
});

const readRunFile = operation({
  name: "read_run_file",
  readOnly: true,
  summary: "Read a text file of a run, a page at a time.",
  input: z.object({
    run_path: z.string().describe("The run's `path`."),
    relative_path: z.string().describe("The file's path in the run, such as raw/stdout.log."),
    start_line: optional(z.int().min(1), "The first line to read, counted from 1."),
    end_line: optional(z.int().min(1), "The last line to read."),
    cursor: optional(z.int().min(0), "The `next_cursor` of the page before."),
  }),
  output: FilePage.extend({ run_path: z.string(), relative_path: z.string() }),
  async run({ research: { checkout } }, { run_path, relative_path, ...wanted }) {
    const run = readRun(checkout.dir, pathOfRun(checkout.dir, run_path));
    return {
      run_path: run.path,
      relative_path,
      ...(await readPage(fileInside(run.dir, relative_path), wanted)),
    };
  },
});

const Interpretation = z.object({ content: markdown, author, run_path: runPath });

const saveAnalysis = operation({
  name: "save_analysis",
  summary: "Save the analysis of a RESULTS_READY run. A run has only one.",
  input: Interpretation,
  output: Saved,
  run: ({ research, identity }, input) => research.saveAnalysis({ ...input, run: input.run_path, identity }),
});

const saveCritique = operation({
  name: "save_critique",
  summary: "Save the critique of an ANALYZED run. The critic must not be the analyst.",
  input: Interpretation,
  output: Saved,
  run: ({ research, identity }, input) => research.saveCritique({ ...input, run: input.run_path, identity }),
});

const completeRun = operation({
  name: "complete_run",
  summary: "Close a CRITIQUED run, so that the next can be planned from it.",
  input: z.object({ run_path: runPath }),
  output: Saved,
  run: ({ research }, { run_path }) => research.complete({ run: run_path }),
});

export const RESEARCH_TOOLS = [
  getResearchStatus,
  getLatestRun,
  loadPlanningContext,
  createPlannedRun,
  loadAnalysisContext,
  readRunFile,
  saveAnalysis,
  loadCritiqueContext,
  saveCritique,
  completeRun,
];
