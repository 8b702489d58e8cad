import { createInterface } from "node:readline";
import { marked } from "marked";

for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  console.log(JSON.stringify({ id, output: marked.parse(input, { gfm: false }) }));
}
