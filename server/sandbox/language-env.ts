/** Variables that let languages and their package managers work in a sandbox as they do outside one. */
import { dirname } from "node:path";
import { MB } from "../support/bytes.js";

/** What a runtime needs beside its heap. */
const OVERHEAD = { mb: 96, share: 0.1 };

/** A garbage collector that is not told the limit goes by the host's memory, and collects too late. */
export function memoryEnv(memoryMb: number): Record<string, string> {
  const heapMb = Math.ceil(Math.max(memoryMb / 2, memoryMb * (1 - OVERHEAD.share) - OVERHEAD.mb));
  const heapPercent = Math.floor((100 * heapMb) / memoryMb);
  return {
    // Unlike -Xmx, these yield to any heap size on the command line.
    JAVA_TOOL_OPTIONS: `-XX:MaxRAM=${Math.ceil(memoryMb)}m -XX:MaxRAMPercentage=${heapPercent}`,
    NODE_OPTIONS: `--max-old-space-size=${heapMb}`,
    GOMEMLIMIT: `${heapMb}MiB`,
    DOTNET_GCHeapHardLimit: (heapMb * MB).toString(16),
    JULIA_HEAP_SIZE_HINT: `${heapMb}M`,
  };
}

/** These tools would keep their packages in `HOME`, which is emptied after an install. */
export const packagesEnv = (dir: string): Record<string, string> => ({
  PYTHONUSERBASE: dir,
  // Debian's pip refuses even --user without it. The system's own packages are read-only here.
  PIP_BREAK_SYSTEM_PACKAGES: "1",
  CARGO_HOME: `${dir}/cargo`,
  GOPATH: `${dir}/go`,
});

/**
 * Lines of `sh` that let `go run` and `cargo run` work where `dir` is read-only. Go can use a cache that it
 * cannot write, if an install made one. Cargo cannot, and builds in `/tmp`. `dir` must need no quoting.
 */
export const buildCacheLines = (dir: string): string =>
  `if [ -w ${dirname(dir)} ] || [ -d ${dir}/go-cache ]; then export GOCACHE="\${GOCACHE:-${dir}/go-cache}"; fi
[ -w ${dirname(dir)} ] || export CARGO_TARGET_DIR="\${CARGO_TARGET_DIR:-/tmp/target}"`;
