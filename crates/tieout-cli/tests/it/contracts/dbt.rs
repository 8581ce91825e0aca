//! dbt's tests.

use serde_json::json;

use super::{assert_caught, assert_refused, check, shop, verdicts};

#[test]
fn tests_and_constraints_in_either_syntax() {
    let sandbox = shop();
    sandbox.write(
        "rules.yml",
        r#"
version: 2
models:
  - name: orders
    description: '{{ doc("orders") }}'
    config: {contract: {enforced: true}}
    constraints:
      - {type: check, name: in time, expression: shipped >= placed}
      - {type: primary_key, columns: [code, placed]}
      - {type: foreign_key, columns: [customer], expression: "{{ target.schema }}.customers (id)"}
    tests:
      - unique: {column_name: "status || '-' || placed", name: one a day}
    columns:
      - name: id
        data_type: bigint
        tests: &key [unique, not_null]
      - name: customer
        constraints: [{type: foreign_key, name: known, to: "ref('customers')", to_columns: [id]}]
        data_tests:
          - relationships:
              arguments: {to: "ref('customers')", field: id}
          - not_null:
              config: {where: "status = 'closed'"}
      - name: STATUS
        tests:
          - accepted_values: {values: [open, closed, NO]}
          - {test_name: accepted_values, name: never void, values: ["'open'", "'closed'"], quote: false}
      - {name: amount, data_type: "numeric(9, 2)", constraints: [{type: not_null}]}
      - {name: code, tests: *key}
      - {name: placed}
      - {name: shipped}
      - {name: note}
"#,
    );
    let faults = "
        /2,10,closed,7.50,AB-2,2024-03-02 => /1,99,open,x,AB-1,2024-03-01 : id.unique, code.unique, amount.type, one a day
        AB-2,2024-03-02 => AB-1,2024-03-01 : code,placed.primary_key
        /2,10 => /2.5,99 : id.type, customer.relationships, known, customer.foreign_key
        2,10,closed,7.50,AB-2,2024-03-02 => ,,closed,,, : id.not_null, customer.not_null, amount.not_null, placed.not_null
        AB-2 => \"\" : code.not_null, code.not_null (2)
        open,2.50 => void,2.50 : STATUS.accepted_values, never void
        2024-03-05 => 2024-02-05 : in time
        ,note => ,remark : contract.present, contract.only";
    assert_caught(&sandbox, "orders.csv", faults);
}

#[test]
fn those_of_dbt_utils() {
    let sandbox = shop();
    sandbox.write(
        "rules.yml",
        r#"
models:
  - name: orders
    tests:
      - dbt_utils.expression_is_true: {expression: shipped > placed}
      - dbt_utils.unique_combination_of_columns: {combination_of_columns: [customer, amount]}
      - dbt_utils.recency: {field: placed, datepart: day, interval: 1}
      - dbt_utils.equal_rowcount: {compare_model: "ref('copy')"}
      - dbt_utils.fewer_rows_than: {compare_model: "ref('customers')", where: "status = 'open'"}
      - dbt_utils.equality: {compare_model: "ref('copy')", exclude_columns: [note]}
      - dbt_utils.mutually_exclusive_ranges: {lower_bound_column: placed, upper_bound_column: shipped, gaps: not_allowed}
    columns:
      - name: id
        tests: [dbt_utils.sequential_values]
      - name: placed
        tests:
          - dbt_utils.sequential_values: {datepart: day}
          - dbt_utils.accepted_range: {min_value: "'2024-01-01'", max_value: current_date}
      - name: amount
        tests:
          - dbt_utils.accepted_range: {min_value: 0, max_value: 11, inclusive: false}
          - dbt_utils.expression_is_true: {expression: "< 50"}
      - name: status
        tests:
          - dbt_utils.not_constant
          - dbt_utils.not_empty_string
          - dbt_utils.not_accepted_values: {values: [void]}
          - dbt_utils.cardinality_equality: {to: "ref('copy')", field: status}
      - name: customer
        tests:
          - dbt_utils.at_least_one: {group_by_columns: [status]}
          - dbt_utils.not_null_proportion: {at_least: 0.75}
          - dbt_utils.relationships_where: {to: "ref('customers')", field: id, to_condition: active, from_condition: id > 1}
"#,
    );
    let faults = "
        2024-03-03,x => 2024-03-02,x : expression_is_true, equality, mutually_exclusive_ranges
        1,10,open,5.00 => 1,,open,2.50 : unique_combination_of_columns, customer.at_least_one, customer.not_null_proportion
        CD-4,2024-03-04 => CD-4,2024-03-03 : recency, placed.sequential_values
        CD-4,2024-03-04 => CD-4,2024-03-06 : placed.accepted_range
        z/ => z/6,12,void,50,,,,/ : equal_rowcount, id.sequential_values, amount.expression_is_true, customer.relationships_where
        closed => open : fewer_rows_than, status.not_constant, status.cardinality_equality
        open,2.50 => void,0 : amount.accepted_range, status.not_accepted_values
        open,2.50 => \"  \",2.50 : status.not_empty_string";
    assert_caught(&sandbox, "orders.csv", faults);
}

