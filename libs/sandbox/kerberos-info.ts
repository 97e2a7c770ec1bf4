/** What a client needs in order to use a sandbox that has Kerberos. The paths are absolute. */
export interface KerberosInfo {
  krb5Conf: string;
  /** Skep's. Its tickets last two minutes. */
  principal: string;
  keytab: string;
  metastorePrincipal: string;
  /** WebHDFS's self-signed certificate, as PEM. */
  caFile: string;
}
