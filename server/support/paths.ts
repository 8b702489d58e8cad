import { relative, sep } from "node:path";

/** Whether `path` is `folder`, or lies inside it. */
export const isWithin = (folder: string, path: string): boolean =>
  relative(folder, path).split(sep)[0] !== "..";
