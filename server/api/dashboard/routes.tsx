/** The owner's read-only pages at `/ui`. */
import cookie from "@fastify/cookie";
import formBody from "@fastify/formbody";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { VNode } from "preact";
import { z } from "zod";
import { bearerToken } from "../../protocol/http.js";
import { toRefusal } from "../../protocol/operation.js";
import { sha256, shortDigest } from "../../support/digest.js";
import { withLease } from "../../support/leases.js";
import { parseInput } from "../../support/parse.js";
import type { Refusal } from "../../support/refusal.js";
import { OWNER } from "../../workers/workers.js";
import type { App, ValidatorParts } from "../context.js";
import { acquireTask } from "../task-calls.js";
import { PAGE_HEADERS, type Page, renderPage } from "./document.js";
import { comparePage } from "./pages/compare.js";
import { disputesPage } from "./pages/disputes.js";
import { filesPage } from "./pages/files.js";
import { layerPage, layersPage } from "./pages/layers.js";
import { loopsPage } from "./pages/loops.js";
import { overviewPage } from "./pages/overview.js";
import { probePage } from "./pages/probe.js";
import { runPage, stepPage } from "./pages/run.js";
import { submissionPage } from "./pages/submission.js";
import { submissionsPage } from "./pages/submissions.js";
import { tasksPage } from "./pages/tasks.js";
import { testPage } from "./pages/test.js";
import { testsPage } from "./pages/tests.js";
import { pathTo } from "./parts.js";
import { createSessions, SESSION_MS } from "./sessions.js";

const PageRequest = z
  .object({
    task: z.string(),
    id: z.string(),
    step: z.string(),
    worker: z.string(),
    submission: z.string(),
    rejudged: z.string(),
    with: z.string(),
    path: z.string(),
    test: z.string(),
    q: z.string(),
    layer: z.string(),
    topic: z.string(),
    outcome: z.string(),
    state: z.string(),
    status: z.string(),
    search: z.string(),
    sort: z.string(),
    order: z.enum(["ascending", "descending"]),
    cursor: z.coerce.number().int().min(0),
  })
  .partial();

const PAGES: Record<string, (app: App, request: z.infer<typeof PageRequest>) => Page | Promise<Page>> = {
  "/ui": overviewPage,
  "/ui/": overviewPage,
  "/ui/submissions": submissionsPage,
  "/ui/submissions/:id": submissionPage,
  "/ui/submissions/:id/files": filesPage,
  "/ui/submissions/:id/compare": comparePage,
  "/ui/tests": testsPage,
  "/ui/tests/:id": testPage,
  "/ui/disputes": disputesPage,
  "/ui/probe": probePage,
  "/ui/layers": layersPage,
  "/ui/layers/:id": layerPage,
  "/ui/runs/:id": runPage,
  "/ui/runs/:id/:step": stepPage,
  "/ui/loops": ({ engine, clock, project: { sheet } }) =>
    loopsPage({
      library: engine.library(),
      journal: engine.journal,
      now: clock(),
      params: { [sheet.review.loop]: sheet.review.params },
      linksRuns: true,
      drawsLater: true,
    }),
};

