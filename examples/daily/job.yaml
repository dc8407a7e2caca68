tables:
  orders:
    path: data/orders/{day:%Y/%m/%d}/
    types: { amount: "DECIMAL(18,2)" }
  shops: data/shops.csv
steps:
  clean:
    sql: queries/clean.sql
    checks: { minRows: 1, unique: [order_id], notNull: [shop], always: "amount >= 0" }
  sales:
    sql: SELECT day, order_id, shop, city, amount FROM clean LEFT JOIN shops USING (shop)
    expect:
      shops: { relationship: many-to-one, maxUnmatched: 0 }
    output: { path: results/sales/, partitionBy: [day], mode: overwrite, where: day = $day }
  totals:
    sql: SELECT day, city, count(*) AS orders, sum(amount) AS total FROM sales GROUP BY ALL
    output: { path: results/totals/, partitionBy: [day], mode: overwrite, where: day = $day }
