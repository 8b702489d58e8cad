import { once } from "node:events";
import type { Define } from "../../commands.js";
import { numberBetween, untilInterrupted } from "../../options.js";
import { progress } from "../../output.js";

export const defineViewCommand: Define = (loop) =>
  loop
    .command("view [name]")
    .description("Serve a page of the loops: diagrams, parameters, checks and recent runs")
    .option("--port <port>", "the loopback port; 0 picks a free one", numberBetween(0, 65535), 8780)
    .option("--out <file>", "write the page as one file instead")
    .action(async (name: string | undefined, { port, out }: { port: number; out?: string }) => {
      const { serveLoopPage, writeLoopPage } = await import("../../loops/page.js");
      if (out) {
        await writeLoopPage(name, out);
        return progress(`Wrote ${out}.`);
      }
      const interrupted = once(untilInterrupted(), "abort");
      const { url, close } = await serveLoopPage(name, port);
      progress(`The loops are at ${url}`);
      await interrupted;
      await close();
    });
