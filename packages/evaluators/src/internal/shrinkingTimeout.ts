/** Time limits that shrink once a submission has shown that it hangs, so that grading it does not take hours. */

const HANGS_FORGIVEN = 2

export class ShrinkingTimeout {
  #hangs = 0

  /** The seconds that a step gets now, out of those that the task allows. */
  limit(seconds: number): number {
    return this.#hangs < HANGS_FORGIVEN ? seconds : seconds / 10
  }

  noteHang(): void {
    this.#hangs += 1
  }
}
