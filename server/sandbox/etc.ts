/** A sandbox's `/etc`. The host's own holds credentials and settings of ours, so only these parts are copied. */
import { shell } from "./scratch.js";

const COPIED = [
  "ld.so.cache localtime timezone os-release debian_version mime.types protocols services",
  "ssl/openssl.cnf ssl/certs/ca-certificates.crt ssl/certs/java pki/tls/certs crypto-policies",
  "fonts java* maven/m2.conf maven/logging mono php python3* R matplotlibrc ImageMagick-* chromium*",
].join(" ");

/** The id that a command sees as its own, whoever runs the server. */
export const INNER_ID = "1000";

const WRITE = `umask 022 && mkdir "$1" && cd /etc || exit
cp -RL --preserve=timestamps --parents ${COPIED} "$1" 2>/dev/null
cp -RP alternatives "$1" 2>/dev/null
cd "$1" &&
echo 'sandbox:x:${INNER_ID}:${INNER_ID}::/tmp:/bin/sh' >passwd &&
echo 'sandbox:x:${INNER_ID}:' >group &&
echo '127.0.0.1 localhost sandbox' >hosts &&
echo 'hosts: files' >nsswitch.conf`;

export const writeEtc = (path: string): Promise<void> => shell(WRITE, path);
