CREATE TABLE parent (k int, c int, v text, valid int4range) PARTITION BY RANGE (k);
-- Its columns are in another order than the parent's.
CREATE FOREIGN TABLE low (valid int4range OPTIONS (role 'valid'), v text,
  c int OPTIONS (role 'checkpoint'), k int OPTIONS (role 'key')) SERVER asof;
ALTER TABLE parent ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
-- PARTITION OF has no place for roles, so they come afterwards.
CREATE FOREIGN TABLE high PARTITION OF parent FOR VALUES FROM (10) TO (20) SERVER asof;
INSERT INTO parent VALUES (10, 1);
ALTER FOREIGN TABLE high ALTER k OPTIONS (role 'key'), ALTER c OPTIONS (role 'checkpoint'),
  ALTER valid OPTIONS (role 'valid');

COPY parent (k, c, v) FROM stdin;
1	5	a
11	5	b
1	9	c
\.
INSERT INTO parent VALUES (1, 7, 'd'), (11, 1, 'e') RETURNING tableoid::regclass, k, valid;
INSERT INTO parent VALUES (1, 5, 'repeat'), (12, 1, 'f') ON CONFLICT DO NOTHING RETURNING k;
INSERT INTO parent VALUES (1, 5, 'repeat');
INSERT INTO low (k, c) VALUES (15, 1);
SELECT tableoid::regclass, * FROM parent ORDER BY k, c;
EXPLAIN (COSTS OFF) SELECT v FROM parent WHERE k = 1 AND asof.at(valid, 8);
SELECT v FROM parent WHERE asof.at(valid, 8) ORDER BY k;

-- Changes of the parent reach the partitions, and so do the refusals.
ALTER TABLE parent ADD w int;
ALTER TABLE parent ADD x int DEFAULT 1;
SELECT DISTINCT tableoid::regclass, w, x FROM parent ORDER BY 1;
ALTER TABLE parent ALTER v TYPE bytea USING NULL;
INSERT INTO parent (k, c, w) VALUES (2, 1, 7);
SELECT k, w FROM parent WHERE w IS NOT NULL;
ANALYZE parent;

ALTER TABLE parent DETACH PARTITION low;
TRUNCATE parent;
SELECT relation, row_count FROM asof.tables ORDER BY relation::text;
DROP TABLE parent;

-- A child takes its parent's roles and has rows of its own.
CREATE FOREIGN TABLE child () INHERITS (low) SERVER asof;
INSERT INTO child (k, c) VALUES (2, 3);
SELECT tableoid::regclass, c, valid FROM low WHERE k = 2 ORDER BY c;

DROP FOREIGN TABLE child, low;
SELECT relname FROM pg_class WHERE relnamespace = 'asof_storage'::regnamespace AND relname !~ '^asof_jobs';
