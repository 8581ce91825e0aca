#!/bin/sh
# A small pipeline of trades: pipeline.sh LANDING OUT
set -eu
landing=$1 out=$2 here=$(dirname "$0")
mkdir -p "$out"

# Raw: each day's file, under one header.
awk 'NR == 1 || FNR > 1' "$landing"/*.csv > "$out/raw.csv"

# Curated: live trades, with a signed quantity, a notional and a desk.
awk -F, -v OFS=, '
    NR == FNR { desks[$1] = $2; next }
    FNR == 1 { print "trade_id,day,account,currency,quantity,notional,desk"; next }
    $8 == "void" { next }
    {
        quantity = $4 == "S" ? -$5 : $5
        desk = $3 in desks ? desks[$3] : "Unassigned"
        print $1, $2, $9, toupper($7), quantity, sprintf("%.2f", quantity * $6), desk
    }' "$here/books.csv" "$out/raw.csv" > "$out/curated.csv"

# Mart: a position for each desk and currency.
awk -F, -v OFS=, '
    NR > 1 { key = $7 OFS $4; trades[key]++; total[key] += $6 }
    END {
        print "desk,currency,trades,notional"
        for (key in trades) print key, trades[key], sprintf("%.2f", total[key])
    }' "$out/curated.csv" > "$out/mart.csv"

# Export: what the dollar report shows, in thousands.
awk -F, -v OFS=';' '
    NR == 1 { print "Desk;Notional (k)" }
    $2 == "USD" { print $1, sprintf("%.1f", $4 / 1000) }' "$out/mart.csv" > "$out/export.csv"
