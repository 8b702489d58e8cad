import type { FastifyReply } from "fastify";
import { PAGE_HEADERS, renderPage } from "../document.js";
import { pathTo } from "../parts.js";

/** Anyone can ask for it, so it does not name the project. */
export function notFoundPage(basePath: string): (reply: FastifyReply) => FastifyReply {
  const body = (
    <section class="narrow">
      <h1>There is no such page</h1>
      <p>
        Go to the <a href={pathTo()}>dashboard</a>, or to the <a href="docs">API's description</a>.
      </p>
    </section>
  );
  const page = renderPage({ title: "No such page", body }, { project: "Holdout", base: `${basePath}/` });
  return (reply) => reply.headers(PAGE_HEADERS).send(page);
}
