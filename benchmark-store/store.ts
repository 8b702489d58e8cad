/**
 * The benchmark in git. A `Store` is its state at one commit and never changes: adding writes a
 * commit durably and gives the store at that commit. Whoever calls decides when it becomes the head.
 */
import { createRepository } from "./branch.js";
import { type Addition, commitFolder, readHistory, TERMS_FILE, type Tip, tipBeforeFirst } from "./history.js";
import {
  LAYER_FILE,
  type Layer,
  type LayerFile,
  type LayerOrigin,
  layerOf,
  type NewTests,
  type Retirement,
  withRetirement,
  writeParts,
} from "./layer.js";
import { type Objects, type Oid, openObjects, type Repository } from "./objects.js";
import { createIndex, type Index, type Snapshot, snapshotOf } from "./snapshot.js";
import { BASE_LAYER } from "./test.js";

export interface Store {
  snapshot: Snapshot;
  addLayer(origin: LayerOrigin, tests: NewTests): Promise<Store>;
  retire(retirement: Retirement): Promise<Store>;
  revise(revision: Revision): Promise<Store>;
  /** The terms of a revision, from 1. By default the last. */
  terms(revision?: number): Promise<string>;
}

/** Terms that take the place of those before them. */
export interface Revision {
  reason: string;
  created_at: string;
  terms: string;
}

interface State {
  objects: Objects;
  ids: Index;
  tip: Tip;
  layers: readonly Layer[];
}

const RETIREMENT_FILE = "retirement.json";
const REVISION_FILE = "revision.json";

const numbered = (number: number): string => String(number).padStart(3, "0");

/** Makes the repository and its first commit. `terms` is asked for once the tests have been read. */
export async function createStore(
  repository: Repository,
  origin: LayerOrigin,
  tests: NewTests,
  terms: () => string,
): Promise<Store> {
  await createRepository(repository.gitdir);
  const objects = openObjects(repository);
  const written = await writeParts(objects, tests);
  const tip = tipBeforeFirst(await objects.write("blob", Buffer.from(terms())));
  return commitLayer({ objects, ids: createIndex(({ id }) => id), tip, layers: [] }, origin, written);
}

/** Reads and hashes every object up to `head`, and checks that each commit only adds. */
export async function verifyStore(
  repository: Repository,
  head: Oid,
): Promise<{ store: Store; terms: string }> {
  const objects = openObjects(repository);
  const { tip, additions } = await readHistory(objects, head, repository.mismatch);
  let layers: readonly Layer[] = [];
  for (const addition of additions) {
    let record: unknown;
    for (const [name, oid] of addition.files) {
      const content = await objects.read(oid, `${addition.section}${addition.name}/${name}`);
      if (name === LAYER_FILE || name === RETIREMENT_FILE) record = JSON.parse(content.toString());
    }
    layers = apply(layers, addition, record);
  }
  await readTerms(objects, tip, 1); // the later revisions' were read above
  const terms = await readTerms(objects, tip);
  // Opened afresh, to let go of what reading everything has cached.
  const state = {
    objects: openObjects({ ...repository, spare: undefined }),
    ids: createIndex(({ id }) => id),
    tip,
    layers,
  };
  return { store: storeAt(state), terms };
}

async function readTerms(objects: Objects, { root, sections }: Tip, revision?: number): Promise<string> {
  const number = revision ?? sections["revisions/"].size + 1;
  const folder = sections["revisions/"].get(`${numbered(number)}/`);
  const files = folder ? await objects.readTree(folder, `revision ${number}`) : root;
  return (await objects.read(files.get(TERMS_FILE) as Oid, TERMS_FILE)).toString();
}

function apply(
  layers: readonly Layer[],
  { section, name, commit, files }: Addition,
  record: unknown,
): Layer[] {
  if (section === "layers/") return [...layers, layerOf(name, commit, record as LayerFile, files)];
  if (section === "revisions/") return [...layers];
  const retirement = record as Retirement;
  return layers.map((layer) => (layer.id === retirement.layer ? withRetirement(layer, retirement) : layer));
}

function storeAt(state: State): Store {
  const { objects, ids, tip, layers } = state;
  return {
    snapshot: snapshotOf(objects, ids, tip.commit as Oid, layers),
    addLayer: async (origin, tests) => commitLayer(state, origin, await writeParts(objects, tests)),
    terms: (revision) => readTerms(objects, tip, revision),
    async revise({ terms, ...record }) {
      const number = tip.sections["revisions/"].size + 2;
      const files = new Map([
        [REVISION_FILE, await writeJson(objects, record)],
        [TERMS_FILE, await objects.write("blob", Buffer.from(terms))],
      ]);
      const message = `Amend the terms: revision ${number}`;
      return commit(state, record, { section: "revisions/", name: numbered(number), files, message });
    },
    retire: async (retirement) =>
      commit(state, retirement, {
        section: "retirements/",
        name: numbered(tip.sections["retirements/"].size + 1),
        files: new Map([[RETIREMENT_FILE, await writeJson(objects, retirement)]]),
        message: `Retire ${retirement.tests ? "tests of " : ""}layer ${retirement.layer}`,
      }),
  };
}

async function commitLayer(
  state: State,
  origin: LayerOrigin,
  { files, parts }: Awaited<ReturnType<typeof writeParts>>,
): Promise<Store> {
  const name = state.layers.length === 0 ? BASE_LAYER : `inc-${numbered(state.layers.length)}`;
  const record: LayerFile = { ...origin, parts };
  return commit(state, record, {
    section: "layers/",
    name,
    files: new Map(files).set(LAYER_FILE, await writeJson(state.objects, record)),
    message: `Add layer ${name}`,
  });
}

async function commit(
  state: State,
  record: { created_at: string },
  folder: Omit<Addition, "commit"> & { message: string },
): Promise<Store> {
  const { tip, addition } = await commitFolder(state.objects, state.tip, {
    ...folder,
    time: record.created_at,
  });
  return storeAt({ ...state, tip, layers: apply(state.layers, addition, record) });
}

const writeJson = (objects: Objects, value: object): Promise<Oid> =>
  objects.write("blob", Buffer.from(`${JSON.stringify(value, null, 2)}\n`));
