-- A till may send an order twice.
SELECT DISTINCT day, order_id, lower(trim(shop)) AS shop, amount
FROM orders
WHERE day = $day AND status <> 'cancelled'
