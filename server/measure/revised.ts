import type { Project } from "../task/project.js";
import type { Measurer } from "./measurer.js";

/** A measurer that follows the project's terms as they are amended. Work under way keeps the terms it began with. */
export function followRevisions(project: Project, create: (project: Project) => Measurer): Measurer {
  const made = new Map<Project["terms"], Measurer>();
  function current(): Measurer {
    const { terms, sheet } = project;
    if (!made.has(terms)) {
      const fixed = { ...sheet, benchmark: { ...sheet.benchmark } };
      made.set(terms, create(Object.create(project, { sheet: { value: fixed } }) as Project));
    }
    return made.get(terms) as Measurer;
  }
  const close = async (): Promise<void> => {
    await Promise.all([...made.values()].map((one) => one.close()));
  };
  return new Proxy(current(), {
    get: (_first, name: keyof Measurer) => (name === "close" ? close : current()[name]),
  });
}
