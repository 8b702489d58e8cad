import { quoted } from "../support/text.js";
import type { Folder, Item } from "./layout.js";
import { brokenRule } from "./rules.js";

/** Ends a loop of links. No real chain comes near it. */
const MAX_STEPS = 512;

/**
 * What the path `names` leads to, or undefined if that is not in the zip (an install may make it).
 * It is followed a name at a time, as the kernel would: with `here -> .`, the link `here/..`
 * reads as harmless and still leaves the folder.
 */
export function follow(root: Folder, names: string[]): Item | undefined {
  const refuse = (why: string): Error =>
    brokenRule(
      `The link ${quoted(names.join("/"))} ${why}.`,
      "Links must be relative and stay inside the folder. Copy the file in, or make the link in `install`.",
    );
  const trail: (Item | undefined)[] = [root];
  const ahead = names.toReversed();

  for (let steps = 0; ahead.length > 0; steps++) {
    if (steps > MAX_STEPS) throw refuse("is part of a loop of links");
    const name = ahead.pop() ?? "";
    if (name === "" || name === ".") continue;
    if (name === "..") {
      trail.pop();
      if (trail.length === 0) throw refuse("escapes the folder: it points outside");
      continue;
    }
    const here = trail.at(-1);
    const next = here?.kind === "folder" ? here.children.get(name) : undefined;
    if (next?.kind !== "link") trail.push(next);
    else if (next.target.startsWith("/")) throw refuse("escapes the folder: it points to an absolute path");
    else ahead.push(...next.target.split("/").reverse());
  }
  return trail.at(-1);
}
