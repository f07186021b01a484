-- The kinds of column that tables are made of.

CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
-- These labels sort in another order than their OIDs.
ALTER TYPE mood ADD VALUE 'grim' BEFORE 'sad';
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
CREATE TYPE parcel AS (weight integer, label text, moods mood[]);
CREATE DOMAIN quantity AS integer CHECK (VALUE > -1000000);
CREATE DOMAIN code AS text COLLATE "C";

CREATE TABLE kinds (
  id serial,
  -- 'key' kinds also serve as values, 'checkpoint' kinds of an integer type also as versions.
  use text NOT NULL,
  type text NOT NULL,
  -- The nth value, from n and its 64-bit hash h. It rises with n for a checkpoint.
  formula text NOT NULL,
  -- Awkward values. For a checkpoint: the lowest and the highest.
  edges text[] NOT NULL DEFAULT '{}',
  -- Ways to turn a value into one of another type or collation that can be compared with it.
  disguises text[] NOT NULL DEFAULT '{}',
  collation_name text,
  range_type text,
  is_ordered boolean NOT NULL DEFAULT true,
  is_long boolean NOT NULL DEFAULT false
);

INSERT INTO kinds (use, type, formula, edges, disguises) VALUES
  ('key', 'bytea', 'sha256(int8send(h))', '{}', '{}'),
  ('key', 'bytea', $$substr(int8send(h & x'0100ff0100ff0100'::bigint), 1, n % 9)$$,
   ARRAY['\x', '\x00', '\x0000', '\x0001', '\x01', '\xff', '\xff00', '\xffff'], '{}'),
  ('key', 'text', $$'src/' || n % 7 || '/' || to_hex(h)$$,
   ARRAY['', ' ', 'src', 'src/', 'é', E'\x01'], ARRAY['%s::varchar', '%s::name']),
  ('key', 'varchar(20)', 'left(to_hex(h), 1 + n % 12)', ARRAY['', 'a', 'a '], ARRAY['%s::text']),
  ('key', 'uuid', 'md5(h::text)',
   '{00000000-0000-0000-0000-000000000000, ffffffff-ffff-ffff-ffff-ffffffffffff}', '{}'),
  ('key', 'smallint', 'h % 32768', '{-32768, 32767, 0, -1}',
   ARRAY['%s::integer', '(%s::integer + 65536)', '%s::numeric']),
  ('key', 'integer', 'n - 20', '{-2147483648, 2147483647}',
   ARRAY['%s::bigint', '(%s::bigint - 4294967296)', '(%s + 0.5)']),
  ('key', 'bigint', 'CASE WHEN n % 2 = 0 THEN h ELSE n END',
   '{-9223372036854775808, 9223372036854775807, 0, -1}',
   ARRAY['(%s %% 32768)::smallint', '(%s %% 2147483648)::integer', '%s::numeric']),
  ('key', 'boolean', 'n % 2 = 0', '{}', '{}'),
  ('key', 'date', $$date '2000-01-01' + (h % 20000)::integer$$,
   '{-infinity, infinity, 4000-01-01 BC, 2000-01-01}',
   ARRAY['%s::timestamp', '%s::timestamptz', $$(%s + interval '12 hours')$$]),
  ('key', 'timestamp', $$timestamp '2000-01-01' + h % 1000000000000 * interval '1 us'$$,
   '{-infinity, infinity, 2000-01-01}', ARRAY['%s::date', '%s::timestamptz']),
  ('key', 'timestamptz', $$timestamptz '1999-12-25' + n * interval '6 hours'$$,
   '{-infinity, infinity}', ARRAY['%s::date', '%s::timestamp']),
  -- The same n gives equal numbers with different scales: one key, and each row keeps its own.
  ('key', 'numeric', 'round(h % 4000 / 4.0, 2 + below(3))',
   '{1, 1.0, 1.00, 0, 0.000, -1, NaN, Infinity, -Infinity, 1e40, -1e40, 1e-40, 10000, 9999.9999}',
   ARRAY['%s::float8', 'round(%s, 6)']),
  ('key', 'mood', '(enum_range(NULL::mood))[1 + n % 5]', '{}', '{}'),
  ('key', 'quantity', 'h % 100000', '{0}', ARRAY['%s::integer', '%s::bigint']),
  ('key', 'code', 'upper(to_hex(h % 4096))', ARRAY[''], ARRAY['%s::text']);

INSERT INTO kinds (use, type, collation_name, disguises, formula, edges)
SELECT 'key', 'text', own, ARRAY[format('(%%s COLLATE %I)', other)],
       $$translate(left(to_hex(h), 1 + n % 6), '0123456789', 'ABÉéß_ -zZ')$$,
       ARRAY['', 'a', 'A', 'b', 'B', 'ab', 'a b', U&'\00E9', U&'e\0301', '日本', U&'\+01F600']
