import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface KeyPair {
  certFile: string;
  keyFile: string;
}

/** Makes certificates with openssl, in `directory`. The server's is for 127.0.0.1 and for the name store.test. */
export function makeCertificates(directory: string) {
  const openssl = (words: string): unknown =>
    execFileSync("openssl", words.split(" "), { cwd: directory, stdio: "pipe" });
  const request = (name: string): string =>
    `req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key`;
  const filesOf = (name: string): KeyPair => ({
    certFile: join(directory, `${name}.pem`),
    keyFile: join(directory, `${name}.key`),
  });
  const selfSigned = (name: string): KeyPair => {
    openssl(`${request(name)} -x509 -days 2 -out ${name}.pem`);
    return filesOf(name);
  };
  const signed = (name: string, days: number): KeyPair => {
    openssl(`${request(name)} -out ${name}.csr`);
    openssl(
      `x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -CAcreateserial -days ${days} -extfile names -out ${name}.pem`,
    );
    return filesOf(name);
  };
  writeFileSync(join(directory, "names"), "subjectAltName=IP:127.0.0.1,DNS:store.test\n");
  const caFile = selfSigned("ca").certFile;
  // With no days, it expires as it is made.
  const expired = signed("expired", 0);
  const server = signed("server", 2);
  const serverBundle = join(directory, "bundle.pem");
  writeFileSync(serverBundle, readFileSync(server.keyFile, "utf8") + readFileSync(server.certFile, "utf8"));
  return { caFile, server, serverBundle, expired, client: signed("skep", 2), stranger: selfSigned("stranger") };
}
