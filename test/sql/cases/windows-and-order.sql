SELECT sale_id, row_number() OVER w, lag(amount) OVER w, sum(amount) OVER (PARTITION BY product), rank() OVER (PARTITION BY quantity % 2 ORDER BY quantity) FROM sales WINDOW w AS (PARTITION BY user_id ORDER BY sold);
SELECT sale_id, avg(amount) OVER (PARTITION BY user_id, product ORDER BY sold ROWS 1 PRECEDING) FROM sales;
FROM sales QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY amount DESC) = 1;
SELECT sale_id, count(*) OVER (PARTITION BY product) AS n FROM sales QUALIFY n > 8 AND quantity = 1;
FROM (SELECT product, quantity, count(*) OVER (PARTITION BY product) FROM sales) WHERE quantity = 1 AND product = 'p1';
SELECT product, user_id, rank() OVER (PARTITION BY product ORDER BY sum(amount)) FROM sales GROUP BY 1, 2;
-- one task: a window with no PARTITION BY
SELECT sale_id, amount / sum(amount) OVER (), rank() OVER (ORDER BY quantity) FROM sales;
-- one task: the order of its rows
SELECT amount, count(*) OVER (PARTITION BY product), row_number() OVER (), lag(amount) OVER () FROM sales;

SELECT user_id FROM sales UNION SELECT user_id FROM users;
SELECT user_id, amount FROM sales UNION ALL SELECT user_id, NULL FROM users UNION ALL SELECT 1, 2.555;
SELECT product, count(*) FROM sales GROUP BY 1 UNION ALL SELECT state, user_id FROM users;
FROM (FROM users UNION ALL BY NAME FROM states) WHERE state = 'CA';
FROM users UNION BY NAME FROM nobody;
SELECT user_id FROM sales INTERSECT SELECT user_id FROM users;
SELECT user_id FROM sales INTERSECT ALL SELECT user_id FROM users;
SELECT user_id, user_id FROM sales EXCEPT SELECT user_id, 2 FROM users;
SELECT user_id FROM sales EXCEPT ALL SELECT user_id FROM users EXCEPT ALL SELECT quantity FROM sales;
WITH s AS (FROM sales WHERE quantity > 1) SELECT count(*), sum(amount) FROM (FROM s UNION ALL FROM s);

-- ordered
FROM sales ORDER BY product DESC NULLS FIRST, quantity, sale_id DESC;
-- ordered
SELECT quantity FROM sales ORDER BY 1 DESC;
-- ordered
SELECT -sale_id AS sale_id FROM sales ORDER BY sale_id;
-- ordered
SELECT -sale_id AS sale_id FROM sales ORDER BY sale_id + 0;
-- ordered
SELECT name, state FROM users ORDER BY ALL DESC;
-- ordered
SELECT sale_id FROM sales ORDER BY amount DESC LIMIT 5 OFFSET 3;
-- ordered
SELECT sale_id FROM sales ORDER BY amount OFFSET 30;
-- ordered
SELECT product FROM sales GROUP BY 1 ORDER BY sum(amount) DESC LIMIT 2;
-- ordered
SELECT sale_id + 1 FROM (FROM sales ORDER BY amount) WHERE quantity > 0;
-- ordered
SELECT user_id FROM sales UNION SELECT user_id FROM users ORDER BY user_id DESC LIMIT 4;
-- ordered
(SELECT name FROM users ORDER BY name) UNION ALL (SELECT state FROM states ORDER BY 1 DESC);
-- ordered
SELECT sale_id, quantity FROM sales LIMIT 7 OFFSET 11;
-- ordered
FROM (FROM sales ORDER BY amount) LIMIT 3;
FROM nobody ORDER BY 1;
FROM (FROM sales ORDER BY amount LIMIT 10) JOIN users USING (user_id) WHERE quantity > 1;
SELECT count(*) FROM (FROM sales JOIN users USING (user_id) LIMIT 4);
-- ordered
(SELECT s.sale_id, amount FROM sales s ORDER BY amount LIMIT 9) ORDER BY s.sale_id DESC LIMIT 4;
