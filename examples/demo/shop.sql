-- Follows a shop in another database, makes a mistake there, and reads the rows from before it.
CREATE DATABASE shop;
\connect shop
CREATE TABLE products (id integer PRIMARY KEY, name text, price numeric(8, 2));
INSERT INTO products VALUES (1, 'kettle', 39.00), (2, 'teapot', 24.50), (3, 'mug', 7.90);

\echo
\set ECHO queries
CREATE PUBLICATION everything FOR ALL TABLES;
\connect postgres
CALL asof.follow('shop', :'source', 'everything');
\set ECHO none

\echo
\echo In the shop, a price is raised. Then someone forgets a WHERE clause.
\connect shop
\set ECHO queries
UPDATE products SET price = 42.00 WHERE name = 'kettle';
BEGIN;
SELECT FROM pg_logical_emit_message(true, 'asof', '{"actor": "sam", "label": "mug sale"}') \g /dev/null
UPDATE products SET price = 4.90;
COMMIT;
\set ECHO none

\connect postgres
DO $$
BEGIN
  FOR attempt IN 1..1000 LOOP
    EXIT WHEN EXISTS (SELECT FROM shop.commits WHERE actor = 'sam');
    PERFORM pg_sleep(0.01);
  END LOOP;
END $$;

\echo
\echo The history has every transaction, and the rows as they were before the mistake.
\set ECHO queries
SELECT checkpoint, committed_at, operations, actor, label FROM shop.commits ORDER BY checkpoint;
SELECT (old).name, (old).price AS was, (new).price AS became FROM shop.products_diff(1, 2);
SELECT id, name, price FROM shop.products_at(1) ORDER BY id;
