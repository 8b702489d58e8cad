/** What the finders of a repository's framework share. */
import type { RepositoryTerms } from "../../task/settings/repository.js";

/** One package of a repository, as the fix has it. Paths are from the package's folder. */
export interface PackageView {
  /** That folder, from the repository's top. */
  directory: string;
  paths: string[];
  /** A path may lead up, out of the package. Empty where there is no such file. */
  read: (path: string) => Promise<string>;
}

/** Globs are from the package's folder. */
export interface FoundFramework
  extends Pick<RepositoryTerms, "framework" | "command" | "setup" | "test_files"> {
  build?: string;
  /** Globs for what the tests and their build load, beyond the test folders. */
  protected?: string[];
  /** Globs for what the build writes. */
  built?: string[];
  /** The endings of the language's source files. */
  endings: string[];
}

export type FindFramework = (view: PackageView) => Promise<FoundFramework | undefined>;
