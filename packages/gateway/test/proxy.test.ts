import { once } from "node:events"
import { createServer, request } from "node:http"
import { connect } from "node:net"
import { text } from "node:stream/consumers"
import { expect, onTestFinished, test } from "vitest"
import { startProvider } from "../../../test/support/provider.ts"
import { proxyTo, serve } from "../../../test/support/servers.ts"
import { destinationOf, isListed, mayReach } from "../src/internal/hosts.ts"
import { openGateway } from "./support.ts"

const echo = ({ url, headers }, response) =>
  response.end(`${headers.host} ${url} ${headers["proxy-authorization"]}`)

const forward = async ({ origin }, url: string, headers = {}) => {
  const [response] = await once(request(origin, { path: url, headers }).end(), "response")
  return [response.statusCode, await text(response)]
}

const tunnel = async (
  { origin },
  authority: string,
  sent = "GET /a HTTP/1.1\r\nhost: h\r\nconnection: close\r\n\r\n",
) => {
  const [{ statusCode }, socket, head] = await once(
    request(origin, { method: "CONNECT", path: authority }).end(),
    "connect",
  )
  if (statusCode === 200) socket.write(sent)
  return [statusCode, (head + (await text(socket))).split("\r\n\r\n").at(-1)]
}

test("the proxy reaches the allowed hosts alone, and the record names them", async () => {
  const [allowed, other] = [await serve(echo), await serve(echo)]
  const byName = other.host.replace("127.0.0.1", "localhost")
  const gateway = await openGateway({ allowHosts: [allowed.host, byName] })
  expect(
    await forward(gateway, `${allowed.url}/a?b`, { host: "elsewhere", "proxy-authorization": "x" }),
  ).toEqual([200, `${allowed.host} /a?b undefined`])
  expect(await tunnel(gateway, allowed.host)).toEqual([200, "h /a undefined"])
  for (const [host, reason] of [
    [other.host, "not among the allowed hosts"],
    [byName, "an address of this machine"],
  ]) {
    const refused = [403, expect.stringContaining(reason)]
    expect([await forward(gateway, `http://${host}/`), await tunnel(gateway, host)]).toEqual([
      refused,
      refused,
    ])
  }
  expect([(await forward(gateway, "ftp://a/"))[0], (await tunnel(gateway, `a@${allowed.host}`))[0]]).toEqual([
    400, 400,
  ])
  expect([other.requests, new Set(gateway.refusals)]).toEqual([
    [],
    new Set([`connect ${other.host}`, `connect ${byName}`]),
  ])
  expect((await gateway.finish()).evidence).toEqual({
    gateway: { allowedHosts: [allowed.host, byName], reachedHosts: ["127.0.0.1"] },
  })
})

test("a name may lead to an address that the user gave too, and a dead host is no refusal", async () => {
  const server = await serve(echo)
  const byName = server.host.replace("127.0.0.1", "localhost")
  const gateway = await openGateway({ allowHosts: [byName, server.host] })
  expect(await tunnel(gateway, byName)).toEqual([200, "h /a undefined"])
  server.stop()
  expect([
    (await tunnel(gateway, byName))[0],
    (await forward(gateway, server.url))[0],
    gateway.refusals,
  ]).toEqual([502, 502, []])
})

test("which names are listed, and which addresses may be reached", () => {
  const allowed = ["PyPI.org", "*.example.org", "git.example.com:22", "10.0.0.5", "[fd00::5]:80"]
  const lists = (authority: string) => isListed(allowed, destinationOf(authority, 443))
  expect(
    [
      "pypi.org",
      "PYPI.ORG.:8080",
      "a.b.example.org",
      "git.example.com:22",
      "0xa.0.0.5",
      "[fd00:0::5]:80",
    ].filter((each) => !lists(each)),
  ).toEqual([])
  expect(
    [
      "a.pypi.org",
      "pypi.org.test",
      "example.org",
      "anexample.org",
      "git.example.com",
      "10.0.0.6",
      "[fd00::5]",
    ].filter(lists),
  ).toEqual([])

  const reaches = (address: string) => mayReach(allowed, address, 80)
  const special =
    "127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.6 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255"
  const special6 = ":: ::1 fe80::1 fd00::6 ::ffff:127.0.0.1 ::ffff:a00:6 64:ff9b::a00:6 2002:a00:6::"
  expect(`${special} ${special6}`.split(" ").filter(reaches)).toEqual([])
  expect(
    ["151.101.0.223", "198.18.0.7", "2a04:4e42::223", "10.0.0.5", "::ffff:10.0.0.5", "fd00::5"].filter(
      (each) => !reaches(each),
    ),
  ).toEqual([])
})

test("calls and allowed hosts go through the host's own proxy, and the model is reached through ours too", async () => {
  const [provider, site, tunnels] = [await startProvider(), await serve(echo), []]
  const plain = await serve(proxyTo(provider, site))
  const secure = createServer().on("connect", ({ url, headers }, client) => {
    tunnels.push([url, atob(headers["proxy-authorization"].slice(6))])
    client.write("HTTP/1.1 200 OK\r\n\r\n")
    client.pipe(connect(Number(site.host.split(":")[1]), "127.0.0.1")).pipe(client)
  })
  onTestFinished(() => void secure.close())
  await once(secure.listen(0, "127.0.0.1"), "listening")
  const env = {
    HTTP_PROXY: `http://me:p%40ss@${plain.host}`,
    HTTPS_PROXY: `http://me:p%40ss@127.0.0.1:${secure.address().port}`,
  }
  const gateway = await openGateway(
    { endpoint: `${provider.url}/v1/`, model: "m", allowHosts: [site.host] },
    { env },
  )
  expect(gateway.env).toMatchObject({ https_proxy: gateway.origin, NO_PROXY: "localhost,::1,sandbox" })
  expect(JSON.stringify(gateway.env)).not.toContain("p%40ss")

  const call =
    'POST /v1/responses HTTP/1.1\r\nhost: h\r\nconnection: close\r\ncontent-length: 13\r\n\r\n{"model":"m"}'
  expect((await tunnel(gateway, new URL(gateway.origin).host, call))[0]).toBe(200)
  expect([(await forward(gateway, `${site.url}/a`))[0], (await tunnel(gateway, site.host))[0]]).toEqual([
    200, 200,
  ])
  expect(plain.requests).toEqual(
    [`${provider.url}/v1/responses`, `${site.url}/a`].map((url) => ({ url, credentials: "me:p@ss" })),
  )
  expect(tunnels).toEqual([[site.host, "me:p@ss"]])
})
