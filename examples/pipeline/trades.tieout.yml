datasets:
  landing: landing/
  books: books.csv
  raw: ${SCRATCH}/raw.csv
  curated: ${SCRATCH}/curated.csv
  mart: ${SCRATCH}/mart.csv
  export: ${SCRATCH}/export.csv

features: [trades.feature]

tests:
  - name: each stage follows from the one before
    tags: [smoke]
    steps:
      - run: {command: ./pipeline.sh landing $SCRATCH, within: 1m}
      - stages:
          - data: landing
          - data: raw
            key: [id]
          - data: curated
            mapping: curated-mapping.csv
          - data: mart
            mapping:
              group-by: [desk, currency]
              key: [desk, currency]
              columns:
                trades: count(*)
                notional: sum(notional)
          - data: export
            mapping:
              where: currency = 'USD'
              key: [Desk]
              columns:
                Notional (k): round(notional / 1000, 1)

  - name: the job does not care how its input comes
    steps:
      - drill:
          job: ./pipeline.sh $INPUT $OUTPUT
          input: landing
          output: ${OUTPUT}/mart.csv
          key: [desk, currency]
          shuffle: true
          split: 3
          twice: true
