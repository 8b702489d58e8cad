import type { VNode } from "preact";
import { truncate } from "../../../support/text.js";

export interface Point {
  /** Its place on the horizontal axis, which is one of the chart's `labels`. */
  label: string;
  value: number;
  /** What pointing at it says. */
  detail: string;
  href?: string;
}

export interface Series {
  name: string;
  points: Point[];
}

/** The style has this many colours. Each line also has a mark of its own, for readers who cannot tell them apart. */
const MARKS = ["●", "■", "▲", "◆", "▼", "✚"];
export const MAX_SERIES = MARKS.length;

const HEIGHT = 240;
const PLOT = { top: 12, bottom: HEIGHT - 28 };
/** In per cent of the width, so that the chart fills any card and its text keeps one size. */
const INSET = 4;
const MAX_LABELS = 6;
const INTERVALS = 4;

/** Round values that just span the data, so that close results are still drawn apart. */
function ticksOf(values: number[]): number[] {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = most / INTERVALS - least / INTERVALS;
  if (rough <= Math.abs(most) * 1e-12) return [least];
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  return Array.from({ length: Math.ceil(most / step) - first + 1 }, (_, at) =>
    Number(((first + at) * step).toPrecision(13)),
  );
}

/** Lines on one scale. The points are no tab stops, since the tables have the same links. */
export function Chart(props: { title: string; labels: string[]; series: Series[]; unit?: string }): VNode {
  const { title, labels, series, unit = "" } = props;
  if (labels.length === 0) return <p class="soft">No results yet.</p>;
  const ticks = ticksOf(series.flatMap(({ points }) => points.map(({ value }) => value)));
  const [low, high] = [Math.min(...ticks), Math.max(...ticks)];
  const x = (label: string): string => {
    const share = labels.length > 1 ? labels.indexOf(label) / (labels.length - 1) : 0.5;
    return `${(INSET + (100 - 2 * INSET) * share).toFixed(1)}%`;
  };
  const y = (value: number): number =>
    Math.round(PLOT.bottom - (PLOT.bottom - PLOT.top) * (high > low ? (value - low) / (high - low) : 0.5));
  const labelEvery = Math.ceil(labels.length / MAX_LABELS);

  return (
    <div class="chart">
      <svg width="100%" height={HEIGHT} role="img" aria-label={title}>
        {ticks.map((tick) => (
          <>
            <line class="wire faint" x2="100%" y1={y(tick)} y2={y(tick)} />
            <text class="soft" x="-6" y={y(tick) + 4} text-anchor="end">
              {`${Number(tick.toPrecision(6))}${unit}`}
            </text>
          </>
        ))}
        {labels
          .filter((_, at) => at % labelEvery === 0)
          .map((label) => (
            <text class="soft" x={x(label)} y={HEIGHT - 7} text-anchor="middle">
              {label}
            </text>
          ))}
        {series.map(({ points }, nth) => (
          <g class={`series-${nth}`}>
            {points.slice(1).map(({ label, value }, at) => {
              const last = points[at] as Point;
              return <line class="plot" x1={x(last.label)} y1={y(last.value)} x2={x(label)} y2={y(value)} />;
            })}
            {points.map(({ label, value, detail, href }) => (
              <a href={href} tabindex={-1}>
                <title>{`${label}: ${detail}`}</title>
                <text class={`series-${nth}`} x={x(label)} y={y(value) + 4} text-anchor="middle">
                  {MARKS[nth]}
                </text>
              </a>
            ))}
          </g>
        ))}
      </svg>
      <small class="row">
        {series.map(({ name }, nth) => (
          <span class={`series-${nth}`}>{`${MARKS[nth]} ${truncate(name, 40)}`}</span>
        ))}
      </small>
    </div>
  );
}
