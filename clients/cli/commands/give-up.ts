import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, withClientFlags } from "../submitting/connect.js";

export const define: Define = (command) =>
  withClientFlags(command).action(async (flags: ClientFlags) => {
    const { gave_up } = await (await connect(flags)).giveUp();
    report(
      flags,
      { gave_up },
      () => `You gave up ${gave_up}, and can submit to it no more. Its results stand.`,
    );
  });
