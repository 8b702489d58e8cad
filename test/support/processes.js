import { readdirSync, readFileSync } from "node:fs";

/** The ids of the processes whose command line, with NUL between its words, holds `text`. */
export const processesWith = (text) =>
  readdirSync("/proc").filter((pid) => commandLineOf(pid).includes(text));

function commandLineOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "latin1");
  } catch {
    return "";
  }
}
