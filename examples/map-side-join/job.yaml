# Every mapper gets a copy of the small table, so nothing is shuffled. Order 1003 occurs twice on each side, which
# gives four rows, as in any SQL join.
sql: |
  SELECT order_id, item_id, goods_id, order_number, buyer_id, created_at
  FROM order_items JOIN orders USING (order_id)
tables:
  order_items:
    path: data/order_items.tsv
    columns: [item_id, order_id, goods_id]
  orders:
    path: data/orders.txt
    columns: [order_id, order_number, buyer_id, created_at]
strategy: broadcast
