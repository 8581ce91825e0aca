"""Writes the example files: 2,000 made-up orders, and a migration of them with four faults. Needs duckdb."""

from pathlib import Path

import duckdb

ORDERS = """
    SELECT 10001 + i AS order_id,
           DATE '2024-03-04' + (i // 72)::INT AS day,
           ['EU', 'US', 'APAC'][1 + (i * 7 // 3) % 3] AS region,
           ['Ada', 'Björn', 'Chloé', 'Dev', 'Émile', 'Fatima', 'Goro'][1 + i * i % 13 % 7] || ' ' || chr((65 + i * 5 % 26)::INT) || '.' AS customer,
           (5 + i * 7919 % 49500 / 100)::DECIMAL(10, 2) AS amount,
           DATE '2024-03-04' + (i // 72)::INT + to_seconds(25200 + i * 613 % 50400) AS created_at,
           CASE WHEN i % 131 = 17 THEN 'Leave with the neighbour at number ' || 2 + i % 90 || ' if nobody is in by Friday'
                WHEN i % 9 = 0 THEN 'Gift' END AS note
    FROM range(2000) t(i)"""

MIGRATED = """
    SELECT * REPLACE (
        CASE WHEN region = 'US' AND day >= '2024-03-25' THEN created_at - INTERVAL 5 HOUR ELSE created_at END AS created_at,
        CASE WHEN order_id % 400 = 123 THEN NULL ELSE amount END AS amount,
        left(note, 40) AS note)
    FROM orders WHERE day <> '2024-03-17' ORDER BY region, order_id"""


def main() -> None:
    folder = Path(__file__).parent
    duckdb.sql(f"CREATE TABLE orders AS {ORDERS}")
    duckdb.sql(f"COPY orders TO '{folder}/orders-legacy.csv'")
    duckdb.sql(f"COPY ({MIGRATED}) TO '{folder}/orders-migrated.parquet'")


if __name__ == "__main__":
    main()
