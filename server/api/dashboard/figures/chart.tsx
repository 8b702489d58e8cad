import type { VNode } from "preact";

export interface Point {
  label: string;
  passed: number;
  total: number;
  /** The size of the base layer, which is what the first result grew from. */
  base?: number;
  href?: string;
}

const HEIGHT = 180;
const PLOT = { top: 24, bottom: HEIGHT - 24 };
/** In per cent of the width, so that the chart fills any card and its text keeps one size. */
const INSET = 6;
const MAX_LABELS = 6;

/** Passed and total over submissions, oldest first, with a mark wherever the benchmark grew. */
export function Chart({ points }: { points: Point[] }): VNode {
  if (points.length === 0) return <p class="soft">No results yet.</p>;
  const most = Math.max(1, ...points.map(({ total }) => total));
  const x = (at: number): string =>
    `${(INSET + (100 - 2 * INSET) * (points.length > 1 ? at / (points.length - 1) : 0.5)).toFixed(1)}%`;
  const y = (tests: number): number => Math.round(PLOT.bottom - ((PLOT.bottom - PLOT.top) * tests) / most);
  const line = (key: "passed" | "total"): VNode[] =>
    points
      .slice(1)
      .map((point, at) => (
        <line x1={x(at)} y1={y(points[at]?.[key] ?? 0)} x2={x(at + 1)} y2={y(point[key])} />
      ));
  const labelEvery = Math.ceil(points.length / MAX_LABELS);

  return (
    <div class="chart">
      <svg width="100%" height={HEIGHT} role="img" aria-label="Tests passed and in all, by submission">
        {[...new Set([0, Math.round(most / 2), most])].map((tests) => (
          <>
            <line class="wire faint" x2="100%" y1={y(tests)} y2={y(tests)} />
            <text class="soft" x="-6" y={y(tests) + 4} text-anchor="end">
              {tests}
            </text>
          </>
        ))}
        <g class="plot dashed soft">{line("total")}</g>
        <g class="plot busy">{line("passed")}</g>
        {points.map(({ label, passed, total, base = total, href }, at) => {
          const growth = total - (points[at - 1]?.total ?? base);
          return (
            <a href={href}>
              <title>{`${label}: ${passed} of ${total}`}</title>
              {growth > 0 && (
                <text class="warn" x={x(at)} y={y(total) - 8} text-anchor="middle">
                  ▲{growth}
                </text>
              )}
              <circle class="busy" cx={x(at)} cy={y(passed)} r="3.5" />
              {at % labelEvery === 0 && (
                <text class="soft" x={x(at)} y={HEIGHT - 7} text-anchor="middle">
                  {label}
                </text>
              )}
            </a>
          );
        })}
      </svg>
      <small class="row">
        <span class="busy">● passed</span> <span class="soft">┄ total</span>{" "}
        <span class="warn">▲ tests added</span>
      </small>
    </div>
  );
}
