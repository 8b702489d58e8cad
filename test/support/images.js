import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { Header } from "tar";
import { tempDir } from "./files.js";

const APPLETS =
  "sh env cat cp ls tr mkdir mkfifo rm ln mv chmod echo printf test grep sed sleep head wc find touch id pwd";

const entry = (path, type, rest = {}, body = Buffer.alloc(0)) => {
  const header = new Header({
    path,
    type,
    mode: 0o755,
    uid: 0,
    gid: 0,
    mtime: new Date(0),
    size: body.length,
    ...rest,
  });
  header.encode();
  return Buffer.concat([header.block, body, Buffer.alloc(-body.length & 511)]);
};

/** A layer's tar. A value is a file's content, `{ link }` for a symbolic link, or `{ hard }` for a hard one. */
export const layerOf = (files) =>
  Buffer.concat([
    ...Object.entries(files).map(([path, value]) => {
      if (value.hard) return entry(path, "Link", { linkpath: value.hard });
      return typeof value.link === "string"
        ? entry(path, "SymbolicLink", { linkpath: value.link })
        : entry(path, "File", {}, Buffer.from(value));
    }),
    Buffer.alloc(1024),
  ]);

/** A shell and its tools, with no C library, Node.js or git. */
export const busyboxLayer = () =>
  layerOf({
    "bin/busybox": readFileSync("/bin/busybox"),
    ...Object.fromEntries(APPLETS.split(" ").map((name) => [`bin/${name}`, { link: "busybox" }])),
  });

/** An OCI layout with one image. `config` takes `Env` and `WorkingDir`. */
export function ociLayout(t, layers, config = {}) {
  const files = { "oci-layout": '{"imageLayoutVersion":"1.0.0"}' };
  function blob(kind, content) {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const hash = createHash("sha256").update(bytes).digest("hex");
    files[`blobs/sha256/${hash}`] = bytes;
    return { mediaType: `application/vnd.oci.image.${kind}`, digest: `sha256:${hash}`, size: bytes.length };
  }
  const stored = layers.map((layer) => blob("layer.v1.tar", layer));
  const rootfs = { type: "layers", diff_ids: stored.map(({ digest }) => digest) };
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const manifest = {
    schemaVersion: 2,
    config: blob("config.v1+json", { architecture, os: "linux", config, rootfs }),
    layers: stored,
  };
  files["index.json"] = JSON.stringify({ schemaVersion: 2, manifests: [blob("manifest.v1+json", manifest)] });
  return tempDir(t, files);
}

export const copyImage = (layout, to) =>
  execFileSync("skopeo", ["copy", "-q", "--dest-tls-verify=false", `oci:${layout}`, to]);
