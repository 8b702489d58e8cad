/** Rewrites JSON text in time that is linear whatever it holds, since a deliverable wrote it. */

const NUMBER_OR_STRING = /"[^"]*"?|-?\d[\d.eE+-]*/g;
const NOT_FINITE_OR_STRING = /"[^"]*"?|NaN|-?Infinity/g;

/** Spells `\"` and `\\` another way, after which a string ends at the next quote. */
const withPlainQuotes = (json: string): string =>
  json.replace(/\\["\\]/g, (pair) => (pair === '\\"' ? "\\u0022" : "\\u005c"));

const isString = (token: string): boolean => token.startsWith('"');

/** Parses valid JSON, giving each number as "n" and its digits, and each string as "s" and its text. */
export const parseKeepingDigits = (json: string): unknown =>
  JSON.parse(
    withPlainQuotes(json).replace(NUMBER_OR_STRING, (token) =>
      isString(token) ? `"s${token.slice(1)}` : `"n${token}"`,
    ),
  );

/** Python writes NaN and Infinity bare, which is not JSON. */
export const quoteNotFinite = (json: string): string =>
  withPlainQuotes(json).replace(NOT_FINITE_OR_STRING, (token) => (isString(token) ? token : `"${token}"`));
