/** The variables that lead each package manager to the install proxy. */
import { CERTIFICATES, hostCertificates } from "../sandbox/etc.js";

/** Services take the ports after it. They are ones that nobody would choose for `runner.port`. */
export const PROXY_PORT = 29_437;

const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;

/** Java reads no variable for a proxy, and by default goes round one for loopback addresses. */
const JAVA_PROXY = [
  ...["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${PROXY_PORT}`),
  "-Dhttp.nonProxyHosts= -Daether.connector.http.useSystemProperties=true",
].join(" ");

/** These tools bring their own list of authorities, which would lack that of a company's mirror. */
const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "PIP_CERT", "SSL_CERT_FILE"];

/** `own` is the sheet's `runtime.env`. */
export function installEnv(own: Readonly<Record<string, string>> = {}): Record<string, string> {
  const certificates = hostCertificates();
  const defaults = {
    ...Object.fromEntries(CERTIFICATE_VARIABLES.map((name) => [name, certificates && CERTIFICATES])),
    UV_DEFAULT_INDEX: own.PIP_INDEX_URL,
    UV_INDEX: own.PIP_EXTRA_INDEX_URL,
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  return {
    ...Object.fromEntries(
      Object.entries(defaults).flatMap(([name, value]) => (value ? [[name, own[name] ?? value]] : [])),
    ),
    ...Object.fromEntries(
      ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map((name) => [name, PROXY_URL]),
    ),
    ...Object.fromEntries(
      ["MAVEN_OPTS", "GRADLE_OPTS"].map((name) => [name, `${own[name] ?? ""} ${JAVA_PROXY}`.trim()]),
    ),
  };
}
