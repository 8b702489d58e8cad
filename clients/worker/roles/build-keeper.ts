import { z } from "zod";
import { type BuiltIn, builtIn } from "../../../server/loops/index.js";
import type { Round } from "../round.js";
import type { WorkerSecrets } from "../secrets.js";
import type { Trees } from "../trees.js";

const Input = z.object({ summary: z.string().default("The implementer did not finish.") });

export function buildKeeper(trees: Trees, secrets: WorkerSecrets): BuiltIn {
  async function build({ summary }: z.output<typeof Input>, round: Round) {
    const { commit, withSecrets } = await trees.commit(round, summary);
    const fault = `These files hold a secret, so they cannot be submitted: ${withSecrets.join(", ")}. Take it out of them.`;
    return { commit, summary: secrets.redact(summary), fault: withSecrets.length > 0 ? fault : null };
  }

  return builtIn({
    input: Input,
    effects: true,
    rehearse: build,
    async run(input, round) {
      const built = await build(input, round);
      await trees.keep(round, built.commit);
      return built;
    },
  });
}
