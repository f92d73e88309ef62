/** Decides which hosts and addresses the proxy may reach. It opens no connection. */
import ipaddr from "ipaddr.js"

export interface Destination {
  /** A name in lower case with no final dot, or an address without brackets. */
  readonly host: string
  readonly port: number
}

/** `URL` gives each name and address one spelling, also those in hexadecimal or octal. */
const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$|\.$/g, "")

const portOf = (authority: string): number | undefined => {
  const port = /:(\d+)$/.exec(authority)?.[1]
  return port === undefined ? undefined : Number(port)
}

/** Reads `host:port`, or `host` with the usual port. */
export const destinationOf = (authority: string, usualPort: number): Destination | undefined =>
  /^[\w.:[\]-]+$/.test(authority) && URL.canParse(`http://${authority}`)
    ? { host: hostOf(new URL(`http://${authority}`)), port: portOf(authority) ?? usualPort }
    : undefined

export const spell = ({ host, port }: Destination): string =>
  `${host.includes(":") ? `[${host}]` : host}:${port}`

/** Only our own code puts this on a list. It allows no special address. */
export const ANY_PUBLIC_HOST = "*"

export const isListed = (allowed: ReadonlyArray<string>, { host, port }: Destination): boolean =>
  allowed.some((entry) => {
    const listed = destinationOf(entry.replace(/^\*\./, ""), port)
    if (listed?.port !== port) return false
    return entry.startsWith("*.")
      ? host.endsWith(`.${listed.host}`) && !ipaddr.isValid(host)
      : host === listed.host
  })

/** No machine has these addresses. Transparent proxies answer for every name with one of them. */
const STAND_INS = ["198.18.0.0/15", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"].map((range) =>
  ipaddr.parseCIDR(range),
)

const isPublic = (address: ipaddr.IPv4 | ipaddr.IPv6): boolean =>
  address.range() === "unicast" ||
  (address.kind() === "ipv4" && STAND_INS.some((range) => address.match(range)))

/** A loopback, private, link-local or otherwise special address may be reached only if the user gave that address. */
export const mayReach = (allowed: ReadonlyArray<string>, address: string, port: number): boolean => {
  const parsed = ipaddr.process(address)
  return isPublic(parsed) || [address, parsed.toString()].some((host) => isListed(allowed, { host, port }))
}

/** The sandbox's own loopback stays direct, apart from a name of it by which the user means the host's. */
export const proxyVariables = (
  allowed: ReadonlyArray<string>,
  origin: string,
): Readonly<Record<string, string>> => {
  const named = allowed.map((entry) => destinationOf(entry, 0)?.host)
  const direct = ["localhost", "127.0.0.1", "::1", "sandbox"]
    .filter((host) => !named.includes(host))
    .join(",")
  const lower = Object.entries({ http_proxy: origin, https_proxy: origin, no_proxy: direct })
  return Object.fromEntries([
    ...lower,
    ...lower.map(([name, value]) => [name.toUpperCase(), value]),
    ["NODE_USE_ENV_PROXY", "1"],
  ])
}
