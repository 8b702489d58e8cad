/** The research tools over MCP. Without a way to tell who is calling, only this machine may call. */
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Logger } from "pino";
import { bearerToken, createHttpApp, listen } from "../../server/protocol/http.js";
import { createMcpServer } from "../../server/protocol/mcp.js";
import { addMcpRoute, isLoopback } from "../../server/protocol/mcp-http.js";
import { type Toolbox, toolbox } from "../../server/protocol/operation.js";
import { Refusal } from "../../server/support/refusal.js";
import { discoverIssuer, issuedTokens, withoutEndSlash } from "./oidc.js";
import type { Research } from "./research.js";
import { namedTokens, wrongToken } from "./tokens.js";
import { RESEARCH_TOOLS, type ResearchCaller } from "./tools.js";

const MCP = {
  name: "holdout-research",
  instructions:
    "Research runs kept in git. Call get_research_status first, and follow its next_protocol_action. Decide with the user what results mean; what you save is final.",
};

const METADATA_PATH = "/.well-known/oauth-protected-resource";

const toolsFor = (caller: ResearchCaller): Toolbox => toolbox<ResearchCaller>(RESEARCH_TOOLS, caller);

export async function serveStdio(research: Research, log: Logger): Promise<void> {
  await createMcpServer({ ...MCP, log }, () => toolsFor({ research })).connect(new StdioServerTransport());
}

export interface ResearchServerOptions {
  host: string;
  port: number;
  /** Where clients reach this server, when that is through a proxy or tunnel. */
  publicUrl?: string;
  /** A file of `NAME: TOKEN` lines. */
  tokens?: string;
  issuer?: string;
  audience?: string;
  subject?: string[];
}

function checkOptions({ host, publicUrl, tokens, issuer, audience, subject }: ResearchServerOptions): void {
  const refuseIf = (wrong: unknown, message: string, hint: string): void => {
    if (wrong) throw new Refusal("bad_input", message, hint);
  };
  refuseIf(
    !tokens && !issuer && (publicUrl || !isLoopback(host)),
    "Beyond loopback, the research server needs to know who is calling.",
    "Add --tokens FILE, or --issuer URL with --subject.",
  );
  refuseIf(tokens && issuer, "--tokens and --issuer cannot be combined.", "Choose one.");
  refuseIf(!issuer && (subject || audience), "--subject and --audience need an issuer.", "Add --issuer URL.");
  refuseIf(
    issuer && !subject,
    "--issuer allows nobody by itself.",
    "Add --subject for each person's `sub` claim.",
  );
  refuseIf(
    issuer && !publicUrl && !isLoopback(host),
    "OAuth clients must be told this server's own URL.",
    "Add --public-url with the https URL at which they reach it.",
  );
  refuseIf(
    publicUrl && !/^https?:$/.test(URL.parse(publicUrl)?.protocol ?? ""),
    "--public-url is not a URL.",
    "Start it with https://.",
  );
}

export async function serveHttp(research: Research, options: ResearchServerOptions, log: Logger) {
  checkOptions(options);
  const app = createHttpApp({ log });
  const base = (): string => withoutEndSlash(options.publicUrl ?? app.listeningOrigin).replace(/\/mcp$/, "");
  const resource = (): string => `${base()}/mcp`;

  const issuer = options.issuer ? await discoverIssuer(options.issuer) : undefined;
  const identify = options.tokens
    ? namedTokens(options.tokens)
    : issuer && issuedTokens(issuer, () => options.audience ?? resource(), options.subject ?? []);

  async function authenticate(request: FastifyRequest, reply: FastifyReply): Promise<Toolbox> {
    if (!identify) return toolsFor({ research });
    const token = bearerToken(request);
    try {
      if (!token) throw wrongToken("The request has no token.");
      return toolsFor({ research, identity: await identify(token) });
    } catch (error) {
      if (issuer) reply.header("www-authenticate", `Bearer resource_metadata="${base()}${METADATA_PATH}"`);
      throw error;
    }
  }

  // A page that rebinds its name to this machine still has no token.
  const allowsHost = (hostname: string): boolean => identify !== undefined || isLoopback(hostname);
  await addMcpRoute(app, { ...MCP, allowsHost, authenticate });
  app.get("/healthz", () => ({ status: "ok" }));
  for (const path of issuer ? [METADATA_PATH, `${METADATA_PATH}/*`] : []) {
    app.get(path, () => ({
      resource: resource(),
      authorization_servers: [issuer?.url],
      bearer_methods_supported: ["header"],
    }));
  }

  await listen(app, options.host, options.port);
  return { url: resource(), close: () => app.close() };
}
