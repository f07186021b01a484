-- The rival for lookup: shop's live rows with their ranges stored, under a B-tree, a covering B-tree
-- and GiST. Each index's predicate holds for all rows, and keeps it to the SQL meant for it.
SET maintenance_work_mem = '1GB';
CREATE EXTENSION IF NOT EXISTS btree_gist;
DROP SCHEMA IF EXISTS ranges CASCADE;
CREATE SCHEMA ranges;

CREATE TABLE ranges.history WITH (autovacuum_enabled = off) AS
  SELECT *, int8range(checkpoint, until) AS valid
  FROM (SELECT *, lead(checkpoint, 1, 9223372036854775807)
                    OVER (PARTITION BY id ORDER BY checkpoint) AS until
        FROM rival.history WHERE checkpoint <= (SELECT newest FROM facts)) h
  WHERE NOT deleted ORDER BY checkpoint;
VACUUM (FREEZE, ANALYZE) ranges.history;

SELECT clock_timestamp() AS started \gset
CREATE INDEX by_btree ON ranges.history (customer_id, until, checkpoint) WHERE until IS NOT NULL;
SELECT (1e6 * extract(epoch FROM clock_timestamp() - :'started'))::bigint AS btree_time \gset
CREATE INDEX by_covering ON ranges.history (customer_id, until, checkpoint)
  INCLUDE (id, deleted, status, quantity, total, currency, address, note, placed_at, updated_at,
           details)
  WHERE NOT deleted;
CREATE INDEX by_gist ON ranges.history USING gist (customer_id, valid) WHERE valid IS NOT NULL;

-- The customers of the probes' orders, alone and 500 at a time.
CREATE TABLE ranges.customers AS
  SELECT n, (SELECT customer_id FROM rival.history h WHERE h.id = p.id LIMIT 1) AS customer
  FROM probes p;
CREATE TABLE ranges.batches (n integer PRIMARY KEY, customers bigint[]);
ALTER TABLE ranges.batches ALTER customers SET STORAGE EXTERNAL;
INSERT INTO ranges.batches SELECT n / 500, array_agg(DISTINCT customer) FROM ranges.customers GROUP BY 1;
ALTER TABLE ranges.customers ADD PRIMARY KEY (n);
VACUUM (FREEZE, ANALYZE) ranges.customers, ranges.batches;

INSERT INTO remembered VALUES ('btree_time', :btree_time);
