CREATE SCHEMA object_catalog;
SET search_path = object_catalog;
\pset tuples_only
\pset format unaligned
\pset null NULL
CREATE FUNCTION entry(region numeric, low numeric, high numeric) RETURNS asof.footer_entry
  LANGUAGE sql RETURN ROW(region, low, high, 1, 0, 10, 4294967295)::asof.footer_entry;

SELECT asof.create_object_catalog('objects');
SELECT asof.next_object_seq('objects'), asof.reclaim_boundary('objects', 0),
       asof.reclaim_boundary('objects', 7), asof.region_max_entry_id('objects', 1);

-- In any order; an empty footer takes its sequence.
SELECT asof.insert_object('objects', 5, ARRAY[entry(2, 50, 59), entry(1, 50, 59)]);
SELECT asof.insert_object('objects', 1, ARRAY[entry(1, 10, 19)]);
SELECT asof.insert_object('objects', 7, '{}');
SELECT asof.insert_object('objects', 3.00, ARRAY[entry(1, 30, 39)]);
SELECT * FROM objects ORDER BY object_seq, region_id;
SELECT * FROM asof.objects_in_order('objects');
SELECT asof.contains_object('objects', 7), asof.contains_object('objects', 6),
       asof.next_object_seq('objects');

-- Refusals.
SELECT asof.insert_object('objects', 8, ARRAY[entry(3, 1, 2), entry(4, 1, 2), entry(3, 5, 6)]);
SELECT asof.insert_object('objects', 8, '{"(3,1,2,0,0,0,0)"}');
SELECT asof.insert_object('objects', 7, '{}');
SELECT asof.insert_object('objects', 8, ARRAY[entry(0, 1, 2), entry(1, 59, 60)]);
SELECT asof.objects_for_entry_range('objects', 1, 2, 1);
SELECT asof.insert_object('objects', 18446744073709551616, '{}');
SELECT asof.insert_object('objects', 8, NULL);
INSERT INTO objects (object_seq) VALUES (8);
\set VERBOSITY terse
UPDATE objects SET live = false;
DELETE FROM objects;
SELECT asof.insert_object('objects', 8, ARRAY[entry(3, 2, 1)]);
SELECT asof.insert_object('objects', 2, ARRAY[entry(1, 19, 20)]);
SELECT asof.insert_object('objects', 2, ARRAY[entry(1, 20, 30)]);
SELECT asof.insert_object('objects', 2, ARRAY[entry(1, 40, 49)]);
SELECT asof.insert_object('objects', 4, ARRAY[entry(1, 20, 29)]);
SELECT asof.insert_object('objects', 0, ARRAY[entry(1, 0, 100)]);
SELECT asof.insert_object('objects', -1, '{}');
SELECT asof.insert_object('objects', 8.5, '{}');
SELECT asof.insert_object('objects', 'NaN', '{}');
SELECT asof.insert_object('objects', 1e1000, '{}');
SELECT asof.insert_object('objects', 8, '{NULL}');
SELECT asof.insert_object('objects', 8, ARRAY[entry(3, NULL, 1)]);
SELECT asof.insert_object('objects', 8, '{"(3,1,2,-1,0,0,0)"}');
SELECT asof.insert_object('objects', 8, '{"(3,1,2,1,0,0,4294967296)"}');
SELECT asof.obsolete('objects', 1, NULL);
SELECT count(*), asof.next_object_seq('objects'), asof.region_max_entry_id('objects', 0)
FROM objects;

-- Ranges are inclusive, and ignore watermarks, which only rise.
SELECT asof.obsolete('objects', 1, 38);
SELECT asof.obsolete('objects', 1, 5);
SELECT object_seq, region_id FROM objects WHERE live ORDER BY 1, 2;
SELECT * FROM asof.objects_for_entry_range('objects', 1, 19, 30);
SELECT count(*) FROM asof.objects_for_entry_range('objects', 1, 20, 29);
SELECT start, asof.reclaim_boundary('objects', start) FROM unnest('{0,3,4,6,9}'::int[]) start;

