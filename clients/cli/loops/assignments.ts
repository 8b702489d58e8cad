import { InvalidArgumentError } from "commander";
import type { Fields } from "../../../server/loops/index.js";
import { jsonIn } from "../../../server/support/json.js";

export function splitAssignment(text: string): [name: string, value: string] {
  const at = text.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  return [text.slice(0, at), text.slice(at + 1)];
}

/** Collects `NAME=VALUE` flags. A value is JSON if it reads as JSON, and otherwise text. */
export function assignments(text: string, earlier: Fields = {}): Fields {
  const [name, value] = splitAssignment(text);
  const json = jsonIn(value);
  return { ...earlier, [name]: json === undefined ? value : json };
}
