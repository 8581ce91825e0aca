#!/bin/sh
# Figures for each region: sound.sh INPUT OUTPUT WORKERS. PAUSE stands for the time that a large job takes to write.
set -eu
input=$1 output=$2 workers=$3

# Each worker takes whole regions.
for worker in $(seq "$workers"); do
    awk -F, -v worker="$worker" -v workers="$workers" '
        function abs(x) { return x < 0 ? -x : x }
        FNR == 1 { next }
        !($2 in owner) { owner[$2] = regions++ % workers + 1 }
        owner[$2] == worker {
            r = $2; x = $3; n[r]++
            if ($1 + 0 > latest[r]) latest[r] = $1 + 0
            # What each addition loses is kept, and the variance is taken about the running mean.
            next_sum = sum[r] + x
            lost[r] += abs(sum[r]) >= abs(x) ? (sum[r] - next_sum) + x : (x - next_sum) + sum[r]
            sum[r] = next_sum
            step = x - mean[r]; mean[r] += step / n[r]; squares[r] += step * (x - mean[r])
        }
        END { for (r in n) printf "%s,%d,%d,%.2f,%.9g\n", r, n[r], latest[r], sum[r] + lost[r], squares[r] / n[r] }
    ' "$input"/*.csv > "$output/_part-$worker" &
done
wait

# The result takes its place in one move, once it is whole.
echo region,sales,latest,total,variance > "$output/_result"
sleep "${PAUSE:-0}"
cat "$output"/_part-* >> "$output/_result"
mv "$output/_result" "$output/regions.csv"
rm "$output"/_part-*