#[test]
fn those_of_dbt_expectations() {
    // Each line is a column, a test, its arguments, and a change to the data that fails it.
    let cases = r#"
        id | column_values_to_not_be_null | | /2, => /,
        note | column_values_to_be_null | row_condition: id = 1 | 02,/ => 02,w/
        id | column_values_to_be_unique | | /2, => /1,
        amount | column_values_to_be_between | min_value: 2.5, max_value: 10 | 10.00 => 10.01
        status | column_values_to_be_in_set | value_set: [open, closed] | open,2.50 => ,2.50
        status | column_values_to_not_be_in_set | value_set: [void] | open => void
        placed | column_values_to_be_of_type | column_type: date | 03-01 => 03-41
        id | column_values_to_be_in_type_list | column_type_list: [int, bigint] | /2, => /2.5,
        placed | column_values_to_be_increasing | sort_column: id, group_by: [status] | CD-3,2024-03-03 => CD-3,2024-03-01
        code | column_values_to_match_regex | regex: '-\d' | AB-1 => AB-x
        code | column_values_to_not_match_regex | regex: x, flags: i | AB-1 => AB-X
        code | column_values_to_match_regex_list | regex_list: [^AB, ^CD] | AB-1 => xAB-1
        code | column_values_to_match_regex_list | regex_list: ['^[A-D]', '\d$'], match_on: all | AB-1 => AB-x
        code | column_values_to_not_match_like_pattern_list | like_pattern_list: ['%x', 'A.%'], match_on: all | AB-1 => AB-x
        code | column_values_to_match_like_pattern | like_pattern: __-_ | AB-1 => xAB-1
        code | column_value_lengths_to_be_between | min_value: 3, max_value: 5, strictly: true | AB-1 => xAB-1
        code | column_value_lengths_to_equal | value: 4 | AB-1 => xAB-1
        amount | column_max_to_be_between | max_value: 10 | 10.00 => 10.01
        amount | column_sum_to_be_between | max_value: 17.5, group_by: [status] | 10.00 => 10.01
        amount | column_mean_to_be_between | min_value: 6.25, max_value: 6.25 | 10.00 => 10.01
        amount | column_median_to_be_between | min_value: 6.25 | 7.50 => 7
        amount | column_quantile_values_to_be_between | quantile: 0.5, min_value: 6.25 | 7.50 => 7
        amount | column_stdev_to_be_between | min_value: 3.2, max_value: 3.25 | 7.50 => 7
        id | column_proportion_of_unique_values_to_be_between | min_value: 0.8 | /2, => /1,
        status | column_distinct_count_to_equal | value: 2 | closed => open
        status | column_distinct_values_to_equal_set | value_set: [open, closed] | closed => open
        id | column_distinct_values_to_be_in_set | value_set: [1, 2, 3, 4, 5] | /2, => /2.5,
        id | column_distinct_values_to_contain_set | value_set: [1, 2] | /2, => /1,
        placed | row_values_to_have_recent_data | datepart: hour, interval: 24 | CD-4,2024-03-04 => CD-4,2024-03-03
        note | column_to_exist | | ,note => ,remark
        | table_columns_to_contain_set | column_list: [ID, note] | ,note => ,remark
        | table_columns_to_not_contain_set | column_list: [remark] | ,note => ,remark
        | table_columns_to_match_set | column_list: [note, id, customer, status, amount, code, placed, shipped] | ,note => ,remark
        | table_columns_to_match_ordered_list | column_list: [id, customer, status, amount, code, placed, shipped, note] | code,placed => placed,code
        | table_row_count_to_be_between | min_value: 1, max_value: 4 | z/ => z/5,,,,,,,/
        | table_row_count_to_equal | value: 2, group_by: [status] | closed => open
        | table_row_count_to_equal_other_table | compare_model: "ref('copy')" | z/ => z/5,,,,,,,/
        | column_pair_values_A_to_be_greater_than_B | column_A: shipped, column_B: placed | 2024-03-05 => 2024-03-04
        | compound_columns_to_be_unique | column_list: [customer, amount] | 1,10,open,5.00 => 1,,open,2.50
        | multicolumn_sum_to_equal | column_list: [id, amount], sum_total: 35 | 10.00 => 10.01
        | grouped_row_values_to_have_recent_data | group_by: [status], timestamp_column: placed, datepart: day, interval: 2 | CD-3,2024-03-03 => CD-3,2024-03-01"#;
    let (mut schema, mut faults) =
        ("models:\n- name: orders\n  tests:\n".to_owned(), std::collections::BTreeMap::<_, Vec<_>>::new());
    for (number, case) in cases.lines().skip(1).enumerate() {
        let [column, test, arguments, change] = case.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let name = format!("{number} {test}");
        schema +=
            &format!("  - dbt_expectations.expect_{test}: {{name: {name}, column_name: {column} , {arguments}}}\n");
        faults.entry(change).or_default().push(name);
    }
    let sandbox = shop();
    sandbox.write("rules.yml", schema);
    let faults: Vec<_> = faults.iter().map(|(change, names)| format!("{change} : {}", names.join(", "))).collect();
    assert_caught(&sandbox, "orders.csv", &faults.join("\n"));
}

