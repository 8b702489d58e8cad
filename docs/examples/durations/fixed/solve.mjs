import { readFileSync } from "node:fs";

const SECONDS = { d: 86400, h: 3600, m: 60, s: 1 };
const text = readFileSync(0, "utf8").trim();

const fromClock = () => text.match(/\d+/g).reduce((sum, part) => sum * 60 + Number(part), 0);
const fromUnits = () =>
  text.match(/[\d.]+[dhms]/g).reduce((sum, part) => sum + Number.parseFloat(part) * SECONDS[part.at(-1)], 0);

const total = text.includes(":") ? fromClock() : fromUnits();
console.log(text.startsWith("-") ? -total : total);
