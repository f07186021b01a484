\pset null -
CREATE FOREIGN TABLE h (
  k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), ver int OPTIONS (role 'version'),
  n int NOT NULL CHECK (n < 100), note text,
  gone boolean OPTIONS (role 'tombstone'), old boolean OPTIONS (role 'restored'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h (k, c, ver, n, note)
SELECT k, c, 1, k, 'first' FROM generate_series(1, 2) k, generate_series(10, 30, 10) c;

-- An overlay has only the cells that changed.
BEGIN;
UPDATE h SET n = n + 10, note = 'first' WHERE k = 1 AND c >= 20 RETURNING *;
SELECT fields, columns, row_count, deleted_count FROM asof.overlays;
SELECT count(*) FROM asof.overlays o JOIN asof.segments s USING (relation, segment);
ROLLBACK;
SELECT count(*) FROM asof.overlays;
UPDATE h SET n = n, k = k, valid = 'empty';
SELECT count(*) FROM asof.overlays;

-- A new NULL, a tombstone and a restored row show in valid.
UPDATE h SET note = NULL WHERE valid @> 15 RETURNING k, c, note;
UPDATE h SET gone = true WHERE (k, c) = (1, 20) RETURNING valid;
UPDATE h SET old = true WHERE (k, c) = (2, 10) RETURNING valid;
TABLE h;
SELECT k, c FROM h WHERE valid @> 25;
SELECT k, c FROM h WHERE valid @> 5;
UPDATE h SET gone = NULL, old = NULL;

-- Refusals change nothing.
\set VERBOSITY sqlstate
UPDATE h SET k = k + 1;
\set VERBOSITY default
UPDATE h SET k = k + 1;
UPDATE h SET c = 11 WHERE c = 10;
UPDATE h SET ver = 2;
UPDATE h SET k = NULL;
UPDATE h SET n = NULL WHERE k = 2;
UPDATE h SET n = 70 + c;
UPDATE h SET n = 0 WHERE ctid IN (SELECT ctid FROM h LIMIT 1);
SELECT sum(n) FROM h;

-- Joins. A row that matches twice is changed once.
CREATE TABLE fixes AS SELECT * FROM (VALUES (1, 15, 5), (1, 16, 5), (2, 35, 7)) f (k, at, amount);
UPDATE h SET n = n + amount FROM fixes f WHERE h.k = f.k AND h.valid @> f.at RETURNING h.k, c, n, amount;
UPDATE h SET n = earlier.n FROM h earlier WHERE h.k = earlier.k AND h.c = earlier.c + 10;
UPDATE h SET (n, note) = (SELECT h.n + 1, h::text) WHERE (k, c) = (2, 20);
SELECT k, c, n, note FROM h;
WITH first AS (UPDATE h SET n = 50 WHERE k = 1 RETURNING c)
UPDATE h SET n = 60 WHERE c IN (TABLE first) RETURNING k, c;
EXPLAIN (COSTS OFF) UPDATE h SET n = 0 WHERE k = 1 AND valid @> 20;

-- A cursor keeps its rows, and a savepoint takes a change back.
BEGIN;
DECLARE before CURSOR FOR SELECT sum(n) FROM h;
UPDATE h SET n = 1;
SAVEPOINT s;
UPDATE h SET n = 2;
ROLLBACK TO s;
FETCH before;
SELECT sum(n) FROM h;
COMMIT;

-- Triggers see whole rows, may change any value, and later ones see the change.
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% % -> %, sum %', TG_WHEN, OLD, NEW, (SELECT sum(n) FROM h);
  NEW.note := 'stamped';
  RETURN CASE WHEN OLD.c < 30 THEN NEW END;
END $$;
CREATE TRIGGER before BEFORE UPDATE ON h FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE TRIGGER after AFTER UPDATE ON h FOR EACH ROW EXECUTE FUNCTION stamp();
UPDATE h SET n = 3 WHERE k = 1;
SELECT c, n, note FROM h WHERE k = 1;
DROP FUNCTION stamp CASCADE;

-- As on a plain table, a nested command may not change a row that the statement has yet to.
CREATE FUNCTION meddle(at int) RETURNS int LANGUAGE sql AS
  'UPDATE h SET n = 90 WHERE c = at RETURNING 4';
UPDATE h SET n = meddle(20) WHERE k = 1 AND c < 30;
UPDATE h SET n = meddle(30) WHERE k = 1 AND c < 30;
-- What a nested command saw, and then rolled back, is not lost.
CREATE FUNCTION peek() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
  PERFORM count(*) FROM h;
  RAISE division_by_zero;
EXCEPTION WHEN division_by_zero THEN
  RETURN 5;
END $$;
UPDATE h SET n = peek() WHERE k = 2;
SELECT k, c, n FROM h;

-- Many changes in one transaction make few overlays.
BEGIN;
DO $$ BEGIN FOR i IN 1..300 LOOP UPDATE h SET note = i WHERE k = 1 + i % 2; END LOOP; END $$;
SELECT DISTINCT k, note FROM h ORDER BY k;
SELECT count(*) < 16 AS few FROM asof.overlays;
COMMIT;

-- Dropping a column tombstones its field, and compacting folds the rest in.
SELECT asof.compact('h');
BEGIN;
UPDATE h SET n = 8, note = 'last' WHERE c = 10;
UPDATE h SET note = 'alone' WHERE c = 20;
ALTER FOREIGN TABLE h DROP note;
SELECT fields, columns FROM asof.overlays;
COMMIT;
SELECT asof.compact('h');
SELECT count(*) FROM asof.overlays;
SELECT k, c, n FROM h;
SELECT * FROM asof.verify('h');

-- Wide values, a generated column, and a NULL that marks a deletion.
CREATE FOREIGN TABLE w (
  k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  body text OPTIONS (role 'tombstone_if_null'), size int GENERATED ALWAYS AS (length(body)) STORED,
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO w (k, c, body) VALUES (1, 1, 'a'), (2, 1, 'b');
UPDATE w SET body = CASE k WHEN 1 THEN (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 100000) i) END;
SELECT k, length(body), size, valid FROM w;

-- Through a partitioned parent. A row may move into a history table, but not out of one.
CREATE TABLE parent (k int, c int, region int) PARTITION BY LIST (region);
CREATE TABLE plain PARTITION OF parent FOR VALUES IN (1);
CREATE FOREIGN TABLE part (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), region int) SERVER asof;
ALTER TABLE parent ATTACH PARTITION part FOR VALUES IN (2, 3);
INSERT INTO parent VALUES (1, 1, 1), (2, 1, 2);
UPDATE parent SET region = region + 1 RETURNING tableoid::regclass, *;
UPDATE parent SET region = 1;
TABLE parent;

DROP TABLE fixes, parent;
DROP FUNCTION meddle, peek;
DROP FOREIGN TABLE h, w;
