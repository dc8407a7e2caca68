"""A suite's queries on Spark, in one warm process on all cores."""
import os
from pyspark.sql import SparkSession
from suite import order, time_queries

cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
spark = (SparkSession.builder.master(f"local[{cores}]").config("spark.driver.memory", "12g").config("spark.ui.enabled", "false")
         .config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1")
         .config("spark.sql.shuffle.partitions", str(8 * cores)).getOrCreate())
spark.sparkContext.setLogLevel("ERROR")
for name, folder in order["tables"].items():
    spark.read.parquet(folder).createOrReplaceTempView(name)


def rows_of(sql):
    result = spark.sql(sql)
    return result.columns, result.collect()


time_queries(rows_of)
