// Stands in for the optimizer's model. It has two ideas, and proposes the first that has not been tried.
import { json } from "node:stream/consumers";

const IDEAS = [
  { replace: "Be polite, and make at most 1 call.", reason: "The shop may have hung up on purpose." },
  {
    replace: "Lines drop calls, so make at most 3 calls.",
    reason: "The role gives up after one dropped call.",
  },
];

const { input } = await json(process.stdin);
const [{ role, kind }] = input.problems;
const idea = IDEAS.find(({ replace }) => !input.earlier.some((edit) => edit.replace === replace));

console.log(JSON.stringify({ edit: idea ? { role, kind, find: "Make at most 1 call.", ...idea } : null }));
