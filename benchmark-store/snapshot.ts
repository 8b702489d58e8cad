import { crc32 } from "node:zlib";
import { isActive, type Layer, type Part, readPart, withoutTests } from "./layer.js";
import type { Objects, Oid } from "./objects.js";
import { BASE_LAYER, type LayerTest, type Test } from "./test.js";

export interface TestFilter {
  /** By default, all. */
  layers?: readonly string[];
  /** Whether to give retired tests too. */
  retired?: boolean;
}

/** The benchmark at one commit. It stays readable as the benchmark grows. */
export interface Snapshot {
  commit: Oid;
  /** Oldest first, retired ones too. */
  layers: readonly Layer[];
  /** The active tests in their stored order, in groups of about 1 MB that each come from one layer. */
  tests(filter?: TestFilter): AsyncIterable<LayerTest[]>;
  /** Tests by names such as `base:7`, retired or not. Unknown names are left out. */
  find(names: readonly string[]): Promise<Map<string, LayerTest>>;
  /** The tests that have one of `keys`, by key. */
  lookUp(index: Index, keys: readonly string[], filter?: TestFilter): Promise<Map<string, LayerTest>>;
  /** The tests of a layer from position `start` up to `end`, retired or not. */
  slice(layer: Layer, start: number, end: number): Promise<LayerTest[]>;
  /** Up to `count` active base tests, spread evenly, and always the same ones. */
  sample(count: number): Promise<LayerTest[]>;
  /** The same commit, in which these tests do not count. The history does not know of it. */
  without(tests: readonly Pick<LayerTest, "layer" | "id">[]): Snapshot;
}

/** Remembers a checksum of each test's key, part by part, so that a search reads only likely parts. */
export interface Index {
  keyOf: (test: Test) => string;
  checksums: Map<Oid, Uint32Array>;
}

export const createIndex = (keyOf: Index["keyOf"]): Index => ({ keyOf, checksums: new Map() });

export const testName = ({ layer, id }: Pick<LayerTest, "layer" | "id">): string => `${layer}:${id}`;

export function snapshotOf(objects: Objects, ids: Index, commit: Oid, layers: readonly Layer[]): Snapshot {
  const chosen = ({ layers: wanted, retired }: TestFilter): Layer[] =>
    layers.filter((layer) => (retired || layer.active > 0) && (wanted?.includes(layer.id) ?? true));

  async function read(layer: Layer, part: Part, { retired }: TestFilter = {}): Promise<LayerTest[]> {
    const tests = await readPart(objects, part);
    return retired || layer.active === layer.tests ? tests : tests.filter(({ id }) => isActive(layer, id));
  }

  async function* tests(filter: TestFilter = {}): AsyncGenerator<LayerTest[]> {
    for (const layer of chosen(filter)) {
      for (const part of layer.parts) {
        const group = await read(layer, part, filter);
        if (group.length > 0) yield group;
      }
    }
  }

  async function addToIndex({ keyOf, checksums }: Index, part: Part): Promise<Uint32Array> {
    const sums = Uint32Array.from(await readPart(objects, part), (test) => crc32(keyOf(test)));
    checksums.set(part.oid, sums);
    return sums;
  }

  const lookUp: Snapshot["lookUp"] = async (index, keys, filter = {}) => {
    const wanted = new Set(keys);
    const wantedSums = new Set(keys.map((key) => crc32(key)));
    const found = new Map<string, LayerTest>();
    for (const layer of chosen(filter)) {
      for (const part of layer.parts) {
        const sums = index.checksums.get(part.oid) ?? (await addToIndex(index, part));
        if (!sums.some((sum) => wantedSums.has(sum))) continue;
        for (const test of await read(layer, part, filter)) {
          const key = wantedSums.has(sums[test.position - part.start] as number) && index.keyOf(test);
          if (key !== false && wanted.has(key)) found.set(key, test);
        }
      }
    }
    return found;
  };

  async function find(names: readonly string[]): Promise<Map<string, LayerTest>> {
    const found = new Map<string, LayerTest>();
    for (const layer of new Set(names.map((name) => name.split(":", 1)[0] as string))) {
      const prefix = `${layer}:`;
      const keys = names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
      const inLayer = await lookUp(ids, keys, { layers: [layer], retired: true });
      for (const test of inLayer.values()) found.set(testName(test), test);
    }
    return found;
  }

  async function slice(layer: Layer, start: number, end: number): Promise<LayerTest[]> {
    const parts = layer.parts.filter((part) => part.start < end && part.start + part.tests > start);
    const tests = await Promise.all(parts.map((part) => readPart(objects, part)));
    return tests.flat().filter(({ position }) => position >= start && position < end);
  }

  async function sample(count: number): Promise<LayerTest[]> {
    const base = layers.find(({ id }) => id === BASE_LAYER) as Layer;
    const picked: LayerTest[] = [];
    for (const part of base.parts) {
      const due = Math.ceil((count * (part.start + part.tests)) / base.tests) - picked.length;
      if (due <= 0) continue;
      const active = await read(base, part);
      const taken = Math.min(due, active.length);
      for (let n = 0; n < taken; n++)
        picked.push(active[Math.floor((n * active.length) / taken)] as LayerTest);
    }
    return picked;
  }

  const without: Snapshot["without"] = (left) => {
    if (left.length === 0) return snapshot;
    const idsIn = ({ id }: Layer): string[] =>
      left.filter(({ layer }) => layer === id).map((test) => test.id);
    return snapshotOf(
      objects,
      ids,
      commit,
      layers.map((layer) => withoutTests(layer, idsIn(layer))),
    );
  };

  const snapshot: Snapshot = { commit, layers, tests, find, lookUp, slice, sample, without };
  return snapshot;
}
