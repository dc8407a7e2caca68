SELECT 1, 'a', NULL, 1e400::VARCHAR WHERE true;
SELECT * EXCLUDE (sold) REPLACE (amount * 2 AS amount) RENAME (product AS item) FROM sales;
SELECT * EXCLUDE (u.user_id), S.SALE_ID FROM sales s JOIN Users u ON s.user_id = u.user_id;
SELECT quantity + 1 AS more, more * 2 AS "Twice ""it""" FROM sales WHERE more > 2;
SELECT name.upper().len(), u.state.lower(), struct_pack(name, s := state), {'a': user_id}.a FROM users u;
SELECT actor.kind, e.actor.id, [tag + event_id FOR tag IN tags IF tag > 0], list_transform(tags, lambda event_id: event_id + e.event_id) FROM events e;
SELECT actor, count(*), max(tags) FROM events GROUP BY actor;
SELECT event_id, name FROM events JOIN users ON actor.id = user_id;
SELECT unnest(tags) AS tag, generate_subscripts(tags, 1), event_id FROM events;
SELECT count(*) FROM (SELECT unnest(tags) FROM events);
SELECT tag, count(*) FROM events, unnest(tags) AS t(tag) GROUP BY 1;
SELECT '{"a": 1}'::JSON -> 'a', json_object('n', name) ->> 'n', 'it''s $1 -- "#"', 0.1 + 1e-1 FROM users;
FROM sales WHERE sold >= '2024-01-20' AND 3 > quantity AND product IN ('p1', NULL) AND amount NOT BETWEEN 1 AND 5;
FROM (VALUES (1, 'one'), (2, 'two')) AS v(user_id, word) LEFT JOIN sales USING (user_id);
SELECT range, count(sale_id) FROM range(7) LEFT JOIN sales ON range = quantity GROUP BY 1;
SELECT x, count(*) FROM (SELECT NULL AS x, [NULL] AS y FROM sales) GROUP BY x, y;

-- one task: a recursive CTE
WITH RECURSIVE chain(id) AS (SELECT min(user_id) FROM users WHERE user_id > 0 UNION SELECT user_id FROM chain, users WHERE user_id = id + 1) SELECT id, count(*) FROM chain JOIN sales ON id = user_id GROUP BY 1;
-- one task: PIVOT
PIVOT (SELECT state, product, amount FROM sales JOIN users USING (user_id)) ON product IN ('p1', 'p2') USING sum(amount);
-- one task: PIVOT
UNPIVOT users ON name, state INTO NAME what VALUE text;
-- one task: COLLATE
SELECT count(*) FROM (SELECT name COLLATE nocase AS n FROM users) GROUP BY n;
-- one task: COLUMNS
SELECT max(COLUMNS('user_id|amount')) FROM sales;
-- one task: POSITIONAL
FROM users POSITIONAL JOIN states;
-- one task: a sample
SELECT count(*) FROM (FROM sales USING SAMPLE 5 ROWS);
-- one task: a LIMIT in percent
FROM sales ORDER BY amount LIMIT 10%;
-- one task: several columns
SELECT unnest(actor) FROM events;
-- one task: the name "u"
SELECT u FROM users u;
-- one task: its position
SELECT #2 FROM users;
-- one task: VARIANT
SELECT count(v) FROM (SELECT quantity::VARIANT AS v FROM sales ORDER BY sold LIMIT 9);
-- one task: DESCRIBE
SELECT column_name, column_type FROM (DESCRIBE users);

-- DuckDB prints these back as they were meant
SELECT -(quantity) ** 2, (-2) ** 2, 5 - -quantity, -2147483648, (NOT quantity > 1) = (product IS NULL), (quantity > 1) IS NOT TRUE FROM sales;
SELECT e'a\nb\\c', 'a\b', $$x'y$$, '\xAA'::BLOB, 1., .5, 1e-2, 00012, 123456789012345678901234567890123456789012 FROM users;
SELECT INTERVAL (quantity) DAY, sold AT TIME ZONE 'Asia/Tokyo', sold::TIMESTAMP(0), TRY(product::INT), quantity::NUMERIC(5), quantity::FLOAT(30) FROM sales;

-- Every type crosses a shuffle unchanged, as a key and as a value
WITH typed AS (
  SELECT sale_id, user_id < 2, -sale_id::TINYINT, sale_id::UTINYINT, sale_id::SMALLINT, sale_id::USMALLINT, sale_id::UINTEGER,
    18446744073709551615::UBIGINT, -170141183460469231731687303715884105727 + sale_id, 340282366920938463463374607431768211455::UHUGEINT,
    (sale_id || repeat('9', 50))::BIGNUM, weight::FLOAT, 'nan'::DOUBLE::VARCHAR, 'inf'::FLOAT, amount::DECIMAL(4, 2), amount::DECIMAL(38, 30),
    sold::DATE, 'infinity'::DATE, sold::TIME, '01:02:03.123456789'::TIME_NS, '01:02:03+05:30'::TIMETZ, sold::TIMESTAMP_S, sold::TIMESTAMP_MS,
    '2024-01-01 00:00:00.123456789'::TIMESTAMP_NS, sold::TIMESTAMPTZ, to_microseconds(-sale_id) + INTERVAL 13 MONTH, product || chr(0), encode(product),
    '10101'::BIT, md5(product)::UUID, product::ENUM('p3', 'p2', 'p1'), to_json(product), [quantity, NULL], [quantity, 1]::INTEGER[2],
    {'a b': sale_id::HUGEINT, 'c': [to_microseconds(1)]}, (quantity, product), MAP {sale_id: product}, union_value(n := quantity)::UNION(n INTEGER, s VARCHAR), NULL
  FROM sales)
SELECT DISTINCT * FROM typed JOIN sales USING (sale_id);
