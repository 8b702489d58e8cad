import { resolve } from "node:path";
import { linkedImageDir } from "../sandbox/image/store.js";
import type { Sandbox } from "../sandbox/types.js";
import { isImagePath, layoutOf } from "../task/layout.js";
import type { SheetFile } from "../task/sheet.js";
import { createRelayedSandbox, type RelayedSettings } from "./relayed-sandbox.js";

interface Described {
  /** The sheet's folder, which its paths are relative to. */
  dir: string;
  sheet: Pick<SheetFile, "runtime" | "services">;
  hiddenPaths: readonly string[];
}

/** The sandbox that a sheet describes. */
export const projectSandbox = (project: Described, env: NodeJS.ProcessEnv): Sandbox =>
  createRelayedSandbox(sandboxSettings(project), env);

export const imageSourceOf = (dir: string, image: string): string =>
  isImagePath(dir, image) ? resolve(dir, image) : image;

export function sandboxSettings({
  dir,
  sheet: { runtime, services },
  hiddenPaths,
}: Described): RelayedSettings {
  const absolute = (path: string): string => resolve(dir, path);
  const located = Object.entries(services).map(
    ([name, service]) =>
      [name, { ...service, key_file: service.key_file && absolute(service.key_file) }] as const,
  );
  const { image: source, image_digest: digest, image_hidden: hidden, ...rest } = runtime;
  const image = digest
    ? {
        digest,
        hidden,
        source: source ? imageSourceOf(dir, source) : undefined,
        dir: linkedImageDir(layoutOf(dir).imageFile),
      }
    : undefined;
  return {
    runtime: { ...rest, image, mounts: runtime.mounts.map(absolute), path: runtime.path.map(absolute) },
    services: Object.fromEntries(located),
    hiddenPaths: [...hiddenPaths, ...located.flatMap(([, service]) => service.key_file ?? [])],
  };
}
