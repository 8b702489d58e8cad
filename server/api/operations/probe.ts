import { z } from "zod";
import { latestFindings, ProbeFindings } from "../../setup/probe/findings.js";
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

export const probeOperations = [readProbe];
