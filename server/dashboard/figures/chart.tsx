import type { VNode } from "preact";

export interface Point {
  label: string;
  passed: number;
  total: number;
  /** The size of the base layer, which is what the first result grew from. */
  base?: number;
  href?: string;
}

const [WIDTH, HEIGHT] = [480, 170];
const PLOT = { left: 48, right: WIDTH - 24, top: 24, bottom: HEIGHT - 22 };
const MOST_LABELS = 6;

/** Passed and total over submissions, oldest first, with a mark wherever the benchmark grew. */
export function Chart({ points }: { points: Point[] }): VNode {
  if (points.length === 0) return <p class="soft">No results yet.</p>;
  const most = Math.max(1, ...points.map(({ total }) => total));
  const x = (at: number): number =>
    Math.round(PLOT.left + (PLOT.right - PLOT.left) * (points.length > 1 ? at / (points.length - 1) : 0.5));
  const y = (tests: number): number => Math.round(PLOT.bottom - ((PLOT.bottom - PLOT.top) * tests) / most);
  const line = (key: "passed" | "total"): string =>
    points.map((point, at) => `${x(at)},${y(point[key])}`).join(" ");
  const labelEvery = Math.ceil(points.length / MOST_LABELS);

  return (
    <div>
      <svg
        class="chart"
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label="Tests passed and in all, by submission"
      >
        {[...new Set([0, Math.round(most / 2), most])].map((tests) => (
          <>
            <path class="wire faint" d={`M${PLOT.left} ${y(tests)}H${PLOT.right}`} />
            <text class="soft" x={PLOT.left - 8} y={y(tests) + 4} text-anchor="end">
              {tests}
            </text>
          </>
        ))}
        <polyline class="plot dashed soft" points={line("total")} />
        <polyline class="plot busy" points={line("passed")} />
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
                <text class="soft" x={x(at)} y={HEIGHT - 5} text-anchor="middle">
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
