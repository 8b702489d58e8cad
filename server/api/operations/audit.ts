import { z } from "zod";
import { type Audit, AuditEvent, type AuditFilter } from "../../audit/audit.js";
import { nextCursor, type PageRequest, pageFields } from "../../support/paging.js";
import { operation } from "../context.js";

export const listAudit = operation({
  name: "list_audit",
  summary: "Read the audit log, newest first. With no task, a collection's own: its workers and tasks.",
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
  run: ({ audit }, request) => eventsIn(audit, request),
  inCollection: ({ home }, { task, ...request }) =>
    task === undefined ? eventsIn(home.audit, request) : undefined,
});

function eventsIn(audit: Audit, request: PageRequest & AuditFilter) {
  const { items, next_cursor } = audit.list(request);
  return { events: items, next_cursor };
}
