import type { ImportFormat } from "./types.js";

/** What `holdout import` reads. Each importer is loaded when it is needed. */
export const FORMATS: Record<string, { source: string; load: () => Promise<ImportFormat> }> = {};
