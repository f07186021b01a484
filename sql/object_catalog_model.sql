-- Seeded random work on a catalog, compared with scans of a plain table of the footers.
CREATE SCHEMA object_catalog_model;
SET search_path = object_catalog_model;
SELECT asof.create_object_catalog('objects', release_region => 3);
CREATE TABLE footers (seq numeric PRIMARY KEY, footer asof.footer_entry[]);
CREATE TABLE removed OF asof.footer_entry;
CREATE TABLE watermarks (region numeric, entry_id numeric);
CREATE VIEW segments AS
  SELECT seq, e.*, e.region_id <> 3 AND e.max_entry_id > ALL (
           SELECT entry_id FROM watermarks WHERE region = e.region_id) AS live
  FROM footers, unnest(footer) e;

CREATE FUNCTION draw(bound integer) RETURNS numeric LANGUAGE sql
  RETURN floor(random() * bound)::integer;
-- Near the object's sequence, so that about half the footers are in order; and around 2^63.
CREATE FUNCTION entry_id(seq numeric) RETURNS numeric LANGUAGE sql
  RETURN 9223372036854775500 + 10 * seq + draw(25);
CREATE FUNCTION random_footer(seq numeric) RETURNS asof.footer_entry[] LANGUAGE sql
  RETURN ARRAY(SELECT (region, low, low + draw(20) - 1, draw(40), draw(99), draw(99), draw(99))::asof.footer_entry
               FROM (SELECT draw(4) AS region, entry_id(seq) AS low
                     FROM generate_series(1, draw(4)) OFFSET 0) drawn);

CREATE FUNCTION is_acceptable(new_seq numeric, new asof.footer_entry[]) RETURNS boolean LANGUAGE sql
  RETURN NOT EXISTS (SELECT FROM footers WHERE seq = new_seq)
     AND cardinality(new) = (SELECT count(DISTINCT region_id) FROM unnest(new)
                             WHERE entry_count > 0 AND min_entry_id <= max_entry_id)
     AND NOT EXISTS (SELECT FROM unnest(new) n JOIN segments s USING (region_id)
                     WHERE CASE WHEN s.seq < new_seq THEN s.max_entry_id >= n.min_entry_id
                                ELSE n.max_entry_id >= s.min_entry_id END);

CREATE PROCEDURE compare(cat regclass) LANGUAGE plpgsql AS $$
DECLARE
  start numeric := draw(64);
  region numeric := draw(4);
  low numeric := entry_id(draw(60));
  high numeric := low + draw(100);
  wanted text := (SELECT array_agg(s ORDER BY seq, region_id) FROM segments s);
  found text;
