Feature: Curated trades

  Background:
    Given the file "in/day.csv" holds:
      | id | day        | book | side | quantity | price | currency | status | account |
      | 1  | 2024-03-28 | EQ1  | B    | 10       | 2.50  | usd      | open   | 000042  |
      | 2  | 2024-03-28 | EQ2  | S    | 4        | 2.50  | USD      | open   | 000042  |
      | 3  | 2024-03-28 | EQ1  | B    | 99       | 2.50  | USD      | void   | 000007  |
      | 4  | 2024-03-28 | ZZ9  | B    | 1        | 8.00  | EUR      | open   | 000007  |
    When I run "$SUITE_DIR/pipeline.sh in out"

  @smoke
  Scenario: Void trades are dropped
    Then "out/curated.csv" has these rows:
      | trade_id |
      | 1        |
      | 2        |
      | 4        |

  Scenario: Sales net against purchases
    Then "out/mart.csv" includes these rows:
      | desk     | currency | trades | notional |
      | Equities | USD      | 2      | 15       |
    And the total of "notional" in "out/mart.csv" is 23

  Scenario Outline: Each trade has a desk
    Then "out/curated.csv" has these rows where "trade_id = <trade>":
      | desk   |
      | <desk> |

    Examples:
      | trade | desk       |
      | 1     | Equities   |
      | 4     | Unassigned |
