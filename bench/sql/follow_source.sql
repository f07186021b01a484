-- The database that both sides follow.
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, status text, total numeric,
                     address text, updated_at timestamptz);
INSERT INTO orders
  SELECT i, abs(hashint8(i)::bigint) % 100000, 'new', abs(hashint8(-i)::bigint) % 100000 * 0.01,
         i % 999 || ' ' || left(md5(i::text), 10) || ' Street', to_timestamp(1700000000 + i)
  FROM generate_series(1::bigint, :rows) i;
VACUUM (FREEZE, ANALYZE) orders;
CREATE PUBLICATION orders FOR TABLE orders;

CREATE PROCEDURE work(transactions integer, size integer) LANGUAGE plpgsql AS $$
DECLARE
  keys bigint := (SELECT max(id) FROM orders);
  picked bigint[];
BEGIN
  FOR n IN 1..transactions LOOP
    picked := ARRAY(SELECT 1 + floor(random() * keys) FROM generate_series(1, size));
    UPDATE orders
      SET status = (ARRAY['paid', 'packed', 'shipped'])[1 + n % 3], total = total + 1,
          updated_at = clock_timestamp()
      WHERE id = ANY (picked);
    COMMIT;
  END LOOP;
END $$;
