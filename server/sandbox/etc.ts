/** A sandbox's `/etc`. The host's own holds credentials and settings of ours, so only these parts are copied. */
import { existsSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";
import { join } from "node:path";
import { shell } from "./scratch.js";

const COPIED = [
  "ld.so.cache localtime timezone os-release debian_version mime.types protocols services",
  "ssl/openssl.cnf ssl/certs/java pki/java pki/tls/certs pki/tls/cert.pem crypto-policies",
  "fonts java* maven/m2.conf maven/logging mono php python3* R matplotlibrc ImageMagick-* chromium*",
].join(" ");

/** The certificate authorities that the host trusts, as Debian, Fedora (new and old) and SUSE keep them. */
const BUNDLES = [
  "ssl/certs/ca-certificates.crt",
  "pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "pki/tls/certs/ca-bundle.crt",
  "ssl/ca-bundle.pem",
] as const;

/** Where a sandbox finds them, whatever the host. */
export const CERTIFICATES = `/etc/${BUNDLES[0]}`;

export const hostCertificates = (hostEtc = "/etc"): string | undefined =>
  BUNDLES.map((bundle) => join(hostEtc, bundle)).find((file) => existsSync(file));

/** The id that a command sees as its own, whoever runs the server. */
export const INNER_ID = "1000";

const WRITE = `umask 022 && mkdir "$1" && cd /etc || exit
cp -RL --preserve=timestamps --parents ${COPIED} "$1" 2>/dev/null
cp -RP alternatives "$1" 2>/dev/null
cd "$1" && mkdir -p ssl/certs &&
echo 'sandbox:x:${INNER_ID}:${INNER_ID}::/tmp:/bin/sh' >passwd &&
echo 'sandbox:x:${INNER_ID}:' >group &&
echo '127.0.0.1 localhost sandbox' >hosts &&
echo 'hosts: files' >nsswitch.conf`;

export async function writeEtc(path: string, certificates = hostCertificates()): Promise<void> {
  await shell(WRITE, path);
  if (!certificates) return;
  await copyFile(certificates, join(path, BUNDLES[0]));
  await chmod(join(path, BUNDLES[0]), 0o644);
}
