"""A PySpark job: the revenue of each customer, without void orders.

spark-submit revenue.py ORDERS OUT
"""

import sys

from pyspark.sql import SparkSession, functions

orders_path, out_path = sys.argv[1:]
spark = SparkSession.builder.appName("revenue").getOrCreate()
orders = spark.read.csv(
    orders_path, header=True, schema="id bigint, customer string, status string, amount decimal(12, 2)"
)
revenue = (
    orders.where("status <> 'void'")
    .groupBy("customer")
    .agg(functions.count("*").alias("orders"), functions.sum("amount").alias("revenue"))
)
print("writing", flush=True)
# With "append", a run after a crash would leave two rows for a customer.
revenue.write.mode("overwrite").parquet(out_path)
spark.stop()
