import { generateKeyPairSync } from "node:crypto"
import { rootCertificates } from "node:tls"
import { expect, test } from "vitest"
import { hasSecretName, holdsCredentials } from "../src/internal/credentials.ts"

const { privateKey } = generateKeyPairSync("ed25519")

test.for(
  Object.entries({
    "pip's login": "[global]\nindex-url = https://ada:canary@index.invalid/simple\n",
    "a token in a server's path": "[global]\nindex-url = https://index.invalid/canary/simple\n",
    "npm's token": "//index.invalid/:_authToken=canary\n",
    "npm's basic login": "_auth = Y2FuYXJ5\n",
    "Maven's password": "<settings><server><password>\n  canary\n</password></server></settings>",
    "NuGet's password": '<configuration><add key="ClearTextPassword" value="canary" /></configuration>',
    "JSON's key": '{ "apiKey": "canary" }',
    "YAML's secret": "client_secret: canary\n",
    "PHP's password": "<?php $c = ['db_pass' => 'canary'];",
    "a variable": "export SERVICE_KEY='canary'\n",
    "Redis's password": "port 1\nrequirepass canary\n",
    "netrc's password": "machine a login b password canary\n",
    "a token in a comment": "# token = canary1234\n",
    "a random word": "c4n4ry0c4n4ry0c4n4ry0c4n4ry\n",
    "a password's hash": "ada:$6$salt$canary:1::\n",
    "a key in PEM": privateKey.export({ type: "pkcs8", format: "pem" }),
    "a key in DER": privateKey.export({ type: "pkcs8", format: "der" }),
    "UTF-16": Buffer.from("\ufeffpassword=canary\r\n", "utf16le"),
  }),
)("%s is a credential", ([, content]) => {
  expect(holdsCredentials(Buffer.from(content))).toBe(true)
})

test.for(
  Object.entries({
    "a switch": "PasswordAuthentication no\nstore-passwords = false\n",
    "an empty value": "mysqli.default_pw =\nmysqli.default_port = 3306\n",
    "the path of a key": "private_key = $dir/private/cakey.pem\nssl_key = /etc/ssl/private/a.key\n",
    "prose in a comment": "# Set the password: something long is best.\n",
    "a namespace": '<catalog\n  xmlns="http://example.invalid/catalog"/>',
    "a certificate": rootCertificates[0],
  }),
)("%s is none", ([, content]) => {
  expect(holdsCredentials(Buffer.from(content))).toBe(false)
})

test("a name can say that a file is secret", () => {
  const names = [
    "site.key",
    "api-token",
    "jmxremote.password",
    "auth.conf",
    "tokenizer.ini",
    "keyboard",
    "authors",
  ]
  expect(names.filter(hasSecretName)).toEqual(names.slice(0, 4))
})
