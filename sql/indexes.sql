\pset null -
CREATE FOREIGN TABLE orders (
  id       int       OPTIONS (role 'key'),
  cp       int       OPTIONS (role 'checkpoint'),
  deleted  boolean   OPTIONS (role 'tombstone'),
  customer int,
  status   text,
  details  jsonb,
  valid    int4range OPTIONS (role 'valid')
) SERVER asof;
CREATE TEMP VIEW listed AS
  SELECT relation, columns, entry_count, pending_rows, bytes > 0 AS has_bytes FROM asof.indexes;
CREATE FUNCTION pg_temp.explained(query text, property text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN jsonb_path_query_first(plan, format('$.**.%I', property)::jsonpath);
END $$;

-- Customer 7 has orders 7, 5007, 10007 and 15007. At 2, order 7 goes to customer 8 and order 5007
-- is deleted.
INSERT INTO orders (id, cp, customer, status, details)
  SELECT i, 1, i % 5000, CASE WHEN i % 2 = 0 THEN 'paid' ELSE 'new' END, to_jsonb(md5(i::text))
  FROM generate_series(1, 20000) i;
SELECT asof.create_index('orders', ARRAY['customer']);
TABLE listed;
INSERT INTO orders VALUES (7, 2, false, 8, 'new'), (5007, 2, true, NULL, NULL);

PREPARE of_customer (int, int) AS
  SELECT id, cp, valid FROM orders WHERE customer = $1 AND asof.at(valid, $2) ORDER BY id;
EXPLAIN (COSTS OFF) EXECUTE of_customer (7, 1);
EXECUTE of_customer (7, 1);
EXECUTE of_customer (7, 2);
SELECT pg_temp.explained('EXECUTE of_customer (7, 2)', 'Blocks Read')::int < 15 AS reads_little;

EXPLAIN (COSTS OFF)
SELECT id FROM orders WHERE customer = 8 AND valid @> 2 AND id < 15008 ORDER BY id DESC LIMIT 3;
SELECT id FROM orders WHERE customer = 8 AND valid @> 2 AND id < 15008 ORDER BY id DESC LIMIT 3;
EXPLAIN (COSTS OFF) SELECT id, cp FROM orders WHERE customer = ANY ('{7,8,NULL}') AND id < 6000;
SELECT id, cp FROM orders WHERE customer = ANY ('{7,8,NULL}') AND id < 6000;
EXPLAIN (COSTS OFF) SELECT count(*) FROM orders WHERE customer > 5 AND customer <= 8::bigint;
SELECT count(*) FROM orders WHERE customer > 5 AND customer <= 8::bigint;

CREATE TEMP TABLE asked AS SELECT * FROM (VALUES (7, 1), (7, 2), (8, 2), (NULL, 2)) v (customer, at);
ANALYZE asked;
PREPARE joined AS
  SELECT a.*, count(o.id) FROM asked a LEFT JOIN orders o ON o.customer = a.customer AND o.valid @> a.at
  GROUP BY 1, 2 ORDER BY 1, 2;
SELECT pg_temp.explained('EXECUTE joined', 'Index') AS index,
       pg_temp.explained('EXECUTE joined', 'As Of') IS NOT NULL AS as_of;
EXECUTE joined;

-- Two columns.
SELECT asof.create_index('orders', ARRAY['status', 'customer']);
EXPLAIN (COSTS OFF) SELECT id FROM orders WHERE status = 'paid' AND customer < 3 AND valid @> 2;
SELECT count(*) FROM orders WHERE status = 'paid' AND customer < 3 AND valid @> 2;
SELECT asof.drop_index('orders', ARRAY['status', 'customer']);

-- Corrections, deletions, a rewind and a prune.
BEGIN;
EXPLAIN (COSTS OFF) UPDATE orders SET customer = 7 WHERE customer = 9 AND id < 100;
UPDATE orders SET customer = 7 WHERE customer = 9 AND id < 100;
UPDATE orders SET customer = NULL WHERE id = 10007;
DELETE FROM orders WHERE id = 5007 AND deleted;
EXECUTE of_customer (7, 2);
SELECT asof.rewind('orders', 1);
EXECUTE of_customer (7, 2);
INSERT INTO orders VALUES (15007, 3, false, 1, 'new');
SELECT asof.prune('orders', 4);
EXECUTE of_customer (7, 4);
SELECT asof.compact('orders');
EXECUTE of_customer (7, 4);
SELECT * FROM asof.verify('orders');
ROLLBACK;

-- No worker can index what is not committed, so a transaction's own updates do that.
BEGIN;
UPDATE orders SET customer = -1 WHERE id > 19000;
DO $$ BEGIN
  FOR i IN 100..299 LOOP
    UPDATE orders SET customer = -2 WHERE customer = i;
  END LOOP;
END $$;
SELECT pending_rows FROM listed;
SELECT customer, count(*) FROM orders WHERE customer IN (-1, -2, 100) GROUP BY 1 ORDER BY 1;
SELECT * FROM asof.verify('orders');
ROLLBACK;

-- An index that is rolled back or dropped leaves no pages.
BEGIN;
SELECT asof.create_index('orders', ARRAY['status']);
ROLLBACK;
SELECT asof.compact('orders');
TABLE listed;
SELECT * FROM asof.verify('orders');

-- An index follows its columns' names, and goes with any of them.
ALTER FOREIGN TABLE orders RENAME customer TO "Buyer";
ALTER FOREIGN TABLE orders ADD region int DEFAULT 3, ADD lot int DEFAULT (random() * 0 + 4)::int;
SELECT asof.create_index('orders', ARRAY['region', 'lot', 'Buyer']);
SELECT columns, pending_rows FROM listed;
SELECT count(*) FROM orders WHERE region = 3 AND lot = 4 AND "Buyer" = 8;
ALTER FOREIGN TABLE orders DROP lot;
ALTER FOREIGN TABLE orders ADD lot int;
SELECT columns FROM listed;
SELECT asof.compact('orders');
SELECT * FROM asof.verify('orders');

-- The index's pages are the newest.
BEGIN;
UPDATE asof_storage.public_orders_blocks SET data = set_byte(data, 500, get_byte(data, 500) # 1)
WHERE page = 1 AND id = (SELECT max(id) FROM asof_storage.public_orders_blocks);
SELECT regexp_replace(problem, '\d+', 'N', 'g') AS problem FROM asof.verify('orders');
ROLLBACK;

TRUNCATE orders;
ALTER FOREIGN TABLE orders ALTER "Buyer" TYPE json;
ALTER FOREIGN TABLE orders ALTER "Buyer" TYPE real;
INSERT INTO orders (id, cp, "Buyer")
  SELECT i, 1, CASE i WHEN 1 THEN '-0' WHEN 2 THEN 'NaN' ELSE (i - 50)::real END
  FROM generate_series(1, 100) i;
TABLE listed;
SELECT id, "Buyer" FROM orders WHERE "Buyer" = 0;
SELECT id, "Buyer" FROM orders WHERE "Buyer" > 49.5;

-- A later column of the key can be indexed too.
CREATE FOREIGN TABLE items (
  order_id int OPTIONS (role 'key'), product text OPTIONS (role 'key'),
  cp int OPTIONS (role 'checkpoint')) SERVER asof;
SELECT asof.create_index('items', ARRAY['product']);
INSERT INTO items SELECT i / 3, 'p' || i % 1000, 1 FROM generate_series(0, 2999) i;
EXPLAIN (COSTS OFF) SELECT * FROM items WHERE product = 'p5' ORDER BY order_id;
SELECT * FROM items WHERE product = 'p5' ORDER BY order_id;

SELECT asof.create_index('orders', ARRAY['Buyer']);
SELECT asof.create_index('orders', ARRAY['buyer']);
SELECT asof.create_index('orders', ARRAY['status', 'status']);
SELECT asof.create_index('orders', ARRAY['details']);
SELECT asof.create_index('orders', ARRAY['status', 'valid']);
SELECT asof.create_index('orders', '{}');
SELECT asof.create_index('orders', '{NULL}');
SELECT asof.create_index('orders', NULL);
SELECT asof.create_index('orders', array_fill('status'::text, '{33}'));
SELECT asof.create_index('asked', ARRAY['customer']);
SELECT asof.drop_index('orders', ARRAY['status']);
ALTER FOREIGN TABLE orders OPTIONS (DROP indexes);
BEGIN READ ONLY;
SELECT asof.drop_index('orders', ARRAY['Buyer']);
ROLLBACK;

CREATE ROLE regress_clerk;
GRANT ALL ON orders TO regress_clerk;
SET ROLE regress_clerk;
SELECT asof.create_index('orders', ARRAY['status']);
SELECT asof.drop_index('orders', ARRAY['Buyer']);
SELECT relation, columns FROM asof.indexes;
RESET ROLE;

DROP FOREIGN TABLE orders, items;
DROP ROLE regress_clerk;
