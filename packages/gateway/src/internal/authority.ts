/** A certificate authority that lives in this process alone, so that the proxy can read what it records. */
import { KeyObject, webcrypto } from "node:crypto"
import { isIP } from "node:net"
import { createSecureContext, type SecureContext } from "node:tls"

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" }
const YEAR_MILLIS = 365 * 86_400_000

export interface Authority {
  readonly certificate: string
  readonly contextFor: (host: string) => Promise<SecureContext>
}

const create = async (): Promise<Authority> => {
  // The second needs the first. Neither is bundled, and the DSH plugin must load without them.
  await import("reflect-metadata")
  const x509 = await import("@peculiar/x509")
  const generate = () => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"])
  const [own, shared] = [await generate(), await generate()]
  const validity = {
    notBefore: new Date(Date.now() - YEAR_MILLIS),
    notAfter: new Date(Date.now() + YEAR_MILLIS),
    signingAlgorithm: ALGORITHM,
  }
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity,
    name: "CN=eval-guard downloads",
    keys: own,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  })
  const key = KeyObject.from(shared.privateKey).export({ type: "pkcs8", format: "pem" })
  const contextFor = async (host: string): Promise<SecureContext> => {
    const leaf = await x509.X509CertificateGenerator.create({
      ...validity,
      subject: "CN=recorded host",
      issuer: root.subject,
      publicKey: shared.publicKey,
      signingKey: own.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    })
    return createSecureContext({ key, cert: leaf.toString("pem") })
  }
  return { certificate: `${root.toString("pem")}\n`, contextFor }
}

let made: Promise<Authority> | undefined

export const authority = (): Promise<Authority> => (made ??= create())
