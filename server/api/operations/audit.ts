import { z } from "zod";
import { AuditEvent } from "../../audit/audit.js";
import { nextCursor, pageFields } from "../../support/paging.js";
import { operation } from "../context.js";

export const listAudit = operation({
  name: "list_audit",
  summary: "Read the audit log, newest first.",
  access: "owner",
  command: "audit",
  http: [{ method: "GET", url: "/v1/admin/audit" }],
  needs: ["audit"],
  input: z.strictObject({
    type: z.string().optional().describe("Only this type, such as submission.published."),
    subject: z.string().optional().describe("Only events about this submission, worker or layer."),
    ...pageFields,
  }),
  output: z.object({ events: z.array(AuditEvent), next_cursor: nextCursor }),
  run({ audit }, request) {
    const { items, next_cursor } = audit.list(request);
    return { events: items, next_cursor };
  },
});
