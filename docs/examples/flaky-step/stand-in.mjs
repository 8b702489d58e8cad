// Stands in for a model, so that the example needs no account. It obeys one phrase of its instructions.
import { json } from "node:stream/consumers";

const SHOPS = { north: { count: 40, dropped: 0 }, south: { count: 2, dropped: 2 } };

const { instructions, input } = await json(process.stdin);
const calls = Number(/at most (\d+) call/.exec(instructions)?.[1] ?? 1);
const { count, dropped } = SHOPS[input.shop];

if (calls > dropped) {
  console.log(JSON.stringify({ count }));
} else {
  console.error(`The line to the ${input.shop} shop dropped.`);
  process.exitCode = 1;
}
