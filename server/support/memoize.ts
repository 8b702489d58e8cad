/** Makes a value at first use, for every caller. A failure is not kept, so the next use tries again. */
export function memoize<Value>(make: () => Promise<Value>): () => Promise<Value> {
  let made: Promise<Value> | undefined;
  return () =>
    (made ??= make().catch((error: unknown) => {
      made = undefined;
      throw error;
    }));
}

/** `memoize` for a value that must be disposed of. `close` does nothing unless it was made. */
export function openOnce<Value>(
  open: () => Promise<Value>,
  dispose: (value: Value) => Promise<unknown> | undefined,
) {
  let opening: Promise<Value> | undefined;
  return {
    get: memoize(() => (opening = open())),
    close: async (): Promise<void> => {
      await opening?.then(dispose, () => {});
    },
  };
}
