\pset null -
CREATE FOREIGN TABLE h (
  k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text,
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h SELECT k, c, 'first' FROM generate_series(1, 3) k, generate_series(10, 30, 10) c;

-- The row before takes over the deleted row's time.
BEGIN;
DELETE FROM h WHERE k = 1 AND valid @> 25 RETURNING *;
SELECT fields, row_count, deleted_count FROM asof.overlays;
COMMIT;
SELECT * FROM h WHERE k = 1;
SELECT * FROM asof.floor(NULL::h, 1, 25);
DELETE FROM h USING (VALUES (10), (10), (30)) d (c) WHERE h.c = d.c AND k > 1 RETURNING k, h.c;
DELETE FROM h WHERE c = 30;
SELECT row_count, min_checkpoint, max_checkpoint FROM asof.tables;

-- A deleted row's place is free again, even in the same statement.
INSERT INTO h VALUES (1, 20, 'again');
INSERT INTO h VALUES (1, 30, 'again') ON CONFLICT DO NOTHING RETURNING v;
WITH moved AS (DELETE FROM h WHERE k = 1 RETURNING k, c, v)
INSERT INTO h SELECT k, c + 10, v FROM moved;
WITH moved AS (DELETE FROM h WHERE k = 2 RETURNING k, c)
INSERT INTO h SELECT k, c, 'same place' FROM moved ON CONFLICT DO NOTHING;
TABLE h;

CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% %, % left', TG_WHEN, OLD, (SELECT count(*) FROM h);
  RETURN CASE WHEN OLD.k = 2 THEN OLD END;
END $$;
CREATE TRIGGER before BEFORE DELETE ON h FOR EACH ROW EXECUTE FUNCTION veto();
CREATE TRIGGER after AFTER DELETE ON h FOR EACH ROW EXECUTE FUNCTION veto();
DELETE FROM h WHERE k > 1;
DROP FUNCTION veto CASCADE;

-- Every copy goes with the row that hid it.
ALTER FOREIGN TABLE h OPTIONS (on_duplicate 'replace');
BEGIN;
INSERT INTO h VALUES (3, 20, 'second');
INSERT INTO h VALUES (3, 20, 'third');
DELETE FROM h WHERE k = 3 RETURNING v;
SELECT count(*) FROM h WHERE k = 3;
COMMIT;

-- With no row left, compacting leaves no segment.
DELETE FROM h;
SELECT row_count, min_checkpoint, max_checkpoint FROM asof.tables;
ANALYZE h;
SELECT asof.compact('h');
SELECT segment_count, live_bytes FROM asof.tables;
SELECT * FROM asof.verify('h');

-- A key whose rows fill many blocks and stripes.
INSERT INTO h SELECT 1, c, c FROM generate_series(1, 200000) c;
BEGIN;
DELETE FROM h WHERE c BETWEEN 3 AND 199998;
TABLE h;
SELECT c FROM h WHERE valid @> 150000;
SELECT c FROM h WHERE k = 1 AND valid @> 150000;
SELECT c FROM h WHERE k = 1 AND c < 199999 ORDER BY c DESC LIMIT 1;
COMMIT;

-- The table's privileges hold.
CREATE ROLE regress_reader;
GRANT SELECT, UPDATE (v) ON h TO regress_reader;
SET ROLE regress_reader;
DELETE FROM h;
SELECT asof.prune('h', 2);
UPDATE h SET v = 'allowed' WHERE c = 1 RETURNING v;
RESET ROLE;

DROP FOREIGN TABLE h;
DROP ROLE regress_reader;
