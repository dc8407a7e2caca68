SELECT count(*), count(quantity), sum(quantity), sum(amount), sum(weight), min(sold), max(product), avg(quantity), avg(amount), avg(weight) FROM sales;
SELECT count(*), sum(user_id), avg(user_id), max(note), count(DISTINCT note), stddev(user_id) FROM nobody;
SELECT note, count(*) FROM nobody GROUP BY 1;
SELECT product, count(*) FILTER (quantity > 2), avg(amount) FILTER (WHERE user_id = 2), count_if(quantity = 1) FROM sales GROUP BY product;
SELECT user_id, bool_and(quantity > 0), bool_or(quantity > 4), bit_and(quantity), bit_or(quantity), bit_xor(quantity), product(weight), fsum(weight), any_value(user_id) FROM sales GROUP BY 1;
SELECT user_id, stddev(amount), stddev_pop(quantity), var_samp(weight), variance(amount), var_pop(weight) FILTER (quantity = 1), sem(amount), covar_pop(amount, weight), covar_samp(quantity, weight), corr(amount, weight) FROM sales GROUP BY 1;
SELECT user_id, arg_max(product, sold), min_by(quantity, sale_id), max_by(sale_id, sold) FILTER (quantity > 2) FROM sales GROUP BY 1;
SELECT sum(9007199254740993 + sale_id), avg(9007199254740993 + sale_id) * 1e-3, avg(-amount / 100) FROM sales;
-- Exact averages are exactly DuckDB's
SELECT user_id, avg(amount)::VARCHAR, avg(quantity)::VARCHAR, avg(amount::DECIMAL(38, 20))::VARCHAR FROM sales GROUP BY 1;
SELECT product, quantity % 2 AS odd, 1 AS one, sum(amount) + 1 FROM sales GROUP BY ALL;
SELECT upper(product) AS p, round(sum(amount), 2) AS total, total * 2, 1 FROM sales GROUP BY p, 4 HAVING total > 30;
SELECT quantity + 1 AS quantity, count(*) FROM sales GROUP BY quantity HAVING quantity = 2;
SELECT quantity + 1 AS quantity, count(*) FROM sales GROUP BY 1 HAVING quantity = 2;
SELECT product, sum(amount) AS amount FROM sales GROUP BY 1 HAVING amount > 50 AND max(amount) > 1;
SELECT (quantity + 1) * 2, count(*) FROM sales GROUP BY quantity + 1;
SELECT 1 FROM sales HAVING count(*) > 100;
SELECT count(*) FROM (SELECT sum(amount) FROM sales) WHERE 1 = 0;

SELECT product, user_id, grouping(product), grouping(product, user_id), sum(amount), count(user_id) FROM sales GROUP BY ROLLUP (product, user_id);
SELECT product, quantity, count(*), count(DISTINCT user_id) FROM sales GROUP BY CUBE (product, quantity) HAVING product IS NULL;
SELECT product, quantity, median(amount) FROM sales GROUP BY product, ROLLUP (quantity);
SELECT note, count(*), count(DISTINCT user_id) FROM nobody GROUP BY ROLLUP (note);
SELECT product, count(*) FROM sales GROUP BY GROUPING SETS ((product), (product));

SELECT count(DISTINCT user_id) FROM sales;
SELECT count(DISTINCT user_id), count(DISTINCT product), sum(DISTINCT quantity), avg(DISTINCT amount), count(*), avg(weight), stddev(weight) FROM sales;
SELECT product, count(DISTINCT user_id), count(DISTINCT user_id) FILTER (quantity > 1), count(DISTINCT product), max(DISTINCT sold), sum(amount), arg_min(quantity, sold) FROM sales GROUP BY 1;
SELECT product, count(DISTINCT (user_id, quantity)), approx_count_distinct(user_id) FROM sales GROUP BY 1;

SELECT product, median(amount), quantile_cont(weight, [0.5, 1]), string_agg(sale_id, '-' ORDER BY sold DESC), list(DISTINCT quantity ORDER BY quantity), avg(sold), histogram(quantity) FROM sales GROUP BY 1;
SELECT product, percentile_disc(0.3) WITHIN GROUP (ORDER BY amount), wavg(amount, weight), bit_xor(DISTINCT quantity) FROM sales GROUP BY 1;
-- one task: median()
SELECT median(amount), count(*) FROM sales;
-- one task: the order of its rows
SELECT product, first(sale_id), last(amount), list(quantity), string_agg(user_id) FROM sales GROUP BY 1;
SELECT product, list(sale_id) FROM (FROM sales ORDER BY amount DESC) GROUP BY 1;

SELECT DISTINCT product, quantity % 2 FROM sales;
SELECT DISTINCT ON (product) product, sale_id FROM sales ORDER BY amount DESC;
SELECT DISTINCT ON (product) product, sale_id FROM sales;
SELECT product, any_value(sale_id), arg_max(sale_id, quantity) FROM (FROM sales ORDER BY amount) GROUP BY 1;
-- one task: a key in grouping sets twice
SELECT product, product, count(*) FROM sales GROUP BY ROLLUP (1, 2);
