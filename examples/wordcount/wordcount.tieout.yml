tests:
  - name: words are counted
    steps:
      - mapreduce:
          input: [The rows tie out, the totals tie out, 'Out, out!']
          mapper: ./map.sh
          combiner: ./reduce.sh
          reducer: ./reduce.sh
          after-map: {the: [1, 1], rows: 1, tie: [1, 1], totals: 1, out: [1, 1, 1, 1]}
          after-shuffle: {the: 2, rows: 1, tie: 2, totals: 1, out: 4}
          after-reduce: {the: 2, rows: 1, tie: 2, totals: 1, out: 4}
