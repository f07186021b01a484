\pset null -
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text)
  SERVER asof OPTIONS (on_duplicate 'replace');
CREATE TEMP VIEW summary AS
  SELECT relation, row_count, min_checkpoint, max_checkpoint, horizon, rewinds, segment_count,
         live_bytes > 0 AS has_bytes, disk_bytes >= live_bytes AS fits_on_disk
  FROM asof.tables;
CREATE TEMP VIEW segments AS
  SELECT relation, row_count, key_count, min_checkpoint, max_checkpoint
  FROM asof.segments ORDER BY first_write;

SELECT asof.compact('h');
TABLE summary;
TABLE segments;

-- No worker can merge what is not committed.
BEGIN;
INSERT INTO h SELECT i % 1000, i / 1000, md5(i::text) FROM generate_series(0, 4999) i;
INSERT INTO h VALUES (1, 4, 'replaced'), (1, 9, 'new');
TABLE summary;
TABLE segments;
COMMIT;

SELECT asof.compact('h');
TABLE summary;
TABLE segments;
SELECT * FROM h WHERE k = 1 AND c >= 4 ORDER BY c;

-- 5,001 rows of a four-byte key and checkpoint, and 32 bytes of text that do not compress.
SELECT name, role, raw_bytes, compression > 1.5 AS compresses FROM asof.columns;
SELECT sum(stored_bytes)::float8 / min(live_bytes) BETWEEN 0.9 AND 1 AS add_up
FROM asof.columns JOIN asof.tables USING (relation);

SELECT asof.compact('pg_am');
SELECT asof.compact(0);
BEGIN READ ONLY;
SELECT asof.compact('h');
ROLLBACK;

-- A table that cannot be read does not hide the others.
CREATE TABLE parent (k int, c int) PARTITION BY LIST (k);
CREATE FOREIGN TABLE unfinished PARTITION OF parent DEFAULT SERVER asof;
SELECT relation, row_count FROM asof.tables ORDER BY relation::text;
SELECT relation FROM asof.segments;

DROP TABLE parent;
DROP FOREIGN TABLE h;
