#!/bin/sh
# submit.sh ORDERS OUT [WORKERS]: runs the job on one core of this machine, or with more workers on $SPARK_MASTER.
set -eu
master='local[1]'
[ "${3:-1}" = 1 ] || master=$SPARK_MASTER
exec spark-submit --master "$master" --total-executor-cores "${3:-1}" --executor-memory 512m \
    --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=4 \
    "$(dirname "$0")/revenue.py" "$(realpath "$1")" "$(realpath -m "$2")"
