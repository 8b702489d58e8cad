/** The small pieces that pages share. */
import type { ComponentChildren, VNode } from "preact";
import type { Counts } from "../../submissions/schemas.js";
import { truncate } from "../../support/text.js";

export type Cells = Record<string, ComponentChildren>;
type Children = { children?: ComponentChildren };

export const PAGE_ROWS = 25;

const TONES = {
  good: ["tested", "passed", "done", "open", "ok", "active", "kept", "solved", "effective", "COMPLETED"],
  bad: ["rejected_cheating", "failed", "blocked", "leak", "defects", "regressed", "ineffective", "ABANDONED"],
  warn: ["unusable", "invalid", "waiting", "paused", "set aside", "model-labelled"],
  busy: ["queued", "reviewing", "running", "RUNNING"],
};

export const toneOf = (state = ""): string =>
  Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "soft";

export const Badge = ({ state, tone = toneOf(state) }: { state: string; tone?: string }): VNode => (
  <span class={`badge ${tone}`}>{state.replaceAll("_", " ")}</span>
);

export const Card = ({
  id,
  title,
  aside,
  children,
}: { id?: string; title: string; aside?: ComponentChildren } & Children): VNode => (
  <section id={id}>
    <div class="row">
      <h2>{title}</h2>
      {aside}
    </div>
    {children}
  </section>
);

export const Heading = ({ title, children }: { title: string } & Children): VNode => (
  <div class="row">
    <h1>{title}</h1>
    {children}
  </div>
);

/** The rows' keys are the columns' headings. */
export function Table({
  rows,
  empty = "None yet.",
  header = (heading) => <th>{heading}</th>,
}: {
  rows: Cells[];
  empty?: string;
  header?: (heading: string) => VNode;
}): VNode {
  if (rows.length === 0) return <p class="soft">{empty}</p>;
  const headings = [...new Set(rows.flatMap(Object.keys))];
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>{headings.map(header)}</tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {headings.map((heading) => (
                <td>{row[heading]}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Named figures side by side. Those that are null or undefined are left out. */
export const Facts = ({ of }: { of: Cells }): VNode => (
  <dl>
    {Object.entries(of)
      .filter(([, value]) => value != null)
      .map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

/** A table cell that may wrap. */
export const Prose = ({ text = "", most = 300 }: { text?: string; most?: number }): VNode => (
  <span class="prose">{truncate(text, most)}</span>
);

/** Its `id` keeps it open when a live page is refreshed. */
export const Fold = ({
  id,
  title,
  open,
  children,
}: { id: string; title: ComponentChildren; open?: boolean } & Children): VNode => (
  <details id={id} open={open}>
    <summary>{title}</summary>
    <div class="stack">{children}</div>
  </details>
);

/** The stretch from `from` to `to` of a whole, both as shares. However short, it can be seen. */
export const Bar = ({
  from = 0,
  to,
  tone,
  wide,
}: {
  from?: number;
  to: number;
  tone: string;
  wide?: boolean;
}): VNode => (
  <svg
    class={`bar ${tone}${wide ? " wide" : ""}`}
    viewBox="0 0 100 1"
    preserveAspectRatio="none"
    aria-hidden="true"
  >
    <rect
      x={Math.min(100 * from, 99).toFixed(1)}
      width={to > 0 ? Math.max(1, 100 * (to - from)).toFixed(1) : 0}
      height="1"
    />
  </svg>
);

export const whole = (count: number): string => count.toLocaleString("en-US");

export const figure = (value?: number | null, digits = 6): string | undefined =>
  value?.toLocaleString("en-US", { maximumSignificantDigits: digits });

export const shareOf = (counts?: Counts | null): number | undefined =>
  counts?.total ? counts.passed / counts.total : undefined;

/** Rounded down, so that one failure among many never reads as 100%. */
export const percent = ({ passed, total }: Pick<Counts, "passed" | "total">): string =>
  `${(Math.floor((1000 * passed) / total) / 10).toFixed(1)}%`;

export const Passed = ({ counts }: { counts?: Counts | null }): VNode | null =>
  counts ? (
    <>
      <Bar to={shareOf(counts) ?? 0} tone="good" />
      {whole(counts.passed)}/{whole(counts.total)}
      {counts.total > 100 && <small class="soft percent"> {percent(counts)}</small>}
    </>
  ) : null;

export const timeOf = (iso: string): string =>
  `${new Date(iso).toISOString().slice(0, 16).replace("T", " ")} UTC`;

/** A link within the dashboard. Each part is escaped, so none can lead anywhere else. */
export const pathTo = (...parts: string[]): string => ["ui", ...parts].map(encodeURIComponent).join("/");

export const More = ({
  path,
  cursor,
  query,
  anchor = "",
}: {
  path: string;
  cursor: number | null;
  query?: Record<string, string>;
  anchor?: string;
}): VNode | null =>
  cursor === null ? null : (
    <a href={`${path}?${new URLSearchParams({ ...query, cursor: String(cursor) }).toString()}${anchor}`}>
      Next page →
    </a>
  );
