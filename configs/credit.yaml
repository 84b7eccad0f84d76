# The plan that `make demo` runs. `secondline example credit` writes the data and the model.
name: consumer-credit
data:
  train: ../data/credit/train.csv
  test: ../data/credit/test.csv
  target: Status
  positive: bad
  protected: [Age, Marital]
model:
  path: ../data/credit/model.joblib
  monotone: {Income: decreasing, Amount: increasing}
decision:
  threshold: 0.4
checks:
  data.own_expectations:
    expectations:
      - {type: expect_column_values_to_be_between, column: Age, min_value: 18, max_value: 100}
      - {type: expect_column_pair_values_a_to_be_greater_than_b, column_A: Price, column_B: Amount, or_equal: true}
own_checks: [../tasks/riskiest_tenth.py]
policy: policy.yaml
schedule: "0 6 1 * *"
