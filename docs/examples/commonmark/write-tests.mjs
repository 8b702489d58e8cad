import { tests } from "commonmark-spec";

// The spec draws each tab as an arrow.
for (const test of tests) console.log(JSON.stringify(test).replaceAll("→", "\\t"));
