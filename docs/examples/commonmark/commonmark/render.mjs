import { createInterface } from "node:readline";
import { HtmlRenderer, Parser } from "commonmark";

for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  console.log(JSON.stringify({ id, output: new HtmlRenderer().render(new Parser().parse(input)) }));
}
