import { readFileSync } from "node:fs";

const SECONDS = { d: 86400, h: 3600, m: 60, s: 1 };
const text = readFileSync(0, "utf8").trim();

const parts = text.match(/\d+[dhms]/g).map((part) => Number.parseInt(part, 10) * SECONDS[part.at(-1)]);
const total = parts.reduce((sum, part) => sum + part, 0);
console.log(text.startsWith("-") ? -total : total);
