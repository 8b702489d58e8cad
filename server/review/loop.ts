/** What can be told of the project's review loop without running it. */
import { BUILT_IN_ROLES, costCapOf, type Library, pathOf, shippedLibrary } from "../loops/index.js";
import { checkLoop, describeDefects, readScript } from "../loops/runtime.js";
import { Refusal } from "../support/refusal.js";
import type { Sheet } from "../task/sheet.js";

type Choice = Pick<Sheet["review"], "loop" | "params">;

/** For a project's own loop that declares no `max_cost_usd`. */
const DEFAULT_COST_CAP_USD = 25;

export const costCap = (library: Library, { loop, params }: Choice): number =>
  costCapOf(library.params(loop, params)) ?? DEFAULT_COST_CAP_USD;

/** The roles that its script, or a child loop's, names. */
export function rolesOf(library: Library, loop: string): string[] {
  const { roles, children } = readScript(library, loop);
  return [...roles, ...children.flatMap((child) => readScript(library, child).roles)];
}

/** A check takes seconds, so it is not repeated on a loop that passed it before it was shipped. */
export function isAsShipped(library: Library, loop: string): boolean {
  const shipped = shippedLibrary();
  if (!shipped.names("script").includes(loop)) return false;
  const roles = rolesOf(shipped, loop).flatMap((role) =>
    role in BUILT_IN_ROLES ? [] : pathOf("role", role),
  );
  const loops = [loop, ...readScript(shipped, loop).children];
  const paths = [...loops.flatMap((name) => [pathOf("loop", name), pathOf("script", name)]), ...roles];
  return paths.every((path) => library.files[path] === shipped.files[path]);
}

export async function requireSoundLoop(library: Library, { loop, params }: Choice): Promise<void> {
  if (isAsShipped(library, loop)) {
    library.params(loop, params);
    return;
  }
  const checked = await checkLoop(library, loop, { params, side: "validator" });
  if (checked.ok) return;
  throw new Refusal(
    "bad_input",
    `The review loop ${loop} fails its check:\n${describeDefects(checked)}`,
    `Correct it until \`holdout loop check ${loop}\` passes.`,
  );
}
