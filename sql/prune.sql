\pset null -
CREATE FOREIGN TABLE h (
  k text OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  gone boolean OPTIONS (role 'tombstone'), old boolean OPTIONS (role 'restored'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES
  ('live', 1), ('live', 2), ('live', 20), ('at', 1), ('at', 9), ('at', 10), ('late', 11);
INSERT INTO h VALUES
  ('dead', 1, false, false), ('dead', 2, true, false),
  ('back', 1, false, false), ('back', 2, true, false), ('back', 20, false, false),
  ('restored', 1, false, false), ('restored', 2, true, false), ('restored', 12, false, true);

-- No answer at or above the horizon changes, and a cursor keeps all of its own.
CREATE VIEW answers AS SELECT at, k, c FROM generate_series(10, 21) at JOIN h ON valid @> at;
CREATE TABLE before AS TABLE answers;
BEGIN;
DECLARE earlier CURSOR FOR SELECT count(*) FROM h WHERE valid @> 1;
SELECT asof.prune('h', 10);
FETCH earlier;
COMMIT;
SELECT * FROM h ORDER BY k, c;
(TABLE answers EXCEPT ALL TABLE before) UNION ALL (TABLE before EXCEPT ALL TABLE answers);
SELECT row_count, min_checkpoint, horizon FROM asof.tables;
SELECT asof.prune('h', '5');
SELECT asof.prune('h', NULL);
SELECT horizon FROM asof.tables;

-- Below the horizon.
SELECT * FROM h WHERE valid @> 9;
SELECT * FROM asof.floor(NULL::h, 'live', 9);
INSERT INTO h VALUES ('new', 10), ('new', 9);
SELECT asof.rewind('h', 9);
\set VERBOSITY terse
SELECT * FROM asof.floor_many(NULL::h, '{live,at}', '{10,9}');
SELECT * FROM asof.floor(NULL::h, 'live', -5000000000);
COPY h (k, c) FROM stdin;
new	9
\.
SELECT * FROM h WHERE k = 'live' AND asof.at(valid, 9);
SELECT * FROM h WHERE k = ANY ('{}') AND 9 <@ valid;
SELECT * FROM h WHERE valid @> 10 AND valid @> 9;
SELECT * FROM h WHERE valid @> (SELECT 9);
SELECT * FROM h WHERE valid @> (9 + 0 * random())::int;
SELECT * FROM before b JOIN h ON h.k = b.k AND h.valid @> 9 WHERE b.at = 0;
SELECT count(*) FROM generate_series(1, 5000) i JOIN h ON h.k = i::text AND h.valid @> 9;
UPDATE h SET gone = true WHERE valid @> 9;
SET plan_cache_mode = force_generic_plan;
PREPARE at(int) AS SELECT count(*) FROM h WHERE valid @> $1;
EXECUTE at(10);
EXECUTE at(9);
EXECUTE at(NULL);
RESET plan_cache_mode;
\set VERBOSITY sqlstate
EXECUTE at(9);
\set VERBOSITY default

-- Joins and other conditions see the rows that survive, which may still be changed.
SELECT at, k FROM (VALUES (2), (9)) p (at) JOIN h ON valid @> at ORDER BY 1, 2;
SELECT (SELECT count(*) FROM h WHERE valid @> (SELECT at)) FROM generate_series(2, 2) at;
SELECT k FROM h WHERE valid @> 2 OR k = 'late' ORDER BY k;
INSERT INTO h VALUES ('new', 9), ('new', 10) ON CONFLICT DO NOTHING RETURNING k, c;
UPDATE h SET gone = true WHERE (k, c) = ('at', 9) RETURNING valid;
-- Deleting the last row before the horizon brings no pruned one back.
DELETE FROM h WHERE (k, c) = ('live', 2);
SELECT * FROM asof.floor(NULL::h, 'live', 10);

-- Prune and then rewind.
SELECT asof.rewind('h', 12);
SELECT * FROM h ORDER BY k, c;
SELECT asof.compact('h');
SELECT row_count = (SELECT sum(row_count) FROM asof.segments) AS folded, horizon FROM asof.tables;
TRUNCATE h;
SELECT horizon FROM asof.tables;
INSERT INTO h VALUES ('new', 1);

-- retain counts back from the newest checkpoint.
ALTER FOREIGN TABLE h OPTIONS (retain '0');
ALTER FOREIGN TABLE h OPTIONS (retain '1 day');
ALTER FOREIGN TABLE h OPTIONS (retain '99999999999999999999');
ALTER FOREIGN TABLE h OPTIONS (retain '100');
INSERT INTO h SELECT 'key', c FROM generate_series(1, 1000) c;
SELECT asof.compact('h');
SELECT row_count, horizon FROM asof.tables;

CREATE FOREIGN TABLE t (k int OPTIONS (role 'key'), c timestamp OPTIONS (role 'checkpoint'))
  SERVER asof OPTIONS (retain '100');
CREATE FOREIGN TABLE t (k int OPTIONS (role 'key'), c timestamp OPTIONS (role 'checkpoint'))
  SERVER asof OPTIONS (retain '1 day ago');
CREATE FOREIGN TABLE t (k int OPTIONS (role 'key'), c timestamp OPTIONS (role 'checkpoint'))
  SERVER asof OPTIONS (retain '1 month 12 hours');
CREATE FOREIGN TABLE d (k int OPTIONS (role 'key'), c date OPTIONS (role 'checkpoint'))
  SERVER asof OPTIONS (retain '36 hours');
INSERT INTO t SELECT 1, generate_series(timestamp '2024-01-01', '2024-04-01', '1 day');
INSERT INTO d TABLE t;
SELECT asof.compact('t'), asof.compact('d');
-- A row at infinity does not take all history with it.
INSERT INTO t VALUES (1, 'infinity');
SELECT asof.compact('t');
SELECT relation, row_count, horizon FROM asof.tables WHERE relation <> 'h'::regclass ORDER BY 1;

DROP TABLE before;
DROP VIEW answers;
DROP FOREIGN TABLE h, t, d;
