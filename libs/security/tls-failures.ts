// The words for a TLS handshake that fails.

export interface TlsFailure {
  /** A clause with no full stop, to follow the server's name: "Redis at host:6379: PROBLEM." */
  problem: string;
  remedy: string;
}

/** Each pattern is tried on an error's code and message, since some libraries keep only one of the two. */
const FAILURES: [RegExp, TlsFailure][] = [
  [
    /SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|CERT_(UNTRUSTED|SIGNATURE_FAILURE)|INVALID_CA\b|self.signed certificate|unable to (verify the first|get (local )?issuer) certificate/,
    {
      problem: "its TLS certificate is not from an authority that Skep trusts",
      remedy: "Set `tls.caFile` to a PEM file with the certificate of the authority that signed it.",
    },
  ],
  [
    /ERR_TLS_CERT_ALTNAME_INVALID|does not match certificate's altnames/,
    {
      problem: "its TLS certificate is for another name",
      remedy: "Use a name from the certificate in the address, or give that name as `tls.serverName`.",
    },
  ],
  [
    /alert.(certificate.(required|expired|unknown|revoked)|(bad|unsupported).certificate|unknown.ca)/i,
    {
      problem: "it asks for a TLS client certificate, and got none that it accepts",
      remedy: "Set `tls.certFile` and `tls.keyFile` to a current certificate from an authority that the server trusts.",
    },
  ],
  [
    /CERT_HAS_EXPIRED|certificate has expired/,
    { problem: "its TLS certificate has expired", remedy: "Renew the certificate, or correct this machine's clock." },
  ],
  [
    /CERT_NOT_YET_VALID|certificate is not yet valid/,
    { problem: "its TLS certificate is not valid yet", remedy: "Correct the clock of this machine or of the issuer." },
  ],
  [
    /wrong.version.number|packet.length.too.long|unknown.protocol/i,
    {
      problem: "it does not speak TLS on that port",
      remedy: "Give the address of its TLS port, or turn TLS on in the server.",
    },
  ],
  [
    /disconnected before secure TLS connection/,
    {
      problem: "it closed the connection during the TLS handshake, as a server does that speaks no TLS on that port",
      remedy: "Unless it is restarting, give the address of its TLS port, or turn TLS on in the server.",
    },
  ],
  [
    /alert.(protocol.version|handshake.failure)|unsupported.protocol/i,
    {
      problem: "it refused the TLS handshake",
      remedy:
        "It must offer TLS 1.2 or newer. If it asks for a client certificate, set `tls.certFile` and `tls.keyFile`.",
    },
  ],
  [
    /key.values.mismatch/i,
    {
      problem: "Skep's TLS key does not belong to its certificate",
      remedy: "Correct `tls.certFile` or `tls.keyFile`.",
    },
  ],
];

const DEEPEST_CAUSE = 8;

/** Undefined if neither the error nor any of its causes is about TLS. */
export function explainTlsFailure(error: unknown, depth = 0): TlsFailure | undefined {
  if (!(error instanceof Error) || depth > DEEPEST_CAUSE) return undefined;
  const { code = "", errors } = error as { code?: unknown; errors?: unknown };
  const known = FAILURES.find(([pattern]) => pattern.test(`${code} ${error.message}`));
  if (known) return known[1];
  const causes: unknown[] = [error.cause, ...(Array.isArray(errors) ? errors : [])];
  return causes.map((cause) => explainTlsFailure(cause, depth + 1)).find((failure) => failure !== undefined);
}
