export const RULE = "Mind the rule that the optimizer added.";

/** Whether a request was made under the edited role. */
export const isEdited = ({ body }) => JSON.stringify(body.system).includes(RULE);

/** A scripted optimizer's answer: `text` goes at the end of the first line of one problem's instructions. */
export const proposing =
  (kind, text = RULE) =>
  ({ input }) => {
    const { role, instructions } = input.problems.find((problem) => problem.kind === kind);
    const find = instructions.split("\n")[2];
    return {
      output: {
        judgements: [],
        edit: { role, kind, reason: "It recurs.", find, replace: `${find} ${text}` },
      },
    };
  };
