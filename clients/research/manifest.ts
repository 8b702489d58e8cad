/** `00_MANIFEST.yaml`, versions 1 and 2. Keys and comments that Holdout does not know are kept. */
import { posix } from "node:path";
import { Document, isMap, isScalar, parseDocument, type Scalar, type Tags } from "yaml";
import { z } from "zod";
import { isObject } from "../../server/support/json.js";
import { parseYaml } from "../../server/support/yaml.js";
import { STATUSES } from "./states.js";

export const MANIFEST_FILE = "00_MANIFEST.yaml";
export const RAW_DIR = "raw";

const text = z.string().nullish();
const fileName = (usual: string) => text.transform((name) => posix.normalize(name || usual));

/** A mapping that may be absent or left empty, and may hold keys of the owner's own. */
const mapping = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.looseObject(shape));

export const Artifact = z.looseObject({ path: z.string(), type: text, description: text });
export type Artifact = z.output<typeof Artifact>;

/** Version 1 lists bare paths. */
const AnyArtifact = z.preprocess((value) => (typeof value === "string" ? { path: value } : value), Artifact);

const Manifest = z.looseObject({
  schema_version: z.coerce.number().max(2, "is newer than this Holdout reads.").optional(),
  run_id: z.string(),
  name: text,
  status: z.enum(STATUSES),
  created_at: text,
  updated_at: text,
  parent_run: mapping({ run_id: text, path: text }),
  files: mapping({
    plan: fileName("01_PLAN.md"),
    raw_results: mapping({
      summary: fileName("02_RESULTS_RAW.md"),
      artifacts: z.preprocess((value) => value ?? [], z.array(AnyArtifact)),
    }),
    analysis: fileName("03_ANALYSIS.md"),
    critique: fileName("04_CRITIQUE.md"),
  }),
  experiment: mapping({ code_commit_sha: text, dataset_version: text }),
  approval: mapping({ plan_approved: z.unknown().optional(), plan_sha256: text }),
  provenance: mapping({
    analysis_author: text,
    analysis_identity: text,
    critique_author: text,
    critique_identity: text,
  }),
  abandoned: z.looseObject({ reason: text }).nullish(),
  idempotency_key: text,
  /** Set at a run's first step under Holdout. A run without it has no pinned hashes to check. */
  enforced_by: text,
  /** The pins: each saved file's hash, by its path in the run. */
  sha256: z.preprocess((value) => value ?? {}, z.record(z.string(), z.string())),
});

export type Manifest = z.output<typeof Manifest>;

export const parseManifest = (yaml: string, file: string): Manifest => parseYaml(Manifest, yaml, file);

/** Values to set. A mapping sets only the keys that it names. */
export type ManifestChange = Record<string, unknown>;

/** YAML reads an id or a commit such as `001` or `1234e56` as a number, so its original text is kept. */
const keepingDigits = (tags: Tags): Tags =>
  tags.map((tag) =>
    typeof tag === "object" && !tag.collection && /:(int|float)$/.test(tag.tag)
      ? { ...tag, stringify: ({ source, value }: Scalar) => source ?? String(value) }
      : tag,
  );

/** `compat` quotes what an older YAML reader would take for a date or a boolean. */
const YAML_OPTIONS = { compat: "yaml-1.1", customTags: keepingDigits, logLevel: "error" } as const;

export function changeManifest(yaml: string, change: ManifestChange): string {
  const document = parseDocument(yaml, YAML_OPTIONS);
  const set = (path: string[], value: unknown): void => {
    const node = document.getIn(path, true);
    if (isObject(value) && isMap(node)) {
      for (const [key, item] of Object.entries(value)) set([...path, key], item);
    } else if (value !== undefined) {
      if (isScalar(node)) node.source = undefined; // the node is reused, for its comment
      document.setIn(path, value);
    }
  };
  set([], change);
  return document.toString({ lineWidth: 0 });
}

const nulls = (...keys: string[]) => Object.fromEntries(keys.map((key) => [key, null]));

export function blankManifest(runId: string): string {
  const manifest = {
    schema_version: 2,
    run_id: runId,
    name: null,
    status: "PLANNING",
    ...nulls("created_at", "updated_at"),
    parent_run: nulls("run_id", "path"),
    files: Manifest.shape.files.parse({}),
    experiment: {
      ...nulls("code_commit_sha", "branch", "command", "dataset", "dataset_version", "split"),
      seeds: [],
    },
    approval: { plan_approved: false, approved_at: null },
    provenance: nulls(
      "plan_author",
      "raw_author",
      "analysis_author",
      "critique_author",
      "analysis_at",
      "critique_at",
    ),
    notes: null,
  };
  return new Document(manifest, YAML_OPTIONS).toString();
}
