/** Which languages and build tools a deliverable can count on: asked of a real sandbox, not of the host. */
import type { FoundRuntime, SandboxLimits } from "./types.js";

const LANGUAGES = "node deno bun python3 bash perl ruby php Rscript julia cc c++ clang rustc java dotnet ghc";
const TOOLS = "npm pip3 uv make cmake cargo javac git";

const ASK_VERSION = `${LANGUAGES} ${TOOLS}`
  .split(" ")
  .map((name) => `${name} --version`)
  .concat("go version", "lua -v");

const SCRIPT = `for ask in "$@"; do
  command -v "\${ask% *}" >/dev/null || continue
  { said=$($ask 2>&1) && echo $ask $said; } &
done; wait`;

const LIMITS = { timeMs: 20_000, memoryMb: 2048, processes: 512, outputBytes: 2 ** 20 };

export async function probeRuntimes(
  run: (command: { command: string[]; limits: SandboxLimits }) => Promise<{ stdout: Buffer | string }>,
): Promise<FoundRuntime[]> {
  const { stdout } = await run({ command: ["/bin/sh", "-fc", SCRIPT, "sh", ...ASK_VERSION], limits: LIMITS });
  const lines = stdout.toString().split("\n");
  return ASK_VERSION.flatMap((ask) => {
    const version = /\d+(\.\d+)+/.exec(lines.find((line) => line.startsWith(ask)) ?? "")?.[0];
    return version ? [{ name: ask.slice(0, ask.indexOf(" ")), version }] : [];
  });
}
