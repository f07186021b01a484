-- The functions for applications.
\set VERBOSITY terse
CREATE SCHEMA app;
SET search_path = app;
CREATE FOREIGN TABLE orders (
  id         varchar(8) OPTIONS (role 'key'),
  checkpoint bigint     OPTIONS (role 'checkpoint'),
  customer   integer,
  total      numeric(6, 2),
  deleted    boolean    OPTIONS (role 'tombstone'),
  valid      int8range  OPTIONS (role 'valid')
) SERVER asof;
COMMENT ON FOREIGN TABLE orders IS 'What was ordered.';
INSERT INTO orders VALUES
  ('a', 1, 1, 10, false), ('a', 3, 1, 11, false), ('b', 1, 2, 20, false), ('b', 2, NULL, NULL, true),
  ('c', 2, 1, 30, false), ('d', 2, 1, 40, false), ('d', 3, NULL, NULL, true),
  ('e', 1, 2, 50, false), ('e', 2, 2, 51, false), ('e', 3, 2, 50, false);
SELECT asof.expose('orders');
SELECT asof.expose('orders');
SELECT obj_description('orders'::regclass), obj_description('orders_at_row'::regclass) \gx

SELECT * FROM orders_at(2) ORDER BY id;
EXPLAIN (COSTS OFF) SELECT total FROM orders_at(2) WHERE id = 'a';
SELECT ordinal, id, total, _at FROM orders_get_many('{e,b,a,a,z,NULL}', '{2,2,1,9,1,1}');
SELECT count(*) FROM orders_get_many('{}', '{}');
SELECT * FROM orders_get_many('{a,b}', '{1}');
-- d came and went, and e is as it was.
SELECT op, old, new FROM orders_diff(1, 3);
SELECT op, (old).id, (new).id FROM orders_diff(3, 1);

-- A relation through the view stays pinned, as a sub-query and as a join.
SELECT o.id, (SELECT string_agg(id, ',' ORDER BY id) FROM orders_at_row s
              WHERE s._at = o._at AND s.customer = o.customer) AS same_customer
FROM orders_at(2) o ORDER BY 1;
SELECT at, total FROM generate_series(0, 3) at LEFT JOIN orders_at_row ON _at = at AND id = 'e' ORDER BY 1;
EXPLAIN (COSTS OFF) SELECT total FROM orders_at_row WHERE _at = 2 AND id = 'a';
SELECT * FROM orders_at_row;
-- Whichever side of the join comes first, the scan is as of the checkpoint.
EXPLAIN (COSTS OFF)
SELECT ARRAY(SELECT id FROM orders_at_row WHERE _at = at AND customer = 1 ORDER BY id LIMIT 2)
FROM generate_series(1::bigint, 3) at;
-- That holds on either side of an outer join, and takes no row from the other.
SELECT a.id, a.total, b.id, b.total
FROM (SELECT * FROM orders_at_row WHERE _at = 1) a
FULL JOIN (SELECT * FROM orders_at_row WHERE _at = 3) b ON a.id = b.id ORDER BY a.id;
SELECT t.id, t.checkpoint, v.total FROM orders t
LEFT JOIN orders_at_row v ON v._at = 2 AND v.id = t.id AND t.checkpoint < v._at
WHERE t.id IN ('a', 'b') ORDER BY 1, 2;

-- They give no right of their own.
CREATE ROLE regress_app;
GRANT USAGE ON SCHEMA app TO regress_app;
SET ROLE regress_app;
SELECT * FROM orders_at(1);
SELECT * FROM orders_at_row WHERE _at = 1;
SELECT asof.expose('orders');
ALTER FOREIGN TABLE orders DROP total;
DROP FOREIGN TABLE orders;
RESET ROLE;

-- A new comment keeps its smart comments, and a column's goes to the view too.
COMMENT ON FOREIGN TABLE orders IS 'Ask sales@omit.example.';
COMMENT ON VIEW orders_at_row IS E'@omit delete\n@name order';
COMMENT ON COLUMN orders.total IS '@omit';
COMMENT ON COLUMN orders_at_row.checkpoint IS 'When it last changed.';
COMMENT ON FUNCTION orders_get_many IS '@omit';
CREATE FUNCTION pg_temp.comments(history regclass, view regclass) RETURNS SETOF text
BEGIN ATOMIC
  SELECT concat(objoid::regclass, ' ', objsubid, ': ', description) FROM pg_description
  WHERE classoid = 'pg_class'::regclass AND objoid IN (history, view) ORDER BY 1;
