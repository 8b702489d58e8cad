/** Text up to this length takes a few milliseconds at worst, so it is read in place, not by the reader. */
export const SHORT_TEXT = 2 ** 16;
