/** How each language's exercises are tested, with every test switched on. */
import { DEPS_DIR } from "../../../measure/repository/frozen.js";
import { jsonIn } from "../../../support/json.js";
import type { RepositorySettings } from "../../../task/settings/repository.js";

export interface Track {
  language: string;
  /** What `init` would not find by itself. */
  settings: Partial<RepositorySettings>;
  /** Gives a test file with its later tests switched on. */
  enable?: (source: string) => string;
  /** Files to write into the start, given a way to read the exercise's own. */
  files?: (read: (path: string) => string) => Record<string, string>;
}

/** Without the exercise's name and its linter, so that a track's exercises can share one small install. */
function packageJson(text: string): string {
  const { dependencies, devDependencies, babel, jest, type } = (jsonIn(text) ?? {}) as Record<string, object>;
  const needed = Object.entries({ ...dependencies, ...devDependencies }).filter(
    ([name]) => !/eslint|prettier|^@types\/|^globals$/.test(name),
  );
  const manifest = {
    private: true,
    type,
    scripts: { test: "jest" },
    devDependencies: Object.fromEntries(needed),
    babel,
    jest,
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}

const element = (name: string, ...children: string[]): string => `<${name}>${children.join("")}</${name}>`;

function artifact(name: string, coordinates: string): string {
  const parts = coordinates.split(":");
  return `\n${element(name, ...["groupId", "artifactId", "version"].map((tag, at) => element(tag, parts[at] ?? "")))}`;
}

/** Exercism builds with Gradle, which cannot run offline from a frozen cache as simply as Maven can. */
function pom(gradle: string): string {
  const libraries = [...gradle.matchAll(/mplementation\s+["']([\w.-]+:[\w.-]+:[\w.-]+)["']/g)].map(
    ([, coordinates]) => coordinates as string,
  );
  const release = "${java.specification.version}";
  return element(
    "project",
    "<modelVersion>4.0.0</modelVersion><groupId>exercise</groupId><artifactId>exercise</artifactId><version>1</version>",
    element(
      "properties",
      element("maven.compiler.source", release),
      element("maven.compiler.target", release),
      element("project.build.sourceEncoding", "UTF-8"),
    ),
    element(
      "dependencies",
      ...["org.junit.jupiter:junit-jupiter:5.10.0", ...libraries].map((each) => artifact("dependency", each)),
    ),
    element(
      "build",
      element("plugins", artifact("plugin", "org.apache.maven.plugins:maven-surefire-plugin:3.2.5")),
    ),
  );
}

const CXX = "g++ -std=c++17 -pthread -DEXERCISM_RUN_ALL_TESTS=1";
const CATCH = `${DEPS_DIR}/catch.o`;

/** By the ending of the solution's first file. */
export const TRACKS: Record<string, Track> = {
  ".py": { language: "python", settings: {} },
  ".js": {
    language: "javascript",
    settings: { framework: "jest" },
    enable: (source) => source.replace(/\bx(test|it|describe)(?=[(.])/g, "$1"),
    files: (read) => ({ "package.json": packageJson(read("package.json")) }),
  },
  ".go": { language: "go", settings: { framework: "go" } },
  ".rs": {
    language: "rust",
    settings: { framework: "cargo", command: ["cargo", "test", "--", "--include-ignored"] },
  },
  ".java": {
    language: "java",
    settings: { framework: "maven" },
    enable: (source) => source.replace(/^\s*@(Disabled|Ignore)\b.*$/gm, ""),
    files: (read) => ({ "pom.xml": pom(read("build.gradle")) }),
  },
  ".cpp": {
    language: "cpp",
    settings: {
      framework: "junit",
      setup: `${CXX} -c test/tests-main.cpp -o ${CATCH}`,
      command: ["sh", "-c", `${CXX} *.cpp ${CATCH} -o tests && ./tests -r junit -o "$HOLDOUT_RESULTS"`],
    },
  },
};
