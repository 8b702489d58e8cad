import type { ImportFormat } from "./types.js";

/** What `holdout import` reads. Each importer is loaded when it is needed. */
export const FORMATS: Record<string, { source: string; load: () => Promise<ImportFormat> }> = {
  history: {
    source: "a git checkout, or one package's folder in it",
    load: async () => (await import("./history/history.js")).history,
  },
  exercism: {
    source: "a track, a folder of tracks, or one exercise",
    load: async () => (await import("./exercism/exercism.js")).exercism,
  },
  "swe-bench": {
    source: "a file of rows, or task folders",
    load: async () => (await import("./swe-bench/swe-bench.js")).sweBench,
  },
  harbor: {
    source: "a task, or a folder of them",
    load: async () => (await import("./harbor/harbor.js")).harbor,
  },
  kattis: {
    source: "a problem package, or a folder of them",
    load: async () => (await import("./kattis/kattis.js")).kattis,
  },
};
