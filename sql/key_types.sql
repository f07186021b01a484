CREATE TYPE size AS ENUM ('small', 'medium', 'large');
CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> '');
SET datestyle = iso;
SET timezone = 'UTC';

-- Stores the keys, reads them back in order, and counts the comparisons with each of them that
-- a plain table answers differently.
CREATE FUNCTION try_keys(type text, keys text, OUT sorted text, OUT wrong int)
LANGUAGE plpgsql AS $$
DECLARE
  key text;
  op text;
  differs bool;
BEGIN
  EXECUTE format($f$
    CREATE FOREIGN TABLE h (k %1$s OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'))
      SERVER asof;
    CREATE TABLE plain AS SELECT unnest(%2$L::%1$s[]) AS k;
    INSERT INTO h SELECT k, 1 FROM plain$f$, type, keys);
  EXECUTE 'SELECT array(SELECT k FROM h ORDER BY k)::text' INTO sorted;
  wrong := 0;
  FOREACH key IN ARRAY keys::text[] LOOP
    FOREACH op IN ARRAY '{<,<=,=,>=,>}'::text[] LOOP
      EXECUTE format('SELECT array(SELECT k FROM h WHERE k %1$s %2$L ORDER BY k DESC) <>
                             array(SELECT k FROM plain WHERE k %1$s %2$L ORDER BY k DESC)', op, key)
        INTO differs;
      wrong := wrong + differs::int;
    END LOOP;
  END LOOP;
  DROP FOREIGN TABLE h;
  DROP TABLE plain;
END $$;

\pset format unaligned
SELECT type, t.* FROM (VALUES
  ('smallint', '{32767,0,-1,-32768}'),
  ('integer', '{2147483647,0,-1,-2147483648}'),
  ('bigint', '{9223372036854775807,0,-1,-9223372036854775808}'),
  ('boolean', '{t,f}'),
  ('bytea', '{\\xff,\\x0001,\\x0000,\\x00,\\x}'),
  ('text', '{b,ab,a,""}'),
  ('varchar(5)', '{b,"a ",a}'),
  ('uuid', '{ffffffff-ffff-ffff-ffff-ffffffffffff,00000000-0000-0000-0000-000000000001}'),
  ('date', '{infinity,2000-01-01,1999-12-31,"0044-03-15 BC",-infinity}'),
  ('timestamp', '{infinity,"2000-01-01 00:00:00.000001",1970-01-01,-infinity}'),
  ('timestamptz', '{infinity,"2000-01-01 00:00+02",-infinity}'),
  ('numeric', '{NaN,Infinity,1e20,10000,1.50,0.00001,0,-0.5,-1,-10000,-Infinity}'),
  ('size', '{large,small,medium}'),
  ('code', '{xyz,abc}')) k (type, keys), try_keys(type, keys) t;
\pset format aligned

-- Equal numerics are one key, and each row keeps its own scale.
CREATE FOREIGN TABLE h (k numeric OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1.0, 1), (1.000, 2);
INSERT INTO h VALUES (1, 2);
SELECT * FROM h WHERE k = 1 ORDER BY c;
DROP FOREIGN TABLE h;

-- The parts of a composite key do not run into each other, and may be larger than a page.
CREATE FOREIGN TABLE h (a bytea OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  b text OPTIONS (role 'key')) SERVER asof;
INSERT INTO h VALUES ('a', 1, 'bc'), ('ab', 1, 'c'), ('\x6100', 1, ''), ('', 1, 'abc'), ('a', 1, '');
SELECT a, b FROM h ORDER BY a, b;
INSERT INTO h SELECT 'long', 1, repeat('x', 50000) || i FROM generate_series(1, 3) i;
SELECT length(b), right(b, 2) FROM h WHERE a = 'long' AND b = repeat('x', 50000) || 2;
INSERT INTO h VALUES ('a', 1, NULL);

DROP FOREIGN TABLE h;
DROP FUNCTION try_keys;
DROP TYPE size, code;
