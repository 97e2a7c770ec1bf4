"""Runs each line of standard input as Spark SQL against a Hive 4 metastore, and answers each with "done"."""

import sys
from pathlib import Path

from pyspark.sql import SparkSession

metastore, jar_directory = sys.argv[1:]
# Spark's own Hive client is too old for the server. hive-exec must come first, since others repeat its classes.
jars = sorted(Path(jar_directory).glob("*.jar"), key=lambda jar: not jar.name.startswith("hive-exec"))
spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.hadoop.hive.metastore.uris", metastore)
    .config("spark.sql.hive.metastore.version", "4.1.0")
    .config("spark.sql.hive.metastore.jars", "path")
    .config("spark.sql.hive.metastore.jars.path", ",".join(jar.as_uri() for jar in jars))
    .config("spark.sql.sources.partitionOverwriteMode", "dynamic")
    .config("spark.hadoop.dfs.replication", "1")
    .enableHiveSupport()
    .getOrCreate()
)
for statement in sys.stdin:
    spark.sql(statement).collect()
    print("done", flush=True)