export const dashboardRoutes =
  (app: ValidatorParts, basePath: string) =>
  async (http: FastifyInstance): Promise<void> => {
    await http.register(cookie);
    await http.register(formBody);
    const sessions = createSessions(app);
    const home = `${basePath}/ui`;
    const { collection } = app.home;
    const cookiePath = collection ? `${basePath}/` : home;
    const frame = { project: app.home.name, base: `${basePath}/` };
    // Browsers send a cookie to every port of a host, so each project has a name of its own.
    const cookieName = `holdout-${shortDigest(sha256(app.home.dir))}`;
    const sessionOf = (request: FastifyRequest): string | undefined => request.cookies[cookieName];
    /** Requests that came with the owner's token, in place of a session. */
    const admitted = new WeakSet<FastifyRequest>();
    const isOwners = (request: FastifyRequest): boolean =>
      admitted.has(request) || sessions.isOpen(sessionOf(request));

    http.addHook("onRequest", async (_request, reply) => void reply.headers(PAGE_HEADERS));
    http.setErrorHandler((error, request, reply) => {
      const refusal = toRefusal(error, request.log);
      const [page, shown] = isOwners(request)
        ? [problemPage(refusal), { ...frame, navigation: navigation(basePath, collection ? undefined : "") }]
        : [
            signInPage(
              pageAskedFor(request),
              request.method === "POST" || bearerToken(request) ? refusal : undefined,
            ),
            { ...frame, project: "Holdout" },
          ];
      return reply.code(refusal.httpStatus).headers(PAGE_HEADERS).send(renderPage(page, shown));
    });

    async function admit(request: FastifyRequest): Promise<z.infer<typeof PageRequest>> {
      if (!isOwners(request)) {
        await app.access.admit("owner", bearerToken(request), request.ip);
        admitted.add(request);
      }
      return parseInput(PageRequest, { ...(request.query as object), ...(request.params as object) });
    }

    // A task of a collection has the same pages as a single project, under a base of its own.
    for (const [url, pageOf] of Object.entries(PAGES)) {
      http.get(collection ? `/tasks/:task${url}` : url, async (request) => {
        const asked = await admit(request);
        return withLease(acquireTask({ ...app, caller: OWNER }, asked.task, "open"), async (task) => {
          task.reservations.expireDue();
          const page = await pageOf({ ...app, ...task }, asked);
          const base = `${basePath}/tasks/${encodeURIComponent(task.taskName)}/`;
          return renderPage(page, {
            ...(collection ? { project: task.taskName, base } : frame),
            navigation: navigation(
              basePath,
              url.split("/")[2]?.replace("runs", "loops") ?? "",
              Boolean(collection),
            ),
          });
        });
      });
    }
    for (const url of collection ? ["/ui", "/ui/"] : []) {
      http.get(url, async (request) =>
        renderPage(await tasksPage(app, await admit(request)), {
          ...frame,
          navigation: navigation(basePath),
        }),
      );
    }

    http.get("/", (_request, reply) => reply.redirect(home));

    http.post("/ui/sign-in", async (request, reply) => {
      const { token } = parseInput(z.object({ token: z.string().trim() }), request.body);
      await app.access.admit("owner", token, request.ip);
      const options = {
        path: cookiePath,
        httpOnly: true,
        sameSite: "strict",
        secure: "auto",
        maxAge: SESSION_MS / 1000,
      } as const;
      return reply
        .setCookie(cookieName, sessions.start(), options)
        .redirect(basePath + pageAskedFor(request), 303);
    });

    http.post("/ui/sign-out", async (request, reply) => {
      sessions.end(sessionOf(request));
      return reply.clearCookie(cookieName, { path: cookiePath }).redirect(home, 303);
    });
  };

const SECTIONS = {
  Overview: "",
  Submissions: "submissions",
  Tests: "tests",
  Layers: "layers",
  Disputes: "disputes",
  Probe: "probe",
  Loops: "loops",
};

/** `current` is a section of a task's pages. Outside a task there is none. */
const navigation = (basePath: string, current?: string, inCollection = current === undefined): VNode => (
  <>
    <div class="tabs">
      {inCollection && (
        <a href={`${basePath}/ui`} aria-current={current === undefined ? "page" : undefined}>
          {current === undefined ? "Tasks" : "← Tasks"}
        </a>
      )}
      {current !== undefined &&
        Object.entries(SECTIONS).map(([name, part]) => (
          <a href={part ? pathTo(part) : pathTo()} aria-current={part === current ? "page" : undefined}>
            {name}
          </a>
        ))}
    </div>
    <form method="post" action={`${basePath}/ui/sign-out`}>
      <button type="submit">Sign out</button>
    </form>
  </>
);

const problemPage = ({ message, hint }: Refusal): Page => ({
  title: "Problem",
  body: <p class="notice bad">{`${message}\n${hint}`}</p>,
});

/** Only a page of the dashboard, so that signing in can lead nowhere else. */
const PagePath = z
  .string()
  .regex(/^(\/tasks\/[\w%.-]+)?\/ui([/?][!-~]*)?$/)
  .catch("/ui");

const pageAskedFor = ({ method, url, body }: FastifyRequest): string =>
  PagePath.parse(method === "POST" ? (body as { next?: unknown } | undefined)?.next : url);

const signInPage = (next: string, refusal?: Refusal): Page => ({
  title: "Sign in",
  body: (
    <section class="narrow">
      <h1>Sign in</h1>
      {refusal && <p class="notice bad">{refusal.message}</p>}
      <form class="stack" method="post" action={pathTo("sign-in")}>
        <input type="hidden" name="next" value={next} />
        <label for="token">
          The owner's token, from <code>.holdout/owner.token</code>
        </label>
        <input id="token" name="token" type="password" autocomplete="current-password" required autofocus />
        <button type="submit">Sign in</button>
      </form>
    </section>
  ),
});
