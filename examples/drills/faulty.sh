#!/bin/sh
# Jobs that each have one common fault: faulty.sh FAULT INPUT OUTPUT [WORKERS]
set -eu
fault=$1 input=$2 result=$3/regions.csv workers=${4:-1}

# A row for each region from the sales on standard input. The argument is awk that sets `value[$2]`.
by_region() { awk -F, "$1"' END { for (r in value) printf "%s,%.9g\n", r, value[r] }'; }
sales() { awk 'FNR > 1' "$input"/*.csv; }
header() { echo region,value; }

case $fault in
workers) # Each worker counts its share of the rows, and the counts are never merged.
    { header; for worker in $(seq "$workers"); do
        sales | by_region "NR % $workers == $worker - 1 { value[\$2]++ }"
    done; } > "$result" ;;
shuffle) # The last row to be read is taken for the latest.
    { header; sales | by_region '{ value[$2] = $1 }'; } > "$result" ;;
split) # Only the first file's header is skipped.
    { header; cat "$input"/*.csv | by_region 'NR > 1 { value[$2]++ }'; } > "$result" ;;
twice) # The result is appended.
    [ -e "$result" ] || header > "$result"
    sales | by_region '{ value[$2]++ }' >> "$result" ;;
kill) # A result that has been started is taken for done.
    [ ! -e "$result" ] || exit 0
    header > "$result"
    sleep "${PAUSE:-0}"
    sales | by_region '{ value[$2]++ }' >> "$result" ;;
fault) # A file that cannot be read is passed over.
    header > "$result"
    sleep "${PAUSE:-0}"
    sales 2>/dev/null | by_region '{ value[$2]++ }' >> "$result" ;;
sum) # Floats are added one by one.
    { header; sales | by_region '{ value[$2] += $3 }'; } > "$result" ;;
variance) # The variance is the difference of two large numbers.
    { header; sales | by_region '{ n = ++count[$2]; sum[$2] += $3; squares[$2] += $3 * $3
        value[$2] = squares[$2] / n - (sum[$2] / n) ^ 2 }'; } > "$result" ;;
growth) # Every pair of sales is kept.
    { header; sales | by_region '{ for (i = 1; i <= NR; i++) pairs[NR, i] = $0 " and " $0 " " i; value[$2]++ }
        END { system("sleep ${PAUSE:-0}") }'; } > "$result" ;;
esac
