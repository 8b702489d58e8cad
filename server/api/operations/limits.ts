import { statSync } from "node:fs";
import { z } from "zod";
import { writeDurably } from "../../../benchmark-store/durable-file.js";
import { transactional } from "../../support/database.js";
import { parseInput } from "../../support/parse.js";
import { readText } from "../../support/text.js";
import { completeLimits, LIMITS } from "../../task/sheet.js";
import { editSheet } from "../../task/sheet-file.js";
import { operation } from "../context.js";

export const amendLimit = operation({
  name: "amend_limit",
  summary: "Change a frozen limit that proved wrong, on the record. Earlier results stand.",
  access: "owner",
  command: "limits amend <name> <value>",
  http: [{ method: "POST", url: "/v1/admin/limits/:name" }],
  needs: ["project", "audit"],
  input: z.strictObject({
    name: z.strictObject(LIMITS).keyof().describe("The limit, such as test_seconds."),
    value: z.number().describe("Its new value."),
    reason: z.string().trim().min(1).describe("Why, for the record."),
  }),
  output: z.object({
    name: z.string(),
    was: z.number(),
    value: z.number(),
    sheet_updated: z
      .boolean()
      .describe("Whether holdout.yaml could be written. The amendment holds either way."),
  }),
  async run({ project, audit, caller }, { name, value, reason }) {
    const { db, sheet, sheetFile } = project;
    const was = sheet.limits[name];
    const limits = completeLimits(parseInput(z.strictObject(LIMITS), { ...sheet.limits, [name]: value }));
    transactional(db, () => {
      db.prepare("INSERT INTO limit_amendments (name, value) VALUES (?, ?)").run(name, value);
      audit.append({
        type: "limit.amended",
        actor: caller.name,
        subject: name,
        details: { was, value, reason },
      });
    })();
    Object.assign(sheet.limits, limits);
    return { name, was, value, sheet_updated: await writeToSheet(sheetFile, { [`limits.${name}`]: value }) };
  },
});

/** A service may have no right to write its own sheet. */
async function writeToSheet(file: string, fields: Record<string, unknown>): Promise<boolean> {
  try {
    await writeDurably(file, editSheet(readText(file), fields), statSync(file).mode);
    return true;
  } catch {
    return false;
  }
}
