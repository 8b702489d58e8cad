import { z } from "zod";
import { latestFindings, Mutation, ProbeFindings } from "../../setup/probe/findings.js";
import { Strengthening, strengthen } from "../../setup/probe/strengthen.js";
import { operation } from "../context.js";

const readProbe = operation({
  name: "read_probe",
  summary: "Read what the latest `holdout probe` found.",
  access: "owner",
  command: "probe",
  http: [{ method: "GET", url: "/v1/admin/probe" }],
  needs: ["project"],
  input: z.strictObject({}),
  output: z.object({ findings: ProbeFindings.nullable().describe("Null until the task has been probed.") }),
  run: ({ project }) => ({ findings: latestFindings(project) }),
});

const strengthenBenchmark = operation({
  name: "strengthen_benchmark",
  summary: "Have the test-extender add confirmed tests that catch one of a probe's surviving mutants.",
  description: "It needs Claude Code, and answers when the run has ended. Asking again gives the same run.",
  access: "owner",
  http: [{ method: "POST", url: "/v1/admin/probe/strengthen" }],
  needs: ["project", "engine"],
  input: z.strictObject({ mutant: Mutation.describe("A survivor, as the probe listed it.") }),
  output: Strengthening,
  run: (context, { mutant }) => strengthen(context, mutant),
});

export const probeOperations = [readProbe, strengthenBenchmark];
