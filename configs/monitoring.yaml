# Watches the model of credit.yaml. Put each month's applications in data/credit/monthly/, named as loans-2026-01.csv.
# The outcome column may be absent until it is known.
name: consumer-credit
data:
  train: ../data/credit/train.csv
  test: ../data/credit/test.csv
  samples:
    current: ../data/credit/monthly/loans-*.csv
  target: Status
  positive: bad
  protected: [Age, Marital]
model:
  path: ../data/credit/model.joblib
stages: [data, performance, drift, uncertainty]
policy: policy.yaml
schedule: {cron: "0 6 2 * *", timezone: Europe/London}
alert_on: medium