BEGIN
  EXECUTE format('SELECT array_agg(o ORDER BY object_seq, region_id) FROM %s o', cat) INTO found;
  ASSERT found IS NOT DISTINCT FROM wanted, 'the rows';
  ASSERT ARRAY(SELECT o::text FROM asof.objects_in_order(cat) o)
       = ARRAY(SELECT f::text FROM footers f ORDER BY seq), 'objects_in_order';
  ASSERT asof.contains_object(cat, start) = (start IN (SELECT seq FROM footers)), 'contains_object';
  ASSERT asof.reclaim_boundary(cat, start) = coalesce(
    (SELECT min(seq) FROM segments WHERE live AND seq >= start),
    greatest(start, (SELECT max(seq) + 1 FROM footers))), 'reclaim_boundary';

  wanted := ARRAY(SELECT seq FROM segments WHERE region_id = region
                  AND max_entry_id >= low AND min_entry_id <= high ORDER BY seq);
  ASSERT wanted = ARRAY(SELECT object_seq FROM asof.objects_for_entry_range(cat, region, low, high))::text,
    'objects_for_entry_range';
  EXECUTE format('SELECT ARRAY(SELECT object_seq FROM %s WHERE region_id = $1
                  AND max_entry_id >= $2 AND min_entry_id <= $3 ORDER BY max_entry_id)', cat)
    INTO found USING region, low, high;
  ASSERT found = wanted, 'a range of the table';
  EXECUTE format('SELECT ARRAY(SELECT object_seq FROM %s WHERE region_id = $1
                  AND min_entry_id BETWEEN $2 AND $3 ORDER BY max_entry_id DESC)', cat)
    INTO found USING region, low, high;
  ASSERT found = ARRAY(SELECT seq FROM segments WHERE region_id = region
                       AND min_entry_id BETWEEN low AND high ORDER BY seq DESC)::text, 'backwards';

  IF cat = 'objects'::regclass THEN
    ASSERT asof.region_max_entry_id(cat, region) IS NOT DISTINCT FROM greatest(
      (SELECT max(max_entry_id) FROM segments WHERE region_id = region),
      (SELECT max(max_entry_id) FROM removed WHERE region_id = region)), 'region_max_entry_id';
    ASSERT asof.next_object_seq(cat) = greatest(0, (SELECT max(seq) + 1 FROM footers),
      (SELECT div(max(max_entry_id), 1048576) + 1 FROM segments),
      (SELECT div(max(max_entry_id), 1048576) + 1 FROM removed)), 'next_object_seq';
  END IF;
END $$;

CREATE FUNCTION step(progress numeric) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  choice numeric := draw(10);
  chosen numeric := draw(60);
  new asof.footer_entry[] := random_footer(chosen);
  mark watermarks := (draw(4), entry_id(draw(1 + (60 * progress)::integer)));
  acceptable boolean := is_acceptable(chosen, new);
BEGIN
  IF choice = 0 THEN
    PERFORM asof.obsolete('objects', mark.region, mark.entry_id);
    INSERT INTO watermarks VALUES (mark.*);
    RETURN 'obsoleted';
  ELSIF choice <= 2 THEN
    DELETE FROM footers WHERE seq = chosen RETURNING footer INTO new;
    ASSERT asof.remove_object('objects', chosen) IS NOT DISTINCT FROM new, 'remove_object';
    INSERT INTO removed SELECT * FROM unnest(new);
    RETURN 'removed';
  END IF;
  PERFORM asof.insert_object('objects', chosen, new);
  ASSERT acceptable, 'a bad footer was taken';
  INSERT INTO footers VALUES (chosen, ARRAY(SELECT e FROM unnest(new) e ORDER BY region_id));
  RETURN 'inserted';
EXCEPTION WHEN invalid_parameter_value OR unique_violation OR exclusion_violation THEN
  ASSERT NOT acceptable, 'a good footer was refused';
  RETURN SQLSTATE;
END $$;

SET enable_seqscan = off;
SET jit = off;
SELECT setseed(0.5);
CREATE TABLE outcomes (outcome text);
DO $$
BEGIN
  FOR i IN 1..800 LOOP
    INSERT INTO outcomes VALUES (step(i / 800.0));
    CALL compare('objects');
    IF i % 7 = 0 THEN COMMIT; END IF;
  END LOOP;
END $$;
SELECT outcome, count(*) > 10 AS often FROM outcomes GROUP BY 1 ORDER BY outcome COLLATE "C";

-- A catalog rebuilt from the footers and watermarks, in shuffled order, is the same.
SELECT asof.create_object_catalog('rebuilt', release_region => 3);
SELECT count(CASE WHEN seq IS NULL THEN asof.obsolete('rebuilt', region, entry_id)
                  ELSE asof.insert_object('rebuilt', seq, footer) END) > 50 AS done
FROM (SELECT * FROM footers FULL JOIN watermarks ON false ORDER BY random()) shuffled;
DO $$ BEGIN FOR i IN 1..100 LOOP CALL compare('rebuilt'); END LOOP; END $$;

SET client_min_messages = warning;
DROP SCHEMA object_catalog_model CASCADE;
