#!/bin/sh
# Each word, with a count of 1.
tr -cs '[:alpha:]' '\n' | awk 'NF { print tolower($0) "\t" 1 }'
