/**
 * A line of commits that only add. The first holds `terms.json`, and each adds one folder:
 * `layers/<id>/`, `retirements/<number>/` or `revisions/<number>/`. A commit counts for nothing until it is
 * recorded as the head, so a crash while one is being written leaves only objects that nothing names.
 */
import type { Objects, Oid, Repository, Tree } from "./objects.js";

const SECTIONS = ["layers/", "retirements/", "revisions/"] as const;
export type Section = (typeof SECTIONS)[number];

export const TERMS_FILE = "terms.json";

export interface Addition {
  commit: Oid;
  section: Section;
  name: string;
  files: Tree;
}

/** The trees of the last commit, which are all that the next needs. */
export interface Tip {
  commit?: Oid;
  root: Tree;
  sections: Record<Section, Tree>;
}

const NOTHING: Tree = new Map();

export const tipBeforeFirst = (terms: Oid): Tip => ({
  root: new Map([[TERMS_FILE, terms]]),
  sections: { "layers/": NOTHING, "retirements/": NOTHING, "revisions/": NOTHING },
});

export async function commitFolder(
  objects: Objects,
  tip: Tip,
  folder: Omit<Addition, "commit"> & { message: string; time: string },
): Promise<{ tip: Tip; addition: Addition }> {
  const { section, name, files, message, time } = folder;
  const grown = new Map(tip.sections[section]).set(`${name}/`, await objects.writeTree(files));
  const root = new Map(tip.root).set(section, await objects.writeTree(grown));
  const signature = `Holdout <holdout@localhost> ${Math.floor(Date.parse(time) / 1000)} +0000`;
  const lines = [
    `tree ${await objects.writeTree(root)}`,
    ...(tip.commit ? [`parent ${tip.commit}`] : []),
    `author ${signature}`,
    `committer ${signature}`,
  ];
  const commit = await objects.write("commit", Buffer.from(`${lines.join("\n")}\n\n${message}\n`));
  return {
    tip: { commit, root, sections: { ...tip.sections, [section]: grown } },
    addition: { commit, section, name, files },
  };
}

/** Reads every commit up to `head`, and holds each to adding one folder and changing nothing else. */
export async function readHistory(
  objects: Objects,
  head: Oid,
  mismatch: Repository["mismatch"],
): Promise<{ tip: Tip; additions: Addition[] }> {
  const additions: Addition[] = [];
  let tip: Tip | undefined;
  for (const { commit, tree } of await commitsUpTo(objects, head)) {
    const broken = (): Error => mismatch(`commit ${commit} does more than add a layer or a retirement`);
    const root = await objects.readTree(tree, `the tree of commit ${commit}`);
    tip ??= tipBeforeFirst(root.get(TERMS_FILE) ?? "");

    const [changed, sectionOid] = onlyChange(tip.root, root) ?? [];
    const section = SECTIONS.find((known) => known === changed);
    if (!section || !sectionOid) throw broken();
    const grown = await objects.readTree(sectionOid, `${section} of commit ${commit}`);
    const [name, folderOid] = onlyChange(tip.sections[section], grown) ?? [];
    if (!name?.endsWith("/") || !folderOid || tip.sections[section].has(name)) throw broken();

    const files = await objects.readTree(folderOid, section + name);
    additions.push({ commit, section, name: name.slice(0, -1), files });
    tip = { commit, root, sections: { ...tip.sections, [section]: grown } };
  }
  return { tip: tip as Tip, additions };
}

/** The entry that `after` adds or alters, if there is exactly one and none was removed. */
function onlyChange(before: Tree, after: Tree): [string, Oid] | undefined {
  let change: [string, Oid] | undefined;
  for (const [name, oid] of after) {
    if (before.get(name) === oid) continue;
    if (change) return undefined;
    change = [name, oid];
  }
  return change && after.size === before.size + Number(!before.has(change[0])) ? change : undefined;
}

/** Oldest first. */
async function commitsUpTo(objects: Objects, head: Oid): Promise<{ commit: Oid; tree: Oid }[]> {
  const commits = [];
  for (let commit: Oid | undefined = head; commit; ) {
    const text: string = (await objects.read(commit, "a commit")).toString();
    const [, tree = "", parent] = /^tree (\w+)\n(?:parent (\w+)\n)?/.exec(text) ?? [];
    commits.push({ commit, tree });
    commit = parent;
  }
  return commits.reverse();
}
