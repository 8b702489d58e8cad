/** Output and file lists, cut down to fit a sentence or a cell. */
import { plural } from "../../server/support/text.js";

export const oneLine = (text: string): string => text.replace(/[\s\p{Cc}]+/gu, " ").trim();

export const shortList = (paths: readonly string[]): string =>
  paths.slice(0, 5).join(", ") + (paths.length > 5 ? ` and ${plural(paths.length - 5, "other")}` : "");