END;
SELECT pg_temp.comments('orders', 'orders_at_row');
REVOKE ALL ON FUNCTION orders_at, orders_get_many FROM PUBLIC;
REVOKE ALL ON orders_at_row FROM PUBLIC;
GRANT EXECUTE ON FUNCTION orders_get_many TO pg_monitor WITH GRANT OPTION;
GRANT SELECT ON orders_at_row TO pg_monitor;

-- Every way in refuses a checkpoint below the horizon, even where no row is left to read.
BEGIN;
SELECT asof.prune('orders', 3);
\set ON_ERROR_ROLLBACK on
SELECT id FROM orders_at(1);
SELECT id FROM orders_at_row WHERE _at = 1 AND id = 'b';
SELECT at, (SELECT total FROM orders_at_row WHERE _at = at AND id = 'b') FROM unnest('{3,3,1}'::int[]) at;
SELECT ARRAY(SELECT id FROM orders_at_row WHERE _at = at AND customer = 9 ORDER BY id LIMIT 2)
FROM generate_series(1::bigint, 3) at;
SELECT id FROM orders_get_many('{a,b}', '{3,1}');
SELECT op FROM orders_diff(1, 1);
SELECT op FROM orders_diff(3, 1);
SELECT id, total FROM orders_at_row WHERE _at = 3 ORDER BY id;
ROLLBACK;

-- They follow the table, and a view over them survives what takes no column away.
CREATE VIEW mine AS SELECT id, total FROM orders_at(1);
ALTER FOREIGN TABLE orders ADD note text;
ALTER FOREIGN TABLE orders RENAME total TO amount;
ALTER FOREIGN TABLE orders RENAME TO sales;
ALTER FOREIGN TABLE sales SET SCHEMA public;
ALTER FOREIGN TABLE public.sales SET SCHEMA app;
ALTER SCHEMA app RENAME TO store;
TABLE store.mine ORDER BY id;
ALTER SCHEMA store RENAME TO app;
ALTER FOREIGN TABLE sales DROP customer;
ALTER FOREIGN TABLE sales DROP customer CASCADE;
-- Made anew, they have the comments and grants that they had.
SELECT pg_temp.comments('sales', 'sales_at_row');
SELECT obj_description('sales_get_many'::regproc);
SELECT name, nullif(grantee, 0)::regrole AS grantee, privilege_type, is_grantable
FROM (SELECT proname, proowner, proacl FROM pg_proc WHERE pronamespace = 'app'::regnamespace
      UNION ALL SELECT relname, relowner, relacl FROM pg_class WHERE relname = 'sales_at_row')
     o (name, owner, acl)
LEFT JOIN aclexplode(acl) ON grantee <> owner WHERE acl IS NOT NULL ORDER BY 1;
DROP VIEW sales_at_row CASCADE;
SELECT asof.expose('sales');
ALTER FOREIGN TABLE sales OWNER TO regress_app;
SELECT * FROM sales_get_many('{a}', '{1}');
CREATE VIEW made AS
  SELECT oid::regprocedure::text AS name, proowner::regrole AS owner FROM pg_proc
  WHERE pronamespace = 'app'::regnamespace
  UNION ALL SELECT relname, relowner FROM pg_class
  WHERE relnamespace = 'app'::regnamespace AND relname <> 'made' ORDER BY 1;
TABLE made;
DROP FOREIGN TABLE sales;
TABLE made;

-- A composite key, another type of checkpoint, and awkward names.
CREATE FOREIGN TABLE "Stock level" (
  shop integer OPTIONS (role 'key'), keys text OPTIONS (role 'key'), day date OPTIONS (role 'checkpoint'),
  ordinal integer OPTIONS (role 'tombstone_if_null')
) SERVER asof;
SELECT asof.expose('"Stock level"');
ALTER FOREIGN TABLE "Stock level" ADD valid daterange OPTIONS (role 'valid');
SELECT asof.expose('"Stock level"');
INSERT INTO "Stock level" VALUES (1, 'x', '2027-01-01', 5), (1, 'x', '2027-01-03', 6), (1, 'y', '2027-01-01', 7);
SELECT _ordinal, keys, ordinal FROM "Stock level_get_many"('{"(1,y)","(2,x)","(1,x)"}', '{2027-01-02,2027-01-02,2027-01-03}');
SELECT op, (old).ordinal, (new).ordinal FROM "Stock level_diff"('2027-01-01', '2027-01-05');
ALTER FOREIGN TABLE "Stock level" RENAME TO stock;
SELECT name FROM made;
SELECT asof.unexpose('stock');
SELECT name FROM made;

CREATE FOREIGN TABLE slip (id integer, body text) SERVER asof_every_checkpoint;
SELECT * FROM slip WHERE id = 1;

SET client_min_messages = warning;
DROP SCHEMA app CASCADE;
DROP ROLE regress_app;
