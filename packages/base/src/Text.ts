/** Formats words and numbers for people. */

/** Escapes control characters, so that untrusted text cannot steer a terminal or reorder a line. */
export const harmless = (text: string): string =>
  text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u{${character.charCodeAt(0).toString(16)}}`,
  )

export const count = (value: number): string => Math.round(value).toLocaleString("en-US")

export const plural = (value: number, noun: string): string =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`

export const duration = (seconds: number): string => {
  if (seconds > 0 && seconds < 1) return `${Math.round(seconds * 1000)} ms`
  if (seconds < 120) return `${seconds.toFixed(1)} s`
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`
}

/** Formats a number to four significant digits, or as a whole number from 1,000 up. */
export const figure = (value: number): string =>
  Math.abs(value) >= 1000 ? count(value) : `${Number(value.toPrecision(4))}`

export const bytes = (value: number): string => {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, value)) / 3))
  return `${figure(value / 1000 ** power)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`
}

/** Small sums keep two significant digits. */
export const dollars = (value: number): string =>
  `$${value.toFixed(value > 0 && value < 0.1 ? 1 - Math.floor(Math.log10(value)) : 2)}`
