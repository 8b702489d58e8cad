import { once } from "node:events";
import { Refusal } from "../../../../server/support/refusal.js";
import { openResearch } from "../../../research/research.js";
import type { ResearchServerOptions } from "../../../research/server.js";
import type { Define } from "../../commands.js";
import { numberBetween, repeated, untilInterrupted } from "../../options.js";
import { progress } from "../../output.js";

export const defineServe: Define = (command) => {
  command
    .command("serve")
    .description("Serve the research tools over MCP: on stdio, or with --port over HTTP")
    .argument("[dir]", "a git checkout", ".")
    .option(
      "--port <port>",
      "serve /mcp and /healthz on this port; 0 picks a free one",
      numberBetween(0, 65_535),
    )
    .option(
      "--host <host>",
      "the address to listen on (default: 127.0.0.1). Others need --tokens or --issuer",
    )
    .option("--public-url <url>", "where clients reach the server, behind a proxy or tunnel")
    .option("--tokens <file>", "accept the bearer tokens in this file of `NAME: TOKEN` lines")
    .option("--issuer <url>", "accept JWT access tokens from this OIDC issuer")
    .option("--subject <sub>", "a subject of the issuer who is allowed in; repeatable", repeated)
    .option("--audience <aud>", "the audience that tokens must name (default: the URL of /mcp)")
    .action(async (dir: string, options: Partial<ResearchServerOptions>) => {
      const { port, host = "127.0.0.1" } = options;
      if (port === undefined && Object.keys(options).length > 0) {
        throw new Refusal(
          "bad_input",
          "Those flags are for HTTP, and without --port it speaks on stdio.",
          "Add --port.",
        );
      }
      const research = await openResearch(dir);
      const { serveHttp, serveStdio } = await import("../../../research/server.js");
      const { createLog } = await import("../../../../server/support/log.js");
      const log = createLog(process.env);
      if (port === undefined) return serveStdio(research, log);

      const interrupted = once(untilInterrupted(), "abort");
      const server = await serveHttp(research, { ...options, host, port }, log);
      progress(`Serving the research runs of ${research.checkout.dir} at ${server.url}`);
      await interrupted;
      await server.close();
    });
};
