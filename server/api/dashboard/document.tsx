/**
 * The frame of every page. A page is one document, with its style and script inline, and is built
 * only from JSX, which keeps text as text. Its policy lets nothing else load or run.
 */
import { createHash } from "node:crypto";
import type { ComponentChildren } from "preact";
import { render } from "preact-render-to-string";
import { STYLE } from "./style.js";

/** Fetches the page again, and swaps it in if it has changed, keeping open what the reader opened. */
const LIVE_SCRIPT = `
let shown = document.querySelector("main").innerHTML;
async function refresh() {
  const text = await (await fetch(location.href)).text();
  const main = new DOMParser().parseFromString(text, "text/html").querySelector("main");
  if (main.innerHTML === shown) return;
  shown = main.innerHTML;
  for (const { id, open } of document.querySelectorAll("details[id]")) {
    main.ownerDocument.getElementById(id)?.toggleAttribute("open", open);
  }
  document.querySelector("main").replaceWith(main);
}
setTimeout(async function again() {
  if (!document.hidden) await refresh().catch(() => {});
  if (document.querySelector("main[data-live]")) setTimeout(again, 1500);
}, 1500);`;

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
        <main data-live={live || undefined}>{body}</main>
        {live && <script dangerouslySetInnerHTML={{ __html: LIVE_SCRIPT }} />}
      </body>
    </html>,
  )}`;
