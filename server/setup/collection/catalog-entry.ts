import { sandboxSettings } from "../../relay/project-sandbox.js";
import type { CatalogEntry } from "../../task/catalog.js";
import { taskNameOf } from "../../task/collection.js";
import type { Project } from "../../task/project.js";

export const catalogEntryOf = (project: Project): CatalogEntry => ({
  name: taskNameOf(project.dir),
  dir: project.dir,
  served: true,
  after: project.sheet.after,
  hiddenPaths: [...(sandboxSettings(project).hiddenPaths ?? [])],
});
