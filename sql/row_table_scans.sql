SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE SCHEMA row_table_scans;
SET search_path = row_table_scans;
SELECT asof.create_commit_index('commits');
INSERT INTO commits (id, parents, committed_at, checkpoint, level, operations, label)
SELECT int4send(i), ARRAY[int4send(i - 1)], timestamptz '2027-01-01' + i / 3 * interval '1 minute',
       nullif(i % 7, 0), CASE WHEN i % 100 = 0 THEN 2 ELSE i % 2 END, i % 10, nullif(i % 3, 0)
FROM generate_series(1, 10000) i;
CREATE TABLE plain AS TABLE commits;
VACUUM asof_storage.row_table_scans_commits_rows;
ANALYZE commits, plain;

-- Shows the plan, and compares the rows and their order with a plain table's.
CREATE FUNCTION compare(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  found text[] := '{}';
  wanted text[] := '{}';
  one record;
  line text;
BEGIN
  -- From PostgreSQL 17, plans leave out a needless IS NOT NULL and a sub-plan's parameter.
  FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
    CONTINUE WHEN line ~ 'Index Cond: \(\w+ IS NOT NULL\)';
    RETURN NEXT replace(line, ' (returns $0)', '');
  END LOOP;
  FOR one IN EXECUTE query LOOP found := found || one::text; END LOOP;
  FOR one IN EXECUTE replace(query, 'commits', 'plain') LOOP wanted := wanted || one::text; END LOOP;
  RETURN NEXT cardinality(found) || ' rows, ' || CASE WHEN found = wanted THEN 'same' ELSE 'OTHER' END;
END $$;
\pset tuples_only
\pset format unaligned

SELECT compare($$SELECT * FROM commits WHERE id = '\x00000007'$$);
SELECT compare($$SELECT * FROM commits WHERE id = ANY ('{"\\x00000009",NULL,"\\x00000007"}') ORDER BY id$$);
SELECT compare($$SELECT * FROM commits WHERE '2027-01-02' <= committed_at
                 AND committed_at < date '2027-01-02' + time '00:05' AND label = '1'
                 ORDER BY committed_at DESC, checkpoint DESC, id DESC$$);
SELECT compare($$SELECT c FROM commits c WHERE level = 2 ORDER BY committed_at DESC LIMIT 5$$);
SELECT compare($$SELECT id FROM commits WHERE (committed_at, checkpoint) < ('2027-01-02', 3)
                 ORDER BY committed_at DESC, checkpoint DESC, id DESC LIMIT 5$$);
SELECT compare($$SELECT id FROM commits WHERE committed_at = '2027-01-01 00:02' AND checkpoint IS NULL$$);
SELECT compare($$SELECT max(committed_at) FROM commits$$);
SELECT compare($$SELECT level, count(*), sum(operations) FROM commits GROUP BY 1 ORDER BY 1$$);
SELECT compare($$SELECT p.label, p.checkpoint FROM commits c JOIN commits p ON p.id = c.parents[1]
                 WHERE c.id < '\x00000005' ORDER BY c.id$$);
-- The aggregate keeps copies of whole rows.
SELECT compare($$SELECT label, count(*) FROM commits GROUP BY 1 ORDER BY 1$$);

SET plan_cache_mode = force_generic_plan;
PREPARE by_id(bytea) AS SELECT operations FROM commits WHERE id = $1;
EXECUTE by_id('\x00000007');
EXECUTE by_id(NULL);
REINDEX TABLE CONCURRENTLY asof_storage.row_table_scans_commits_rows;
EXECUTE by_id('\x00000008');

-- An index alone must not show rows that were deleted since the vacuum.
DELETE FROM commits WHERE level = 2 AND committed_at < '2027-01-02';
DELETE FROM plain WHERE level = 2 AND committed_at < '2027-01-02';
SELECT compare($$SELECT count(*) FROM commits WHERE level = 2$$);

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET min_parallel_index_scan_size = 0;
SELECT compare($$SELECT count(*), sum(operations) FROM commits$$);
SET enable_seqscan = off;
SELECT compare($$SELECT count(*), sum(operations) FROM commits WHERE committed_at > '2027-01-02'$$);
-- The workers are started again for each outer row.
SET enable_material = off;
SELECT compare($$SELECT * FROM (SELECT sum(operations) FROM commits WHERE committed_at > '2027-01-02') s
                 RIGHT JOIN (VALUES (1), (2)) v ON true$$);
RESET enable_seqscan;
SELECT compare($$SELECT * FROM (SELECT sum(operations) FROM commits) s
                 RIGHT JOIN (VALUES (1), (2)) v ON true$$);

SET client_min_messages = warning;
DROP SCHEMA row_table_scans CASCADE;
