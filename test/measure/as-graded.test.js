import t from "tap";
import { markDifference } from "#server/api/dashboard/figures/difference.js";
import { asGraded } from "#server/measure/graders/as-graded.js";

const terms = { interface: "stdio", tolerance: 0.01, match: {} };
const text = JSON.stringify;

/** The marked pieces of the expected answer, then of the actual one. */
function marks(grader, output, expected) {
  const view = asGraded(output, expected, { ...terms, grader });
  const marked = markDifference(view.expected, view.actual);
  return [marked.expected, marked.actual].map((side) =>
    side.flat(2).flatMap((part) => (["ins", "del"].includes(part?.type) ? part.props.children : [])),
  );
}

await t.test("what the grader ignores is not marked", async (t) => {
  t.same(marks("json", text('{ "b":  [1.001, "x"],\n "a": 1 }'), '{"a":1,"b":[1,"y"]}'), [["y"], ["x"]]);
  t.same(marks("tokens", text("1.001\n\n  b c"), text("1 b d")), [["d"], ["c"]]);
  t.same(marks("text", text("a  \r\nb\n\n"), text("a\nc")), [["c"], ["b"]]);
  t.same(marks("exact", text("a\n"), text("a")), [[], ["↵\n"]]);
});

await t.test("long answers are marked only where they differ", async (t) => {
  const words = Array.from({ length: 3000 }, (_, at) => `w${at}`).join(" ");
  const twice = words.replace("w5 ", "longer ").replace("w2990", "x");
  t.same(marks("exact", text(twice), text(words)), [["w5"], ["longer"]]);
  t.same(marks("exact", text("a 😀"), text("a 😁")), [["😁"], ["😀"]]);
});