#[test]
fn thresholds_count_failures_as_dbt_does() {
    let sandbox = shop();
    sandbox.write(
        "rules.yml",
        r#"
sources:
  - name: shop
    loaded_at_field: placed
    freshness: {warn_after: {count: 12, period: hour}, error_after: {count: 1, period: hour}}
    tables:
      - name: orders
        config: {freshness: {error_after: {count: 2, period: day}}}
        columns:
          - name: status
            tests:
              - unique: {name: two values, error_if: "> 2"}
              - unique: {name: not one, config: {error_if: ">=2", warn_if: ">=2"}}
              - accepted_values: {name: one value, values: [open], error_if: ">1", warn_if: ">1"}
              - accepted_values: {name: mild, values: [open], severity: warn}
              - unique: {name: switched off, config: {enabled: false}}
          - name: note
            tests:
              - not_null: {config: {severity: WARN, warn_if: ">1", error_if: ">0"}}
seeds:
  - {name: customers, config: {column_types: {id: integer, active: date}}}
"#,
    );
    let report = check(&sandbox, "orders.csv rules.yml");
    let expected = json!({
        "two values": "pass", "two values.warn_if": "warn", "not one": "fail", "one value": "pass", "mild": "warn",
        "note.not_null": "pass", "freshness.error_after": "pass", "freshness.warn_after": "warn",
    });
    assert_eq!(json!(verdicts(&report)), expected);
    assert!(report["data"]["notes"].as_array().unwrap().contains(&json!("the test switched off is disabled")));
    assert_eq!(
        json!(verdicts(&check(&sandbox, "customers.csv rules.yml"))),
        json!({"id.type": "pass", "active.type": "fail"})
    );
}

#[test]
fn what_cannot_be_run_is_an_error_by_name() {
    let sandbox = shop();
    sandbox.write(
        "rules.yml",
        r#"
models:
  - name: orders
    constraints: [{type: custom, expression: masked}]
    versions: [{v: 1}, {v: 2, columns: [{include: all}]}]
    columns:
      - name: id
        test: [unique]
        tests:
          - not_null
          - is_even
          - dbt_utils.accepted_range: {min_value: "{{ var('least') }}"}
          - unique: {config: {error_if: "<3"}}
          - accepted_values: {value: [1]}
          - dbt_utils.at_least_one: {per: status}
          - relationships: {to: "ref('nowhere')", field: id}
          - dbt_utils.expression_is_true: {expression: "< length('${UNSET}')"}
          - dbt_utils.not_constant:
            group_by_columns: [status]
"#,
    );
    let refusals = [
        ("id.test", "no field `test`"),
        ("id.is_even", "cannot run the test `is_even`"),
        ("id.accepted_range", "Jinja"),
        ("id.unique", "error_if: <3"),
        ("id.accepted_values", "needs `values`"),
        ("id.at_least_one", "with `per`"),
        ("id.relationships", "--table nowhere=DATA"),
        ("id.test (2)", "indented"),
        ("custom", "of the type `custom`"),
        ("v2", "one version"),
    ];
    assert_refused(&check(&sandbox, "orders.csv rules.yml"), &refusals);
}