-- Watermarks and largest ids outlast the objects.
SELECT asof.remove_object('objects', 5), asof.remove_object('objects', 5);
SELECT asof.remove_object('objects', 7), asof.remove_object('objects', 1);
SELECT asof.insert_object('objects', 1, ARRAY[entry(1, 10, 19)]);
SELECT object_seq, live FROM objects ORDER BY 1;
SELECT asof.region_max_entry_id('objects', 1), asof.region_max_entry_id('objects', 2),
       asof.next_object_seq('objects');

BEGIN;
SELECT asof.obsolete('objects', 1, 100);
SELECT asof.reclaim_boundary('objects', 0);
ROLLBACK;
SELECT asof.reclaim_boundary('objects', 0);

-- Entry ids push the next sequence up, except for id 0.
TRUNCATE objects;
SELECT asof.insert_object('objects', 0, ARRAY[entry(1, 0, 0)]);
SELECT asof.remove_object('objects', 0);
SELECT asof.next_object_seq('objects'), asof.region_max_entry_id('objects', 1);
SELECT asof.insert_object('objects', 0, ARRAY[entry(1, 1, 41 * 2::numeric ^ 20 + 1)]);
SELECT asof.next_object_seq('objects');
SELECT asof.insert_object('objects', 17592186044414, '{}');
SELECT asof.next_object_seq('objects');
SELECT asof.insert_object('objects', 17592186044415, '{}');
SELECT asof.next_object_seq('objects');

-- The whole unsigned range, whose last region is never live.
\set top 18446744073709551615
TRUNCATE objects;
SELECT asof.insert_object('objects', :top, ARRAY[(:top, :top, :top, 1, :top, :top, 0),
  (9223372036854775808, 9223372036854775807, :top, 1, 0, 0, 0)]::asof.footer_entry[]);
SELECT * FROM objects ORDER BY region_id;
SELECT object_seq FROM asof.objects_for_entry_range('objects', :top, :top, :top);
SELECT asof.reclaim_boundary('objects', 0);
SELECT asof.obsolete('objects', 9223372036854775808, :top) FROM generate_series(1, 2);
SELECT asof.reclaim_boundary('objects', 0), asof.region_max_entry_id('objects', :top);
SELECT asof.next_object_seq('objects');

SELECT asof.create_object_catalog('object_catalog."Other"', release_region => 1);
SELECT count(asof.insert_object('"Other"', i, ARRAY[entry(1, i, i), entry(:top, i, i)]))
FROM generate_series(1, 3000) i;
SELECT region_id, bool_and(live), bool_or(live) FROM "Other" GROUP BY 1 ORDER BY 1;
SELECT asof.obsolete('"Other"', :top, 2990);
ANALYZE "Other";
EXPLAIN (COSTS OFF) SELECT * FROM "Other" WHERE object_seq = 7;
-- What the query did, as every version of PostgreSQL prints it.
CREATE FUNCTION analyzed(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  line text;
BEGIN
  FOR line IN EXECUTE 'EXPLAIN (ANALYZE, BUFFERS OFF, COSTS OFF, TIMING OFF, SUMMARY OFF) ' || query LOOP
    CONTINUE WHEN line ~ 'Index Cond: \(\w+ IS NOT NULL\)';
    RETURN NEXT regexp_replace(line, ' \(returns \$0\)|\.00(?= loops)', '');
  END LOOP;
END $$;
SELECT analyzed('SELECT * FROM "Other" WHERE region_id = 1 AND max_entry_id >= 995 AND min_entry_id <= 997');
SELECT analyzed('SELECT * FROM "Other" WHERE region_id = 1 AND 995 = min_entry_id');
SELECT analyzed('SELECT min(object_seq) FROM "Other" WHERE live');
SELECT min(object_seq) FROM "Other" WHERE live;
SET enable_seqscan = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM "Other" WHERE live;
SELECT count(*), (SELECT count(*) FILTER (WHERE live) FROM "Other" WHERE live) AS again
FROM "Other" WHERE live;
RESET enable_seqscan;

SET client_min_messages = warning;
DROP SCHEMA object_catalog CASCADE;
