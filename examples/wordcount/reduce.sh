#!/bin/sh
# The sum for each word. It serves as the combiner too.
awk -F'\t' '
    NR > 1 && $1 != word { print word "\t" count; count = 0 }
    { word = $1; count += $2 }
    END { if (NR) print word "\t" count }'
