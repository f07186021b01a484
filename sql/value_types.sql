CREATE TYPE colour AS ENUM ('red', 'green');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN palette AS colour[];
CREATE TYPE item AS (n positive, colours colour[], name text, weight float8);
CREATE TYPE parcel AS (first item, rest item[]);
CREATE TYPE colour_range AS RANGE (subtype = colour);

-- Whether the values, and a NULL, read back as a plain table's do, before and after a merge.
CREATE FUNCTION round_trips(type text, VARIADIC samples text[]) RETURNS bool
LANGUAGE plpgsql AS $$
DECLARE
  comparison text := 'SELECT array(SELECT h::text FROM h ORDER BY k) =
                             array(SELECT plain::text FROM plain ORDER BY k)';
  fresh bool;
  merged bool;
BEGIN
  EXECUTE format($f$
    CREATE FOREIGN TABLE h (k bigint OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v %1$s)
      SERVER asof;
    CREATE TABLE plain AS
      SELECT k, 1 AS c, v::%1$s FROM unnest(%2$L::text[] || NULL::text) WITH ORDINALITY s (v, k);
    INSERT INTO h SELECT * FROM plain WHERE k > 1;
    INSERT INTO h SELECT * FROM plain WHERE k = 1$f$, type, samples);
  EXECUTE comparison INTO fresh;
  PERFORM asof.compact('h');
  EXECUTE comparison INTO merged;
  DROP FOREIGN TABLE h;
  DROP TABLE plain;
  RETURN fresh AND merged;
END $$;

SELECT type, round_trips(type, VARIADIC samples) FROM (VALUES
  ('boolean', ARRAY['t', 'f']),
  ('"char"', ARRAY['a', '']),
  ('smallint', ARRAY['-32768', '32767']),
  ('bigint', ARRAY['-9223372036854775808', '9223372036854775807']),
  ('oid', ARRAY['4294967295', '0']),
  ('real', ARRAY['-0', 'NaN', '-1.5']),
  ('float8', ARRAY['-0', 'NaN', '-Infinity', '1e-300']),
  ('numeric', ARRAY['1.500', 'NaN', '-1e100']),
  ('text', ARRAY['', repeat('long', 5000)]),
  ('char(4)', ARRAY['a']),
  ('name', ARRAY['a name']),
  ('bytea', ARRAY['\x', '\x00ff']),
  ('varbit', ARRAY['101', '']),
  ('interval', ARRAY['1 mon -2 days 3 us']),
  ('timetz', ARRAY['12:00+05:30']),
  ('macaddr', ARRAY['08:00:2b:01:02:03']),
  ('tid', ARRAY['(1,2)']),
  ('point', ARRAY['(1,2)']),
  ('polygon', ARRAY['((0,0),(1,1),(2,0))']),
  ('jsonb', ARRAY['{"a": [1, null]}', 'null']),
  ('tsvector', ARRAY['a:1 b:2']),
  ('int2vector', ARRAY['1 2', '']),
  ('regclass', ARRAY['pg_class', 'asof.tables']),
  ('regproc', ARRAY['now', 'pg_catalog.pg_sleep']),
  ('regtype[]', ARRAY['{colour,NULL,integer}']),
  ('integer[]', ARRAY['{}', '{1,NULL}', '[0:1][5:6]={{1,2},{3,4}}']),
  ('text[]', ARRAY['{"",NULL,a}']),
  ('colour', ARRAY['green', 'red']),
  ('colour[]', ARRAY['{}', '[0:1][5:6]={{red,NULL},{green,red}}']),
  ('positive', ARRAY['1']),
  ('positive[]', ARRAY['{1,NULL,2}']),
  ('palette[]', ARRAY['{"{red}","{}",NULL}']),
  ('item', ARRAY['(1,"{red,NULL}","",-0)', '(,,,)']),
  ('parcel', ARRAY['("(1,{red},a,1)","{""(2,{green},b,2)"",NULL}")', '("(,,,)",{})']),
  ('numrange', ARRAY['empty', '(1.0,2.50]', '(,)']),
  ('int4multirange', ARRAY['{}', '{[1,2),[5,)}']),
  ('colour_range', ARRAY['empty', '[red,green)', '(,red]', '(red,)', '(,)']),
  ('colour_multirange', ARRAY['{}', '{[red,red],[green,)}']),
  ('colour_range[]', ARRAY['{empty,"[red,green]"}'])) s (type, samples);

-- Ten megabytes, compressible and not, out of a table that has toasted them
CREATE TABLE source AS
  SELECT 1 AS k, 1 AS c, repeat('0123456789', 1000000) AS v
  UNION ALL SELECT 2, 1, string_agg(md5(i::text), '') FROM generate_series(1, 312500) i;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text)
  SERVER asof;
INSERT INTO h TABLE source;
CREATE TEMP TABLE digests AS SELECT k, md5(v) FROM source;
DROP TABLE source;
INSERT INTO h VALUES (3, 1, 'short');
SELECT asof.compact('h');
SELECT k, length(v), md5(v) = md5 AS same FROM h JOIN digests USING (k) ORDER BY k;
DROP FOREIGN TABLE h;

-- A row of many columns that is wider than a page
SELECT format($$CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'),
                c int OPTIONS (role 'checkpoint'), %s) SERVER asof$$, string_agg('v' || i || ' bigint', ', ')),
       format('INSERT INTO h VALUES (1, 1, %s)', string_agg((i * 1000000000000)::text, ', '))
         AS fill
FROM generate_series(1, 1500) i \gset
:format;
:fill;
SELECT v1, v1500 FROM h;

DROP FOREIGN TABLE h;
DROP FUNCTION round_trips;
DROP TYPE colour_range, parcel, item, palette, positive, colour;
