import { createInterface } from "node:readline";
import markdownIt from "markdown-it";

const markdown = markdownIt("commonmark");

for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  console.log(JSON.stringify({ id, output: markdown.render(input) }));
}
