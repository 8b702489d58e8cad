import { readFileSync } from "node:fs";
import { packagePath } from "#server/support/package.js";
import { runProcess, startProcess } from "#server/support/process.js";
import { cleanEnv } from "./cli.js";
import { tempDir, writeFiles } from "./files.js";

export const HOST = "holdout.example.com";

/** The manual's nginx site, with TLS on `port`, in front of `url`. Gives the folder of its certificate and logs. */
export async function startNginx(t, { port, url }) {
  const dir = tempDir(t);
  const env = cleanEnv(t);
  const certificate = `openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=${HOST} -addext subjectAltName=DNS:${HOST}`;
  await runProcess(["sh", "-c", `${certificate} -keyout privkey.pem -out fullchain.pem`], { cwd: dir, env });

  const site = readFileSync(packagePath("docs/examples/nginx.conf"), "utf8")
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll("/etc/ssl/holdout", dir)
    .replaceAll("http://127.0.0.1:8765", url);
  const tempPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  writeFiles(dir, {
    "nginx.conf": `daemon off; pid nginx.pid; events {} http { access_log access.log; ${tempPaths.join(" ")} ${site} }`,
  });
  const nginx = startProcess(["nginx", "-p", dir, "-e", "error.log", "-c", "nginx.conf"], { env });
  t.teardown(async () => {
    nginx.stop();
    await nginx.result;
  });

  return dir;
}
