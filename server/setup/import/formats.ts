import type { ImportFormat } from "./types.js";

/** What `holdout import` reads. Each importer is loaded when it is needed. */
export const FORMATS: Record<string, { source: string; load: () => Promise<ImportFormat> }> = {
  kattis: {
    source: "a problem package, or a folder of them",
    load: async () => (await import("./kattis/kattis.js")).kattis,
  },
};
