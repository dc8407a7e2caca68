FROM sales JOIN users USING (user_id);
FROM sales LEFT JOIN users USING (user_id);
FROM sales RIGHT JOIN users USING (user_id);
FROM sales FULL JOIN users USING (user_id);
FROM sales SEMI JOIN users USING (user_id);
FROM sales ANTI JOIN users USING (user_id);
FROM sales NATURAL JOIN users NATURAL LEFT JOIN states;
SELECT user_id, s.user_id, u.* FROM sales s FULL JOIN users u USING (user_id) FULL JOIN nobody USING (user_id);
FROM sales s ASOF JOIN prices p ON s.product = p.product AND s.sold >= p.since;
FROM sales s ASOF LEFT JOIN prices p ON s.product = p.product AND s.sold >= p.since WHERE p.price IS DISTINCT FROM 2.0;
FROM sales s ASOF JOIN prices p ON s.product = p.product AND s.sold >= p.since WHERE p.price < 2;
FROM sales ASOF JOIN (SELECT product, since AS sold, price FROM prices) USING (product, sold);
SELECT sale_id, joined FROM sales ASOF LEFT JOIN users ON sold >= joined::TIMESTAMP;

-- Self joins, many to many
SELECT a.sale_id, b.sale_id FROM sales a JOIN sales b ON a.user_id = b.user_id AND a.product = b.product;
SELECT a.name, b.name FROM users a LEFT JOIN users b ON a.state = b.state AND a.name < b.name;

-- Chains, stars and comma joins
SELECT region, price, amount FROM states, prices p, sales s, users u WHERE s.user_id = u.user_id AND u.state = states.state AND p.product = s.product;
FROM sales s LEFT JOIN (users u JOIN states USING (state)) ON s.user_id = u.user_id;
FROM states RIGHT JOIN users USING (state) FULL JOIN sales USING (user_id);
SELECT sale_id, name FROM sales s, users u WHERE (s.user_id = u.user_id AND quantity = 1) OR (s.user_id = u.user_id AND state = 'CA');

-- Keys that are expressions, or of different types
SELECT sale_id, name FROM sales s JOIN users u ON s.user_id + 1 = abs(u.user_id);
SELECT sale_id, name FROM sales s JOIN users u ON s.amount = u.user_id;
SELECT sale_id, name FROM sales s LEFT JOIN users u ON s.user_id::DOUBLE = u.user_id::DECIMAL(5, 1);
SELECT sale_id, name FROM sales s FULL JOIN users u ON s.sold = u.joined;
SELECT sale_id, name FROM sales s JOIN users u ON ' ' || s.user_id = u.user_id;
SELECT sale_id, name FROM sales s JOIN users u ON (s.user_id, 1) = (u.user_id, 1);
SELECT sale_id, name FROM sales s JOIN users u ON s.weight * -1 = u.user_id * 0.0::DOUBLE;
FROM sales s FULL JOIN users u ON s.user_id IS NOT DISTINCT FROM u.user_id;
FROM sales s ANTI JOIN users u ON s.user_id IS NOT DISTINCT FROM u.user_id;

-- A condition in ON is not one in WHERE
FROM sales s LEFT JOIN users u ON s.user_id = u.user_id AND u.state = 'CA' AND s.quantity > 1;
FROM sales s LEFT JOIN users u ON s.user_id = u.user_id WHERE u.state = 'CA';
FROM sales s LEFT JOIN users u ON s.user_id = u.user_id WHERE u.state IS NULL AND s.user_id > 1;
FROM sales s FULL JOIN users u ON s.user_id = u.user_id AND u.state = 'CA' AND s.quantity > 1;
FROM sales s FULL JOIN users u ON s.user_id = u.user_id WHERE u.user_id IN (2, 8);
FROM sales s ANTI JOIN users u ON s.user_id = u.user_id AND s.quantity > 1;
SELECT sale_id, one FROM sales LEFT JOIN (SELECT user_id, 1 AS one FROM users) USING (user_id) WHERE one IS NULL;

-- No equality
FROM users CROSS JOIN states;
SELECT sale_id, name FROM sales LEFT JOIN users ON sold BETWEEN joined AND joined + 3;
SELECT sale_id, name FROM sales s RIGHT JOIN users u ON s.user_id = u.user_id OR s.quantity = u.user_id;
-- one task: a full join with no equality
SELECT sale_id, name FROM sales FULL JOIN users ON sold < joined;

-- Empty tables
FROM sales LEFT JOIN nobody USING (user_id);
FROM nobody FULL JOIN users USING (user_id);
FROM nobody RIGHT JOIN users USING (user_id);
SELECT count(*), sum(amount) FROM sales JOIN nobody USING (user_id);

-- GROUP BY the key, which the join has left in no dependable place
SELECT user_id, count(*), count(name) FROM sales LEFT JOIN users USING (user_id) GROUP BY 1;
SELECT u.user_id, count(*), median(amount) FROM sales s FULL JOIN users u ON s.user_id = u.user_id GROUP BY 1;
SELECT user_id, count(DISTINCT product) FROM sales JOIN users USING (user_id) WHERE state = 'GA' GROUP BY 1;
