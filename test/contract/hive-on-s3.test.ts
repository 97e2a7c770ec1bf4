import { randomUUID } from "node:crypto";
import { expect, it, onTestFinished } from "vitest";
import { SIDES } from "../../libs/sandbox/info.ts";
import { runSql } from "../../libs/sandbox/sql.ts";
import { S3Storage } from "../../libs/storage/s3/s3-storage.ts";
import { minioConfig } from "../support/minio.ts";
import { sandbox } from "../support/sandbox.ts";

it.each(SIDES)("the %s's Hive keeps tables on S3, and agrees with Skep about their files", async (side) => {
  const name = `s3_${randomUUID().slice(0, 8)}`;
  const root = `s3a://${side}/${name}`;
  const storage = new S3Storage(new Map([[side, minioConfig]]));
  const sql = (...statements: string[]): Promise<string[]> => runSql(sandbox, side, statements);
  onTestFinished(async () => {
    await sql(`drop database if exists ${name} cascade`);
    await storage.remove(root);
    await storage.close();
  });

  await sql(
    `create database ${name} location '${root}/external' managedlocation '${root}/managed'`,
    `use ${name}`,
    "create external table plain (id int) partitioned by (day string)",
    "create transactional table acid (id int) stored as orc",
  );
  expect(await storage.list(`${root}/external/plain`)).toEqual([]);
  await sql(
    `use ${name}`,
    "insert into plain partition (day='a b:c') values (1)",
    "insert into acid values (3), (4)",
    "update acid set id = 5 where id = 4",
  );
  expect(await storage.listBelow(`${root}/external/plain`, 9)).toMatchObject([{ name: "day=a b%3Ac/000000_0" }]);
  expect(await storage.list(`${root}/managed/acid`)).toHaveLength(3);

  await storage.write(`${root}/external/plain/day=a b%3Ac/added`, Buffer.from("2\n"));
  const rows = await sql(`select id from ${name}.plain`, `select id from ${name}.acid`);
  expect(rows.sort()).toEqual(["1", "2", "3", "5"]);
});
