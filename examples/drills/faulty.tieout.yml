# Each of these tests expects its drill to fail. `--var verdict=pass` shows what the drill finds.
variables:
  verdict: fail

datasets:
  sales: sales/

tests:
  - name: workers that do not merge
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh workers $INPUT $OUTPUT $WORKERS
          input: sales
          key: [region]
          workers: 4

  - name: a result that depends on order
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh shuffle $INPUT $OUTPUT
          input: sales
          key: [region]
          shuffle: true

  - name: headers read as rows
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh split $INPUT $OUTPUT
          input: sales
          key: [region]
          split: 3

  - name: a load that appends
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh twice $INPUT $OUTPUT
          input: sales
          key: [region]
          twice: true

  - name: half a result taken for done
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh kill $INPUT $OUTPUT
          input: sales
          key: [region]
          env: {PAUSE: 0.5}
          kill: true

  - name: a lost file passed over
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh fault $INPUT $OUTPUT
          input: sales
          key: [region]
          env: {PAUSE: 0.5}
          fault: rm $INPUT/sales.csv

  - name: a sum of floats
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh sum $INPUT $OUTPUT
          input: sales
          key: [region]
          numeric: [amount]

  - name: a variance by squares
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh variance $INPUT $OUTPUT
          input: sales
          key: [region]
          numeric: {columns: [amount], unshifted: [value]}

  - name: memory for every pair
    steps:
      - expect: ${verdict}
        drill:
          job: ./faulty.sh growth $INPUT $OUTPUT
          input: sales
          key: [region]
          env: {PAUSE: 0.5}
          growth: {memory: 2}