FROM (VALUES ('C', 'und-x-icu'), ('und-x-icu', 'C')) AS collations (own, other);

-- The plain table's B-tree takes keys longer than a page only because they compress.
INSERT INTO kinds (use, type, is_long, formula) VALUES
  ('key', 'text', true, $$repeat('long/', CASE WHEN n % 4 = 0 THEN 2000 ELSE 60 END) || h$$),
  ('key', 'bytea', true,
   $$(SELECT string_agg(sha512(int8send(h # i)), '') FROM generate_series(0, n % 24) i)$$);

INSERT INTO kinds (use, type, range_type, formula, edges, disguises) VALUES
  ('checkpoint', 'integer', 'int4range', 'n - 5', '{-2147483648, 2147483647}',
   ARRAY['%s::bigint', '(%s::bigint + 4294967296)', '(%s::bigint - 4294967296)', '(%s + 0.5)']),
  ('checkpoint', 'bigint', 'int8range', 'n', '{-9223372036854775808, 9223372036854775807}',
   ARRAY['(%s %% 2147483648)::integer', '(%s %% 32768)::smallint', '(%s - 0.5)']),
  ('checkpoint', 'bigint', 'int8range', '(n - 50) * 1000000000039',
   '{-9223372036854775808, 9223372036854775807}', ARRAY['(%s %% 2147483648)::integer']),
  ('checkpoint', 'date', 'daterange', $$date '1999-12-28' + n$$, '{-infinity, infinity}',
   ARRAY['%s::timestamptz', $$(%s + interval '12 hours')$$]),
  ('checkpoint', 'timestamp', 'tsrange',
   $$timestamp '1999-12-31 23:59:59.99999' + n * interval '1 us'$$, '{-infinity, infinity}',
   ARRAY['%s::date', '%s::timestamptz']),
  ('checkpoint', 'timestamptz', 'tstzrange',
   $$timestamptz '2024-02-28' + n * interval '90 minutes 1 us'$$, '{-infinity, infinity}',
   ARRAY['%s::date', '%s::timestamp']);

INSERT INTO kinds (use, type, formula, edges) VALUES
  ('value', 'float8', 'h / 7.0', '{NaN, Infinity, -Infinity, 0, -0}'),
  ('value', 'real', 'n / 3.0', '{NaN, 0, -0}'),
  ('value', 'character(5)', 'left(to_hex(h), n % 6)', '{}'),
  ('value', '"char"', 'chr(65 + n % 26)', '{}'),
  ('value', 'name', 'to_hex(h)', '{}'),
  ('value', 'interval', $$n * interval '1 day 1 second'$$, '{1 month, 30 days, 720 hours}'),
  ('value', 'time', $$time '00:00' + n * interval '7 minutes 1 us'$$, '{24:00}'),
  ('value', 'timetz', $$timetz '00:00+02' + n * interval '1 second'$$, '{}'),
  ('value', 'macaddr', 'left(md5(h::text), 12)', '{}'),
  ('value', 'inet', $$inet '10.0.0.0' + n$$, '{::1}'),
  ('value', 'numrange', 'numrange(n, n + 1.5)', ARRAY['empty', '(,)']),
  ('value', 'jsonb', $$jsonb_build_object('n', n, 'tags', ARRAY[h])$$, ARRAY['null', '[]']),
  ('value', 'integer[]', 'array_fill(n, ARRAY[n % 5])', ARRAY['{NULL}', '[0:1][2:2]={{1},{2}}']),
  ('value', 'text[]', 'ARRAY[to_hex(h), NULL, n::text]', ARRAY['{}']),
  ('value', 'mood[]', '(enum_range(NULL::mood))[1 + n % 5:]', ARRAY['{}']),
  ('value', 'parcel', $$ROW(n, to_hex(h), '{calm,sad}')$$, ARRAY['(,,)']),
  ('value', 'text', $$repeat(to_hex(h), CASE WHEN n % 97 = 1 THEN 2000 ELSE n % 9 END)$$, '{}'),
  ('value', 'bytea',
   $$(SELECT string_agg(sha512(int8send(h # i)), '')
      FROM generate_series(0, CASE WHEN n % 97 = 1 THEN 300 ELSE 0 END) i)$$, '{}');

INSERT INTO kinds (use, type, is_ordered, formula) VALUES
  ('value', 'json', false, $$format('{"n":   %s}', n)$$),
  ('value', 'point', false, 'point(n, h)');
