# Needs spark-submit on the PATH, and SPARK_MASTER set to a cluster that sees this machine's files.
datasets:
  orders: orders/

tests:
  - name: revenue is the sum of the orders that are not void
    steps:
      - run: {command: ./submit.sh orders out/revenue, within: 5m}
      - diff:
          source:
            sql: select customer, count(*) as orders, sum(amount) as revenue from orders where status <> 'void' group by customer
          target: out/revenue/
          key: [customer]

  - name: the cluster gives what one core gives, and so does a run after a crash
    steps:
      - drill:
          job: ./submit.sh $INPUT $OUTPUT $WORKERS
          input: orders
          key: [customer]
          workers: 2
          kill: {prints: writing}
