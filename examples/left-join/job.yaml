# In how many places was each product bought? Phase 1 shuffles both tables by user and joins them. Phase 2 shuffles by
# product and counts.
sql: |
  SELECT product_id, count(DISTINCT location_id) AS locations
  FROM transactions LEFT JOIN users USING (user_id)
  GROUP BY product_id
  ORDER BY product_id
tables:
  users:
    path: data/users/
    columns: [user_id, location_id]
  transactions:
    path: data/transactions/
    columns: [transaction_id, product_id, user_id, quantity, amount]
# Ten rows would be done in one task. This makes the mappers and reducers run.
strategy: shuffle
