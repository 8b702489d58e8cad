/**
 * The bounds of a proposal. It replaces one passage of one role's instructions, so the front matter,
 * with the role's tools, model, limits and output schema, is never in reach.
 */
import { z } from "zod";
import { UNSEEN } from "../authoring/defects.js";
import type { FileChange } from "../authoring/install.js";
import { type Library, pathOf, sectionsOf } from "../loops/index.js";
import { splitFrontMatter } from "../support/yaml.js";

const MAX_CHARACTERS = 1500;

export const Edit = z.object({
  role: z.string(),
  kind: z.string(),
  find: z.string(),
  replace: z.string(),
  reason: z.string(),
});
export type Edit = z.infer<typeof Edit>;

export type RoleChange = FileChange & { before: string };

/** The change that an edit makes, or why it may not be made. */
export function changeOf(library: Library, { role, find, replace }: Edit): RoleChange | string {
  const before = library.text("role", role);
  const { body } = splitFrontMatter(before);
  const parts = body.split(find);
  if (Math.max(find.length, replace.length) > MAX_CHARACTERS)
    return `An edit may take out, and put in, ${MAX_CHARACTERS} characters at most.`;
  if (parts.length !== 2) return "The text to find must occur exactly once, below the front matter.";
  if (find === replace) return "The edit changes nothing.";
  if (UNSEEN.test(replace)) return "The new text holds characters that cannot be seen.";

  const edited = parts.join(replace);
  if (frameOf(edited) !== frameOf(body))
    return "The headings, and the Evaluation that a role is judged by, are the owner's to change.";
  return { path: pathOf("role", role), before, after: before.slice(0, -body.length) + edited };
}

const frameOf = (body: string): string =>
  JSON.stringify([body.match(/^## .*/gm), sectionsOf(body).get("Evaluation")]);
