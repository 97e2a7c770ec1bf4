// Reads the entries under `storage`.
import { bucketOf } from "../storage/uri.ts";
import { readEndpoint, readFileSystem, readWebHdfsUrl } from "./addresses.ts";
import { CANNED_ACLS, type Config, ENCRYPTIONS, type S3Config, type WebHdfsConfig } from "./config.ts";
import { S3_KEYS, WEBHDFS_KEYS } from "./schema.ts";
import type { Section, Setting } from "./setting.ts";
import { readSwitch, readUser } from "./values.ts";

export function readStorage(setting: Setting | undefined): Config["storage"] {
  const storage: Config["storage"] = new Map();
  for (const { key, value } of setting?.entries() ?? []) {
    const fileSystem = readFileSystem(key);
    if (storage.has(fileSystem)) key.fail(`is a second entry for ${fileSystem}`, "Keep one of the two.");
    storage.set(fileSystem, bucketOf(fileSystem) === undefined ? readWebHdfs(value) : readS3(value));
  }
  return storage;
}

function readWebHdfs(setting: Setting): WebHdfsConfig {
  const { required, optional } = setting.section(WEBHDFS_KEYS);
  const webhdfs = [...new Set(required("webhdfs", '"http://host:9870"').list().map(readWebHdfsUrl))];
  return { webhdfs, ...readUser(optional("user")) };
}

function readS3(setting: Setting): S3Config {
  const section = setting.section(S3_KEYS);
  const { optional } = section;
  const config: S3Config = {
    endpoint: readEndpoint(optional("endpoint")),
    region: readMatching(optional("region"), /^[a-z0-9][a-z0-9-]*$/i, "a region", "eu-west-1"),
    pathStyle: readSwitch(optional("pathStyle")),
    keys: readKeys(section),
    profile: optional("profile")?.text(),
    roleArn: readMatching(optional("roleArn"), /^arn:\S+:role\/\S+$/, "a role's ARN", "arn:aws:iam::ACCOUNT:role/NAME"),
    stsEndpoint: readEndpoint(optional("stsEndpoint")),
    encryption: readChoice(optional("encryption"), ENCRYPTIONS),
    kmsKeyId: optional("kmsKeyId")?.text(),
    acl: readChoice(optional("acl"), CANNED_ACLS),
  };
  if (config.keys) optional("profile")?.fail("is given beside accessKeyId", "Keep one of the two.");
  if (!config.roleArn) optional("stsEndpoint")?.fail("has no use without roleArn", "Add roleArn, or remove it.");
  if (config.encryption !== "aws:kms") {
    optional("kmsKeyId")?.fail("has no use with this encryption", 'Add `encryption: "aws:kms"`, or remove it.');
  }
  return config;
}

function readKeys({ optional, required }: Section<keyof typeof S3_KEYS>): S3Config["keys"] {
  const sessionToken = optional("sessionToken")?.text();
  if (!optional("accessKeyId") && !optional("secretAccessKey") && sessionToken === undefined) return undefined;
  return {
    accessKeyId: required("accessKeyId", `"\${AWS_ACCESS_KEY_ID}"`).text(),
    secretAccessKey: required("secretAccessKey", `"\${AWS_SECRET_ACCESS_KEY}"`).text(),
    ...(sessionToken !== undefined && { sessionToken }),
  };
}

function readMatching(setting: Setting | undefined, shape: RegExp, title: string, example: string): string | undefined {
  if (setting && !shape.test(setting.text())) setting.refuse(`is not ${title}`, `Write it as ${example}.`);
  return setting?.text();
}

function readChoice<Choice>(setting: Setting | undefined, choices: readonly Choice[]): Choice | undefined {
  if (!setting) return undefined;
  const text = setting.text();
  return (
    choices.find((choice) => choice === text) ?? setting.refuse("is not known", `Use one of ${choices.join(", ")}.`)
  );
}
