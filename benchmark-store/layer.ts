/** A layer's folder: `layer.json`, and its tests in parts small enough to be read between other work. */
import { decodeTests, encodeTest } from "./lines.js";
import type { Objects, Oid, Tree } from "./objects.js";
import type { LayerTest, Test } from "./test.js";

export const LAYER_FILE = "layer.json";
const PART_CHARACTERS = 2 ** 20;

export interface LayerOrigin {
  created_at: string;
  /** The weakness that it probes, and how its tests were made. */
  problem: string;
  method: string;
  /** Whose word its expected answers rest on. */
  labelled_by: "owner" | "reference" | "model";
  /** The submission whose review gave rise to it. */
  submission_id?: string;
  /** Adding again with the same key gives this layer back. */
  key?: string;
}

export interface LayerFile extends LayerOrigin {
  /** How many tests each part holds. */
  parts: number[];
}

export interface Retirement {
  layer: string;
  reason: string;
  created_at: string;
  /** Absent when the whole layer is retired. */
  tests?: string[];
}

export interface Part {
  layer: string;
  oid: Oid;
  /** The position in the layer of its first test. */
  start: number;
  tests: number;
}

export interface Layer extends LayerOrigin {
  id: string;
  /** The commit that added it. */
  commit: Oid;
  parts: Part[];
  /** How many tests it holds, retired or not. */
  tests: number;
  /** How many of them count. 0 once the whole layer is retired. */
  active: number;
  /** The ids that were retired, or left out of a snapshot, one by one. */
  retiredIds: ReadonlySet<string>;
  retirements: Retirement[];
}

export type NewTests = AsyncIterable<readonly Test[]> | Iterable<readonly Test[]>;

const partName = (index: number): string => `tests-${String(index + 1).padStart(5, "0")}.jsonl`;

/** Writes a layer's parts, each while the next is being filled. */
export async function writeParts(
  objects: Objects,
  groups: NewTests,
): Promise<{ files: Tree; parts: number[] }> {
  const files = new Map<string, Oid>();
  const parts: number[] = [];
  let writing: Promise<unknown> = Promise.resolve();
  let lines = "";
  let count = 0;

  async function endPart(): Promise<void> {
    await writing;
    const name = partName(parts.length);
    parts.push(count);
    writing = objects.write("blob", Buffer.from(lines)).then((oid) => files.set(name, oid));
    writing.catch(() => {}); // thrown where it is awaited
    [lines, count] = ["", 0];
  }

  try {
    for await (const tests of groups) {
      for (const test of tests) {
        lines += encodeTest(test);
        count++;
        if (lines.length >= PART_CHARACTERS) await endPart();
      }
    }
    if (count > 0) await endPart();
  } finally {
    await writing;
  }
  return { files, parts };
}

export function layerOf(id: string, commit: Oid, file: LayerFile, files: Tree): Layer {
  let tests = 0;
  const parts = file.parts.map((count, index): Part => {
    const start = tests;
    tests += count;
    return { layer: id, oid: files.get(partName(index)) as Oid, start, tests: count };
  });
  return { ...file, id, commit, parts, tests, active: tests, retiredIds: new Set(), retirements: [] };
}

export function withoutTests(layer: Layer, ids: readonly string[]): Layer {
  if (ids.length === 0) return layer;
  const retiredIds = new Set([...layer.retiredIds, ...ids]);
  return { ...layer, active: layer.active > 0 ? layer.tests - retiredIds.size : 0, retiredIds };
}

export function withRetirement(layer: Layer, retirement: Retirement): Layer {
  const left = retirement.tests ? withoutTests(layer, retirement.tests) : { ...layer, active: 0 };
  return { ...left, retirements: [...layer.retirements, retirement] };
}

export const countActive = (layers: readonly Layer[]): number =>
  layers.reduce((sum, { active }) => sum + active, 0);

export const isActive = (layer: Layer, id: string): boolean => layer.active > 0 && !layer.retiredIds.has(id);

/** Whether the history retires a test, or with no `id` every test. A snapshot may leave out others too. */
export function isRetired({ tests, retirements }: Layer, id?: string): boolean {
  if (retirements.some((retirement) => !retirement.tests)) return true;
  const retired = retirements.flatMap((retirement) => retirement.tests ?? []);
  return id === undefined ? retired.length >= tests : retired.includes(id);
}

export async function readPart(objects: Objects, { layer, oid, start }: Part): Promise<LayerTest[]> {
  return decodeTests((await objects.read(oid, `a part of layer ${layer}`)).toString(), layer, start);
}
