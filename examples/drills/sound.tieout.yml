datasets:
  sales: sales/

tests:
  - name: a sound job passes every drill
    steps:
      - drill:
          job: ./sound.sh $INPUT $OUTPUT $WORKERS
          input: sales
          key: [region]
          workers: 4
          shuffle: true
          split: 3
          twice: true
          numeric: {columns: [amount], unshifted: [variance]}
      - drill:
          job: ./sound.sh $INPUT $OUTPUT 1
          env: {PAUSE: 0.5}
          input: sales
          key: [region]
          kill: true
          fault: kill $JOB_PID
          growth: {memory: 2}
