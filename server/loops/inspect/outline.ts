/** Loops as people browse them. */
import { z } from "zod";
import { messageOf } from "../../support/refusal.js";
import { Parameter } from "../definition.js";
import type { Library } from "../library.js";
import { explore, type Observer, sampleOf } from "./explore.js";

export const LoopSummary = z.object({
  name: z.string(),
  side: z.string().nullable().describe("Null, like `kind`, if the definition cannot be read."),
  kind: z.string().nullable(),
  description: z.string(),
  parameters: z.array(Parameter),
});
export type LoopSummary = z.infer<typeof LoopSummary>;

export const summariesOf = (library: Library): LoopSummary[] =>
  library.names("loop").map((name) => {
    try {
      const { side, kind, description, parameters } = library.definition(name);
      return { name, side, kind, description, parameters };
    } catch (error) {
      return { name, side: null, kind: null, description: messageOf(error), parameters: [] };
    }
  });

export interface Diagram {
  /** Each role, where it is first called. */
  nodes: { role: string; loop: string; phase: string | null }[];
  /** An answer of `from` can lead to a call of `to`. A null `from` is the start. */
  edges: { from: string | null; to: string }[];
}

/** The ways through a loop that stub answers find. */
export async function diagramOf(library: Library, loop: string): Promise<Diagram> {
  const nodes = new Map<string, Diagram["nodes"][number]>();
  const edges = new Map<string, Diagram["edges"][number]>();
  const samples = library.definition(loop).check_args.map((args) => sampleOf(library, loop, args));
  const observer: Observer = {
    onCall({ role, loop: within, phase }, from) {
      if (!nodes.has(role)) nodes.set(role, { role, loop: within, phase });
      edges.set(`${from} ${role}`, { from, to: role });
    },
    onScriptEvent() {},
    onDefect() {},
  };
  await explore(samples, observer, { everyRoute: true });
  return { nodes: [...nodes.values()], edges: [...edges.values()] };
}
