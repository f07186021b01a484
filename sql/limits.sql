-- The limits in the reference: what reaches one works, and what passes it is refused.
CREATE SCHEMA limits;
SET search_path = limits;

CREATE FOREIGN TABLE one (k text OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO one VALUES (repeat('k', 65535), 1), (repeat('k', 65535), 2);
INSERT INTO one VALUES ('short', 1), (repeat('k', 65536), 1);
\echo :SQLSTATE
\set VERBOSITY sqlstate
INSERT INTO one VALUES (repeat('k', 65536), 1) ON CONFLICT DO NOTHING;
INSERT INTO one VALUES (repeat('k', 20000000), 1) RETURNING valid;
SELECT length(k), valid FROM one WHERE k = repeat('k', 65535) ORDER BY c;
-- A longer key may be asked for, and has no rows.
SELECT (SELECT count(*) FROM one WHERE k = repeat('k', 70000)) AS equal,
       (SELECT count(*) FROM one WHERE k < repeat('k', 70000)) AS below,
       (SELECT count(*) FROM asof.floor(NULL::one, repeat('k', 70000), 5)) AS floor;

-- The columns count together, with two bytes after each string but the last.
CREATE FOREIGN TABLE two (a text OPTIONS (role 'key'), b text OPTIONS (role 'key'),
  c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO two VALUES (repeat('a', 33), repeat('b', 65500), 1);
INSERT INTO two VALUES (repeat('a', 34), repeat('b', 65500), 1);
SELECT length(a), length(b) FROM two;

-- A plain table could not store this row: 1,600 columns of eight bytes, half of them the key.
\set ECHO none
SELECT format('CREATE FOREIGN TABLE wide (c bigint OPTIONS (role ''checkpoint''), %s) SERVER asof',
              string_agg(format('v%s bigint %s', i, CASE WHEN i <= 800 THEN 'OPTIONS (role ''key'')' END), ', ')),
       format('INSERT INTO wide SELECT c, %s FROM generate_series(1, 3) c', string_agg(i || ' * c', ', '))
FROM generate_series(1, 1599) i \gexec
\set ECHO all
UPDATE wide SET v1599 = -v1599 WHERE c = 2;
SELECT asof.compact('wide');
SELECT c, v1, v800, v801, v1599 FROM wide ORDER BY c;
SELECT * FROM asof.verify('wide');
ALTER FOREIGN TABLE wide ADD one_more int;

-- Arrays of keys have no limit of their own.
CREATE FOREIGN TABLE many (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO many SELECT i * 1000, 1 FROM generate_series(1, 500) i;
CREATE TABLE asked AS SELECT ARRAY(SELECT generate_series(1, 300000)) AS keys;
SELECT (SELECT count(*) FROM many WHERE k = ANY ((TABLE asked)::int[])) AS by_any,
       (SELECT count(*) FROM asof.floor_many(NULL::many, (TABLE asked), 1)) AS by_floor_many;

SET client_min_messages = warning;
DROP SCHEMA limits CASCADE;
