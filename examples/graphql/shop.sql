-- A shop's database, and its history in the database postgres. :source is the way to the shop.
CREATE DATABASE shop;
\connect shop
CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL, city text NOT NULL);
CREATE TABLE orders (
  id          integer PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers,
  item        text NOT NULL,
  total       numeric(8, 2) NOT NULL,
  status      text NOT NULL DEFAULT 'new'
);
INSERT INTO customers VALUES (1, 'Ada', 'London'), (2, 'Grace', 'New York'), (3, 'Edsger', 'Austin');
INSERT INTO orders VALUES (1, 1, 'kettle', 39.00), (2, 2, 'teapot', 24.50), (3, 1, 'mug', 7.90);
CREATE PUBLICATION everything FOR ALL TABLES;

\connect postgres
CREATE EXTENSION asof_fdw;
CALL asof.follow('shop', :'source', 'everything');

-- The server's role. It also reads the tables that the follower makes later.
CREATE ROLE api LOGIN;
GRANT USAGE ON SCHEMA shop TO api;
GRANT SELECT ON ALL TABLES IN SCHEMA shop TO api;
ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO api;

\connect shop
CREATE PROCEDURE pg_temp.sign(actor text, label text) LANGUAGE sql AS $$
  SELECT pg_logical_emit_message(true, 'asof', json_build_object('actor', actor, 'label', label)::text)
$$;

BEGIN;
CALL pg_temp.sign('till', 'two orders');
INSERT INTO orders VALUES (4, 3, 'tray', 18.00), (5, 1, 'teapot', 24.50);
COMMIT;

BEGIN;
CALL pg_temp.sign('warehouse', 'morning post');
UPDATE orders SET status = 'shipped' WHERE id IN (1, 2);
COMMIT;

BEGIN;
CALL pg_temp.sign('sam', 'Ada moves');
UPDATE customers SET city = 'Paris' WHERE id = 1;
UPDATE orders SET status = 'returned' WHERE id = 1;
DELETE FROM orders WHERE id = 3;
COMMIT;

\connect postgres
DO $$
BEGIN
  FOR attempt IN 1..3000 LOOP
    IF EXISTS (SELECT FROM shop.commits WHERE checkpoint = 3) THEN RETURN; END IF;
    PERFORM pg_sleep(0.01);
  END LOOP;
  RAISE 'the follower is behind: %', (SELECT concat_ws(': ', state, last_error) FROM asof.jobs);
END $$;
