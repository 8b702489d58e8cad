/** The grader, or a runner, cannot do its part. Its log may quote tests, so it stays out of the message. */
export class MeasuringFault extends Error {
  /** Whether the deliverable could have brought this about. */
  readonly derailed: boolean;
  readonly #log: string;

  constructor(message: string, log: string, derailed: boolean) {
    super(message);
    this.#log = log;
    this.derailed = derailed;
  }

  /** For the owner alone. */
  get log(): string {
    return this.#log;
  }
}
