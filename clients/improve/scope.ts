/**
 * What an attempt may change. A broad glob such as `**` must not let it edit the files
 * that judge it, so those are protected unless `editable` names them.
 */
import picomatch from "picomatch";
import { programsOf } from "./programs.js";
import type { ProjectFiles } from "./project.js";
import { SETTINGS_FILE, type Settings } from "./settings.js";

export interface Scope {
  allows(path: string): boolean;
  isCompanion(path: string): boolean;
  /** Whether it is a program that a check or the metric runs, a test of the start's, or a test runner's set-up. */
  judges(path: string): boolean;
  /** Files that the patterns match, and that are protected all the same. */
  protectedFiles: string[];
}

export const TEST_FILE = /(^|\/)((tests?|__tests__|spec)\/|test_[^/]*$)|[._](test|spec)\.\w+$/;
/** Test runners load these unasked, so a new one changes the checks too. */
const TEST_SETUP = /(^|\/)(conftest\.py|pytest\.ini|sitecustomize\.py|\.npmrc|(jest|vitest)\.config\.\w+)$/;

function matcher(patterns: readonly string[]): (path: string) => boolean {
  const anyOf = (given: string[]): ((path: string) => boolean) => {
    const globs = picomatch(
      given.flatMap((each) => (each === "." ? "**" : [each, `${each}/**`])),
      { dot: true },
    );
    return (path) => given.includes(path) || globs(path);
  };
  const wanted = anyOf(patterns.filter((each) => !each.startsWith("!")));
  const unwanted = anyOf(patterns.filter((each) => each.startsWith("!")).map((each) => each.slice(1)));
  return (path) => wanted(path) && !unwanted(path);
}

export function scopeOf(
  settings: Settings,
  checks: readonly string[],
  project: ProjectFiles,
  { judge, metricHelpers = [] }: { judge?: string; metricHelpers?: string[] } = {},
): Scope {
  const patterns = [...settings.editable, ...settings.companion_editable];
  const matches = matcher(patterns);
  const asksForTests = matcher(patterns.filter((each) => /test|spec/.test(each)));
  const asksForRoles = matcher(patterns.filter((each) => each.includes(".claude")));
  const judging = [...checks, settings.metric?.command ?? judge ?? ""];
  const programs = new Set([...judging.flatMap((line) => programsOf(line, project)), ...metricHelpers]);

  const isTest = (path: string): boolean =>
    TEST_SETUP.test(path) || (project.files.has(path) && TEST_FILE.test(path));
  const isProtected = (path: string): boolean =>
    path === SETTINGS_FILE ||
    (path.split("/")[0] === ".claude" && !asksForRoles(path)) ||
    (programs.has(path) && !patterns.includes(path)) ||
    (checks.length > 0 && isTest(path) && !asksForTests(path) && !patterns.includes(path));

  return {
    allows: (path) => matches(path) && !isProtected(path),
    isCompanion: matcher(settings.companion_editable),
    judges: (path) => programs.has(path) || isTest(path),
    protectedFiles: [...project.files].filter((path) => isProtected(path) && matches(path)),
  };
}
