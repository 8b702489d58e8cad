import { COMPARISONS } from "../../server/support/compare.js";
import { jsonIn } from "../../server/support/json.js";
import { lastLine } from "../../server/support/text.js";
import type { Metric, Settings } from "./settings.js";

/** A number that is not part of a word, as the 1 of `f1` is. */
const NUMBER = /(?<![\w.])[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?/gi;

/** The whole output, or else its last line that is JSON, so that a command may log as it goes. */
function numberInJson(output: string, path: Metric["path"]): unknown {
  const lastJsonLine = (): string => output.split("\n").findLast((line) => jsonIn(line) !== undefined) ?? "";
  const json = jsonIn(output) ?? jsonIn(lastJsonLine());
  const inside = (value: unknown, key: string): unknown =>
    (value as Record<string, unknown> | undefined)?.[key];
  if (path) return inside(json, path) ?? path.split(".").reduce(inside, json);
  const values = typeof json === "object" && json !== null ? Object.values(json) : [json];
  return values.length === 1 ? values[0] : undefined;
}

function numberInText(output: string): unknown {
  const found = lastLine(output).match(NUMBER);
  return found?.length === 1 ? Number(found[0]) : undefined;
}

const isJson = ({ format, path }: Metric): boolean => (format ? format === "json" : Boolean(path));

/** Null unless the command's output holds exactly one finite number where `metric` says. */
export function readMetric(metric: Metric, stdout: string): number | null {
  const value = isJson(metric) ? numberInJson(stdout.trim(), metric.path) : numberInText(stdout);
  return typeof value === "number" && Number.isFinite(value) ? value : null;
}

/** What a line looks like whatever its number, as `took N ms`. */
export const shapeOfLastLine = (stdout: string): string => lastLine(stdout).replace(NUMBER, "N");

/** How many lines could be taken for the metric. `shape` is that of the baseline's last line. */
export function countMetricLines(metric: Metric, stdout: string, shape: string): number {
  const lines = stdout.trim().split("\n");
  if (isJson(metric)) return lines.filter((line) => readMetric(metric, line) !== null).length;
  return lines.slice(0, -1).filter((line) => shapeOfLastLine(line) === shape).length + 1;
}

export function whyUnreadable(metric: Metric): string {
  if (!isJson(metric)) return "The metric's last line does not hold exactly one number.";
  return metric.path
    ? `The metric's JSON has no finite number at ${metric.path}.`
    : "The metric's JSON is not one number, and `metric.path` does not say which to take.";
}

export function isBetter({ direction, improve_by: least }: Metric, value: number, best: number): boolean {
  const gain = direction === "higher" ? value - best : best - value;
  const needed = typeof least === "string" ? (Math.abs(best) * Number.parseFloat(least)) / 100 : (least ?? 0);
  return gain > 0 && gain >= needed * (1 - 1e-9); // so that 0.3 is 0.1 better than 0.2
}

export const isDone = ({ done_when: rule }: Settings, best: number | null): boolean =>
  Boolean(rule && best !== null && COMPARISONS[rule.operator](best, rule.value));
