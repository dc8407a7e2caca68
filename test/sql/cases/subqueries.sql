FROM users WHERE user_id IN (SELECT user_id FROM sales);
FROM users WHERE user_id NOT IN (SELECT user_id FROM sales);
FROM users WHERE user_id NOT IN (SELECT user_id FROM sales WHERE user_id IS NOT NULL);
FROM users WHERE user_id NOT IN (SELECT user_id FROM nobody);
FROM sales WHERE (user_id, product) IN (SELECT user_id, 'p1' FROM users);
SELECT name, user_id IN (SELECT user_id FROM sales), user_id IN (SELECT quantity FROM sales WHERE quantity > 1) FROM users;
SELECT name, 3 NOT IN (SELECT quantity FROM sales s WHERE s.user_id = u.user_id) FROM users u;
FROM users WHERE user_id > ALL (SELECT quantity FROM sales WHERE quantity < 3) OR user_id < ANY (SELECT amount FROM sales);
FROM users u WHERE EXISTS (FROM sales s WHERE s.user_id = u.user_id AND s.sold > u.joined);
FROM users u WHERE NOT EXISTS (FROM sales s WHERE s.user_id = u.user_id AND u.state = 'GA');
FROM users u WHERE state = 'NY' OR EXISTS (SELECT 1 FROM sales WHERE user_id = u.user_id AND quantity = 5);
SELECT EXISTS (FROM nobody), EXISTS (FROM sales), (SELECT max(amount) FROM sales);
FROM sales WHERE amount > (SELECT avg(amount) FROM sales);
FROM sales s WHERE amount > (SELECT avg(amount) FROM sales WHERE product = s.product);

-- A count of no rows is 0
SELECT name, (SELECT count(*) FROM sales s WHERE s.user_id = u.user_id) FROM users u;
SELECT name, (SELECT coalesce(sum(quantity), -1) + count(DISTINCT product) FROM sales s WHERE s.user_id = u.user_id AND u.state = 'UT') FROM users u;
SELECT name, (SELECT count(*) FROM sales s WHERE s.user_id = u.user_id GROUP BY s.user_id) FROM users u;
SELECT name, (SELECT region FROM states WHERE states.state = users.state), (SELECT note FROM nobody) FROM users;
SELECT name, (SELECT amount FROM sales s WHERE s.user_id = u.user_id ORDER BY sold DESC LIMIT 1 OFFSET 1) FROM users u;
SELECT product, sum(amount) FROM sales GROUP BY 1 HAVING sum(amount) > (SELECT sum(amount) / 5 FROM sales);
SELECT product, (SELECT max(price) FROM prices p WHERE p.product = s.product), count(*) FROM sales s GROUP BY product;
SELECT sum((SELECT count(*) FROM users u WHERE u.user_id = s.user_id)) FROM sales s;
SELECT (SELECT max(region) FROM states t WHERE t.state = u.state) AS region, count(*) FROM users u GROUP BY 1;
FROM sales s JOIN users u ON s.user_id = u.user_id AND u.state IN (SELECT state FROM states WHERE region = 'west');
FROM states t WHERE EXISTS (FROM users u WHERE u.state = t.state AND user_id IN (SELECT user_id FROM sales WHERE amount > 15));

-- Derived tables and CTEs
SELECT a, b + 1, "count_star()" FROM (SELECT product, sum(quantity), count(*) FROM sales GROUP BY 1) t(a, b) WHERE a > 'p1';
FROM (SELECT user_id, user_id, user_id + 1 FROM users);
SELECT count(*) FROM (SELECT count(*) FROM sales);
WITH totals AS (SELECT user_id, sum(weight) AS total FROM sales GROUP BY 1) FROM totals WHERE total = (SELECT max(total) FROM totals);
WITH a(k) AS (SELECT user_id, state FROM users), b AS (FROM a WHERE k > 1) FROM a JOIN b USING (state) JOIN b c ON c.k = a.k;
WITH users AS (FROM users WHERE state = 'CA') SELECT main.users.name, x.name FROM main.users, users x;
WITH drawn AS (SELECT sale_id, random() AS r FROM sales) SELECT count(*) FROM drawn a JOIN drawn b USING (sale_id, r);
WITH unused AS (FROM sales) FROM states;

-- one task: correlated by more than equalities
SELECT name, (SELECT count(*) FROM sales WHERE sold < joined) FROM users;
-- one task: a lateral join
SELECT name, n FROM users u, LATERAL (SELECT count(*) AS n FROM sales s WHERE s.user_id = u.user_id);
-- one task: NOT IN over several columns
FROM sales WHERE (user_id, product) NOT IN (SELECT user_id, 'p1' FROM users);
-- one task: COLUMNS
SELECT (SELECT count(COLUMNS('name')) FROM users WHERE name = "user") FROM (SELECT name AS "user" FROM users);
SELECT name FROM users WHERE user_id = (SELECT max(state) FROM (SELECT quantity AS state, count(*) FROM sales GROUP BY state));
