/**
 * The frame of every page. A page is one document, with its style and script inline, and is built
 * only from JSX, which keeps text as text. Its policy lets nothing else load or run.
 */
import { createHash } from "node:crypto";
import type { ComponentChildren } from "preact";
import { render } from "preact-render-to-string";
import { LIVE_SCRIPT } from "./live.js";
import { STYLE } from "./style.js";

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const POLICY = `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(LIVE_SCRIPT)}; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'self'`;

export const PAGE_HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `${POLICY}; frame-ancestors 'none'`,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

export interface Page {
  title: string;
  /** Whether it may change while it is being read. */
  live?: boolean;
  body: ComponentChildren;
}

export interface Frame {
  project: string;
  /** What links are relative to. */
  base?: string;
  navigation?: ComponentChildren;
}

export const renderPage = ({ title, live, body }: Page, { project, base, navigation }: Frame): string =>
  `<!doctype html>${render(
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="content-security-policy" content={POLICY} />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        {base && <base href={base} />}
        <link rel="icon" href="data:," />
        <title>{`${title} · ${project}`}</title>
        <style dangerouslySetInnerHTML={{ __html: STYLE }} />
      </head>
      <body>
        <header>
          <nav>
            <strong>{project}</strong>
            {navigation}
          </nav>
        </header>
        {live && (
          <p class="while-stale banner bad" role="alert">
            The server does not answer, so this page may be out of date. It will keep trying.
          </p>
        )}
        <main data-live={live || undefined}>{body}</main>
        {live && <script dangerouslySetInnerHTML={{ __html: LIVE_SCRIPT }} />}
      </body>
    </html>,
  )}`;
