import { test } from "vitest";
import { hive } from "../support/end-to-end.ts";
import { expectRows, shareDeployment } from "./support/shared-deployment.ts";
import { streamed } from "./support/stages.ts";

const { skep, database, elsewhere, sql } = shareDeployment();

test("a struct column gains a field, in the table and in its partitions", async () => {
  await hive.write(`${elsewhere}/day=mon/rows`, "ann:7\n");
  await sql(
    `create external table people (person struct<name:string>) partitioned by (day string)
     row format delimited collection items terminated by ':' location '${elsewhere}'`,
    "alter table people add partition (day = 'mon')",
  );
  skep.start("run");
  await skep.wait();
  await expectRows(database, "people", ['{"name":"ann"}\tmon']);

  await sql("alter table people change person person struct<name:string,age:int> cascade");
  await streamed(database);
  await expectRows(database, "people", ['{"name":"ann","age":7}\tmon']);
});
