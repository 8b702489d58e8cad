/** Each person's share of a bill, in cents. */
export function split(cents, people) {
  if (people < 1) throw new RangeError("Somebody has to pay.");
  return Array.from({ length: people }, () => Math.floor(cents / people));
}
