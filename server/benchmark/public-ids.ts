/**
 * The ids under which workers get public inputs. An owner's ids can give the answers away: `cat_17`, or
 * row numbers in a file that is sorted by label. Such ids are replaced by digests under a secret key.
 */
import { existsSync, readFileSync } from "node:fs";
import { type Test, valueText } from "../../benchmark-store/test.js";
import { sha256 } from "../support/digest.js";
import type { Layout } from "../task/layout.js";
import { numberIn } from "./labels.js";

/** Chance passes this many standard deviations about once in 400 times. */
const MAX_DEVIATIONS = 3;
const MAX_CLASSES = 20;
const MIN_TELLING_CHARACTERS = 3;

/** It starts with a letter, so that no spreadsheet takes it for a number. */
export const randomId = (key: string, id: string): string => `t${sha256(key + id).slice(0, 16)}`;

/** From a test's id to the one that workers know it by. */
export function publicIds({ publicInputs: { key } }: Pick<Layout, "publicInputs">): (id: string) => string {
  const secret = existsSync(key) && readFileSync(key, "utf8");
  return (id) => (secret ? randomId(secret, id) : id);
}

/** Collects ids with their answers, to see whether the one says anything of the other. */
export function createIdCheck() {
  const ids: string[] = [];
  const numbers: number[] = [];
  const classes: number[] = [];
  const classNumbers = new Map<string, number>();
  let holdingAnswer = 0;

  function add({ id, expected = "null" }: Test): void {
    const answer = valueText(expected).trim().slice(0, 100).toLowerCase();
    if (answer.length >= MIN_TELLING_CHARACTERS && id.toLowerCase().includes(answer)) holdingAnswer++;
    if (!classNumbers.has(answer)) classNumbers.set(answer, classNumbers.size);
    ids.push(id);
    classes.push(classNumbers.get(answer) as number);
    numbers.push(numberIn(expected) ?? Number.NaN);
  }

  function followAnswers(): boolean {
    if (holdingAnswer > ids.length / 10) return true;
    const isContinuous = classNumbers.size > MAX_CLASSES && numbers.every(Number.isFinite);
    const median = new Float64Array(numbers).sort()[numbers.length >> 1] as number;
    const labels = isContinuous ? numbers.map((number) => Number(number > median)) : classes;
    return [byNumbers, backwards].some((sortKey) => {
      const keys = ids.map(sortKey);
      const order = keys
        .map((_, at) => at)
        .sort((a, b) => ((keys[a] as string) < (keys[b] as string) ? -1 : 1));
      return hasPattern(order.map((at) => labels[at] as number));
    });
  }

  return { add, followAnswers };
}

const byNumbers = (id: string): string => id.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
const backwards = (id: string): string => id.split("").reverse().join("");

/** The runs test: whether neighbours agree far more, or far less, often than they would in a random order. */
function hasPattern(labels: number[]): boolean {
  const { length } = labels;
  const counts = new Map<number, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  let [pairs, triples] = [0, 0];
  for (const count of counts.values()) {
    const pair = (count / length) * ((count - 1) / (length - 1));
    pairs += pair;
    triples += (pair * count) / length;
  }
  const agreeing = labels.filter((label, at) => label === labels[at + 1]).length;
  const deviation = Math.sqrt(Math.max(1, length * (pairs + pairs ** 2 - 2 * triples)));
  return Math.abs(agreeing - (length - 1) * pairs) > MAX_DEVIATIONS * deviation;
}
