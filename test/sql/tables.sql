-- Keys are NULL, negative and repeated on both sides, and each side has some that the other lacks.
CREATE TABLE users AS
SELECT * FROM (VALUES
  (1, 'Ann', 'UT', DATE '2024-01-05'), (2, 'bob', 'GA', DATE '2024-02-01'), (2, 'Bob', 'CA', DATE '2024-02-02'),
  (3, 'Cy', NULL, NULL), (-7, 'Di', 'CA', DATE '2023-12-31'), (8, 'Ed, Jr', 'GA', DATE '2024-03-01'),
  (NULL, 'Flo', 'NY', DATE '2024-01-05'), (5, '', 'UT', DATE '2024-01-20')
) AS t(user_id, name, state, joined);

CREATE TABLE sales AS
SELECT
  i AS sale_id,
  [1, 2, 2, -7, 9, NULL, 3, 2, 5][1 + i % 9]::BIGINT AS user_id,
  ['p1', 'p2', 'p3', 'p1', NULL][1 + i % 5] AS product,
  nullif(i * 7 % 6, 4)::INTEGER AS quantity,
  (i * 37 % 101 / 4 - 5)::DECIMAL(10, 2) AS amount,
  nullif(i % 11, 3) / 7 AS weight,
  TIMESTAMP '2024-01-01' + INTERVAL (i * 36) HOUR AS sold
FROM range(40) AS t(i);

CREATE TABLE prices AS
SELECT * FROM (VALUES
  ('p1', TIMESTAMP '2024-01-03', 1.5), ('p1', TIMESTAMP '2024-02-01', 2.0), ('p2', TIMESTAMP '2023-06-01', 9.9),
  ('p4', TIMESTAMP '2024-01-01', 4.0), (NULL, TIMESTAMP '2024-01-01', 0.1)
) AS t(product, since, price);

CREATE TABLE states AS
SELECT * FROM (VALUES ('UT', 'west'), ('CA', 'west'), ('GA', 'south'), ('TX', 'south')) AS t(state, region);

CREATE TABLE nobody (user_id INTEGER, note VARCHAR);

CREATE TABLE events AS
SELECT i AS event_id, {'id': i % 4, 'kind': 'k' || i % 3} AS actor, range(i % 4) AS tags FROM range(10) AS t(i);
