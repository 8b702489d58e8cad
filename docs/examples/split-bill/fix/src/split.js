/** Each person's share of a bill, in cents. The first people pay the cents that are left over. */
export function split(cents, people) {
  if (people < 1) throw new RangeError("Somebody has to pay.");
  const share = Math.floor(cents / people);
  return Array.from({ length: people }, (_, at) => share + (at < cents % people ? 1 : 0));
}
