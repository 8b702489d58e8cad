import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { serve } from "../../../server/serve.js";
import { createLog } from "../../../server/support/log.js";
import { EDITED_ORIGINALS_FIX, editedOriginals } from "../../../server/task/originals.js";
import type { Define } from "../commands.js";
import { numberBetween, untilInterrupted } from "../options.js";
import { progress } from "../output.js";

export const define: Define = (command) =>
  command
    .argument("[dir]", "the project's or the collection's folder", ".")
    .option("--host <host>", "the address to listen on, instead of the sheet's")
    .option(
      "--port <port>",
      "the port to listen on, instead of the sheet's; 0 picks a free one",
      numberBetween(0, 65535),
    )
    .action(async (dir: string, options: { host?: string; port?: number }) => {
      // On a large machine V8 lets garbage grow to three times the live heap before collecting it.
      setFlagsFromString("--heap-growing-percent=100");
      const interrupted = once(untilInterrupted(), "abort");
      const { app, url, close } = await serve({
        dir,
        ...options,
        env: process.env,
        log: createLog(process.env),
      });
      const { name, project, sheet } = app.home;
      const base = sheet.server.public_url ?? url;
      progress(`Holdout is serving ${name} at ${url}\n  workers: ${base}/mcp\n  owner:   ${base}/ui`);
      if (!project) progress(`  tasks:   ${app.catalog.list().length}`);
      const blocked = app.benchmark?.blocked();
      if (blocked) progress(`The service is blocked: ${blocked}\nTry: holdout verify`);
      const edited = project && (await editedOriginals(project));
      if (edited) progress(`Warning: ${edited} ${EDITED_ORIGINALS_FIX}`);
      await interrupted;
      await close();
      process.exit(); // without waiting for a search or a verification whose caller has gone
    });
