/** The key lives in the validator's database, which is in every backup and in no sandbox. */
import { generateKeyPairSync } from "node:crypto";
import type { JWK } from "jose";
import type { Db } from "../support/database.js";

export function signingKey(db: Db): JWK {
  const select = db.prepare<[], string>("SELECT jwk FROM signing_key").pluck();
  if (!select.get()) {
    const jwk = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
    db.prepare("INSERT OR IGNORE INTO signing_key VALUES (1, ?)").run(JSON.stringify(jwk));
  }
  return JSON.parse(select.get() as string) as JWK;
}
