import { type Change, diffWordsWithSpace } from "diff";
import type { VNode } from "preact";

/** Past this many edits, two texts are simply shown as all different. That bounds the time. */
const MAX_EDITS = 100;

/** Spaces and line ends are drawn where they are the difference. */
const visible = (text: string): string =>
  text.trim()
    ? text
    : text.replaceAll(" ", "·").replaceAll("\t", "→").replaceAll("\r", "␍").replaceAll("\n", "↵\n");

/** A test's input beside its expected and actual answers, with what differs marked in each. */
export function Difference({
  input,
  expected = "",
  actual,
}: {
  input: string;
  expected?: string;
  actual?: string;
}): VNode {
  const changes: Partial<Change>[] = diffWordsWithSpace(expected, actual ?? expected, {
    maxEditLength: MAX_EDITS,
  }) ?? [
    { removed: true, value: expected },
    { added: true, value: actual },
  ];
  const side = (
    Mark: "ins" | "del",
    own: "added" | "removed",
    other: "added" | "removed",
  ): (VNode | string)[] =>
    changes
      .filter((change) => !change[other])
      .map(({ value = "", [own]: marked }) => (marked ? <Mark>{visible(value)}</Mark> : value));

  const panes = {
    Input: input,
    Expected: side("ins", "removed", "added"),
    Actual: actual === undefined ? <i class="soft">No answer is stored.</i> : side("del", "added", "removed"),
  };
  return (
    <div class="thirds">
      {Object.entries(panes).map(([name, content]) => (
        <div>
          <small class="soft">{name}</small>
          <pre>
            <code>{content}</code>
          </pre>
        </div>
      ))}
    </div>
  );
}
