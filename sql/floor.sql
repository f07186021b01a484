\pset null -
CREATE FOREIGN TABLE h (k bytea OPTIONS (role 'key'), c bigint OPTIONS (role 'checkpoint'),
  n int OPTIONS (role 'version'), v text OPTIONS (role 'tombstone_if_null'),
  old bool OPTIONS (role 'restored'), valid int8range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES ('\x01', 10, 1, 'first'), ('\x01', 10, 2, 'second'), ('\x01', 20, 3, NULL);
INSERT INTO h VALUES ('\x02', 15, 1, 'restored', true);

SELECT * FROM asof.floor(NULL::h, '\x01', 9);
SELECT * FROM asof.floor(NULL::h, '\x01'::bytea, '19');
-- Tombstones count, and a restored row stands in for the time before it.
SELECT * FROM asof.floor(NULL::h, '\x01', 20::bigint);
SELECT * FROM asof.floor(NULL::h, '\x02', 1);
SELECT * FROM asof.floor(NULL::h, NULL, 20);
SELECT * FROM asof.floor(NULL::h, '\x01', NULL);
SELECT at, f.v FROM generate_series(5, 20, 5) at, asof.floor(NULL::h, '\x01', at) f;

-- Input order, repeats kept, misses left out
SELECT k, v FROM asof.floor_many(NULL::h, '{\\x02,\\x09,\\x01,NULL,\\x02}', 15);
SELECT k, c FROM asof.floor_many(NULL::h, ARRAY['\x01', '\x01', '\x01']::bytea[], ARRAY[20, NULL, 10]);
SELECT k FROM asof.floor_many(NULL::h, '{}', 15);

-- Only the columns that a query names are read, wherever it names them.
SELECT count(*) FROM asof.floor_many(NULL::h, '{\\x01,\\x02}', 15);
SELECT v, ordinality FROM asof.floor_many(NULL::h, '{\\x01,\\x02}', 15) WITH ORDINALITY WHERE upper(valid) = 20;
SELECT f::text FROM asof.floor(NULL::h, '\x02', 15) f;
SELECT f.v FROM asof.floor(NULL::h, '\x01', 15) f JOIN generate_series(1, 3) i ON i = f.n;

-- Parameters as a driver sends them
PREPARE one AS SELECT v FROM asof.floor(NULL::h, $1, $2);
EXECUTE one ('\x01', '10');
PREPARE many AS SELECT v FROM asof.floor_many(NULL::h, $1, $2);
EXECUTE many ('{\\x01,\\x02}', '10');
EXECUTE many ('{\\x01,\\x02}', '{5,15}');

SELECT * FROM asof.floor(NULL::h, 1, 10);
SELECT * FROM asof.floor(NULL::h, '\x01', 'soon');
SELECT * FROM asof.floor(NULL::h, '\x01', now());
SELECT * FROM asof.floor_many(NULL::h, '\x01'::bytea, 10);
SELECT * FROM asof.floor_many(NULL::h, '{\\x01,\\x02}', ARRAY[1]);
SELECT * FROM asof.floor(NULL::pg_am, 1, 1);
SELECT * FROM asof.floor(NULL::int, 1, 1);
SELECT * FROM asof.floor('h'::regclass, '\x01', 1);

-- Composite keys
CREATE FOREIGN TABLE g (a bigint OPTIONS (role 'key'), b text OPTIONS (role 'key'),
  c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO g VALUES (1, 'x', 1), (1, 'y', 2);
SELECT * FROM asof.floor(NULL::g, ROW(1, 'y'), 5000000000);
SELECT * FROM asof.floor(NULL::g, '(1,x)', 5);
SELECT * FROM asof.floor(NULL::g, ROW(1, NULL), 5);
SELECT * FROM asof.floor_many(NULL::g, ARRAY[ROW(1, 'y'::text), ROW(1, 'x'::text)], 5);
SELECT * FROM asof.floor_many(NULL::g, '{"(1,y)","(2,x)"}', 5);
SELECT * FROM asof.floor(NULL::g, 1, 5);
SELECT * FROM asof.floor(NULL::g, ROW(1, 'x', 2), 5);

DROP FOREIGN TABLE h, g;

-- A moment finds a date checkpoint's floor, but never stands for a date key.
CREATE FOREIGN TABLE days (day date OPTIONS (role 'key'), cp date OPTIONS (role 'checkpoint'))
  SERVER asof;
INSERT INTO days VALUES ('2020-01-01', '2020-02-01');
SELECT count(*) FROM asof.floor(NULL::days, '2020-01-01', timestamptz '2020-02-01 10:00');
SELECT count(*) FROM asof.floor(NULL::days, timestamptz '2020-01-01 10:00', '2020-02-01');
DROP FOREIGN TABLE days;
