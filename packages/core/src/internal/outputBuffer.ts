export interface Output {
  /** Output over the limit is cut to its start, a line that says how much was dropped, and its end. */
  readonly text: string
  readonly droppedBytes: number
}

/** Keeps the start and the end of a byte stream: the first error and the final summary matter most. */
export class OutputBuffer {
  readonly #head: Array<Uint8Array> = []
  #tail: Array<Uint8Array> = []
  #headRoom: number
  readonly #tailLimit: number
  #tailBytes = 0
  #droppedBytes = 0

  constructor(maxBytes: number) {
    this.#headRoom = Math.ceil(maxBytes / 2)
    this.#tailLimit = maxBytes - this.#headRoom
  }

  append(chunk: Uint8Array): void {
    const forHead = Math.min(this.#headRoom, chunk.length)
    if (forHead > 0) this.#head.push(chunk.subarray(0, forHead))
    this.#headRoom -= forHead
    if (forHead === chunk.length) return
    this.#tail.push(chunk.subarray(forHead))
    this.#tailBytes += chunk.length - forHead
    // Trimming only at twice the limit keeps the work linear in the input.
    if (this.#tailBytes > 2 * this.#tailLimit) this.#trim()
  }

  output(): Output {
    this.#trim()
    const gap = this.#droppedBytes === 0 ? [] : [Buffer.from(`\n[${this.#droppedBytes} bytes dropped]\n`)]
    const text = Buffer.concat([...this.#head, ...gap, ...this.#tail]).toString()
    return { text, droppedBytes: this.#droppedBytes }
  }

  #trim(): void {
    const excess = this.#tailBytes - this.#tailLimit
    if (excess <= 0) return
    let left = excess
    this.#tail = this.#tail.flatMap((chunk) => {
      const rest = chunk.subarray(left)
      left = Math.max(0, left - chunk.length)
      return rest.length === 0 ? [] : [rest]
    })
    this.#tailBytes -= excess
    this.#droppedBytes += excess
  }
}
