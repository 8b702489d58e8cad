import { z } from "zod";
import { Dispute } from "../../benchmark/disputes.js";
import { nextCursor, pageFields } from "../../support/paging.js";
import { operation } from "../context.js";

const id = z.string().describe("The dispute.");
const decision = z.strictObject({
  id,
  reason: z.string().trim().min(1).max(10_000).optional().describe("Why, for the record."),
});

const listDisputes = operation({
  name: "list_disputes",
  summary: "List the tests that may be wrong, oldest first, each with the answers that disagree.",
  access: "owner",
  command: "disputes list",
  columns: ["id", "status", "test", "raised_by", "input", "answers"],
  http: [{ method: "GET", url: "/v1/admin/disputes" }],
  needs: ["benchmark"],
  input: z.strictObject({ status: Dispute.shape.status.optional().describe("Only these."), ...pageFields }),
  output: z.object({ disputes: z.array(Dispute), next_cursor: nextCursor }),
  run({ benchmark }, request) {
    const { items, next_cursor } = benchmark.disputes.list(request);
    return { disputes: items, next_cursor };
  },
});

const showDispute = operation({
  name: "get_dispute",
  summary: "Read one dispute whole.",
  access: "owner",
  command: "disputes show <id>",
  http: [{ method: "GET", url: "/v1/admin/disputes/:id" }],
  needs: ["benchmark"],
  input: z.strictObject({ id }),
  output: Dispute,
  run: ({ benchmark }, input) => benchmark.disputes.get(input.id),
});

const upholdDispute = operation({
  name: "uphold_dispute",
  summary: "Agree that a disputed test is wrong. It is retired, and a proposed one is never added.",
  access: "owner",
  command: "disputes uphold <id>",
  http: [{ method: "POST", url: "/v1/admin/disputes/:id/uphold" }],
  needs: ["benchmark"],
  input: decision,
  output: Dispute,
  run: ({ benchmark }, input) => benchmark.decideDispute({ ...input, status: "upheld" }),
});

const dismissDispute = operation({
  name: "dismiss_dispute",
  summary: "Say that a disputed test is right. It counts, and cannot be disputed again.",
  access: "owner",
  command: "disputes dismiss <id>",
  http: [{ method: "POST", url: "/v1/admin/disputes/:id/dismiss" }],
  needs: ["benchmark"],
  input: decision,
  output: Dispute,
  run: ({ benchmark }, input) => benchmark.decideDispute({ ...input, status: "dismissed" }),
});

export const disputeOperations = [listDisputes, showDispute, upholdDispute, dismissDispute];
