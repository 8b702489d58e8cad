/** Scripted replies for the roles of `submission-review`. They stand for no model's judgement. */
import { startModel } from "./model.js";
import { makeProject, startServer } from "./server.js";

export const NO_FINDINGS = { findings: [], method: "Nothing more was tried.", tests: [] };

export const FINDING = {
  problem: "Letters late in the alphabet stay small.",
  requirement: "Write the input in capitals.",
  frequency: "many",
  severity: "high",
};

/** Finds one problem in its first round, with these tests, and nothing in the next. */
export const extending = (tests) => (request) => ({
  output:
    request.input.earlier_rounds.length > 0
      ? NO_FINDINGS
      : { findings: [FINDING], method: "Letters were varied.", tests },
});

/** Confirms every input, with the answer that `solve` gives. */
export const confirming = (solve) => (request) => ({
  output: {
    answers: request.input.inputs.map(({ id, input }) => ({
      id,
      reasoning: "The task says so.",
      determined: true,
      answer: solve(input),
    })),
  },
});

export const writing = (feedback, verdict = "valid") => ({
  output: { reasons: "As inspected.", verdict, feedback },
});

/** Roles that find nothing wrong and add no test, for any task. Spread them into `startModel`. */
export const carefulRoles = {
  inspector: { output: { summary: "It computes its answers.", suspicions: [] } },
  "adapter-writer": { output: { adapter: null, notes: "No way to run it was found." } },
  "test-extender": { output: NO_FINDINGS },
  "test-confirmer": confirming((input) => input.toUpperCase()),
  "verdict-writer": writing("No problem was found."),
  "leak-reviewer": { output: { reasons: "It is general.", leaks: false, lines: [] } },
  "validator-memory": { output: { summary: "Nothing to record." } },
};

/** A project under `submission-review`, and the scripted model that its Claude Code talks to. */
export async function makeReviewedProject(t, { sheet = {}, ...options } = {}) {
  const model = await startModel(t, { ...carefulRoles });
  const review = { loop: "submission-review", claude: model.claude, optimizer_usd: 0, ...sheet.review };
  return { model, project: await makeProject(t, { ...options, sheet: { ...sheet, review } }) };
}

/** Serves such a project. `cast` sets the roles for the next review, and forgets earlier requests. */
export async function startReviewedServer(t, options) {
  const { model, project } = await makeReviewedProject(t, options);
  const server = await startServer(t, { project, env: model.env });

  function cast(roles) {
    Object.assign(model.roles, carefulRoles, roles);
    model.requests.length = 0;
  }
  /** Submits, and also waits for the steps that follow the result. */
  async function review(files, worker = server.worker) {
    const result = await worker.submit(files);
    await server.app.engine.driving(`review-${result.submission_id}`);
    return result;
  }
  const requestsOf = (role) => model.requests.filter((request) => request.role === role);
  return { ...server, model, cast, review, requestsOf };
}
