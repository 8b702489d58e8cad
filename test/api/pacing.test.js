import t from "tap";
import { createPacing } from "#server/api/pacing.js";

t.test("during a review, requests wait and go ahead together", async (t) => {
  let reviewing = false;
  const pace = createPacing(() => reviewing);
  t.equal(pace(), undefined, "otherwise nothing waits");

  reviewing = true;
  let released = 0;
  const requests = Array.from({ length: 50 }, () => pace().then(() => released++));
  await new Promise(setImmediate);
  t.equal(released, 0);
  await Promise.race(requests);
  await new Promise(setImmediate);
  t.equal(released, 50);
});
