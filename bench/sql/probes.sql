-- What the readers ask for.
CREATE TEMP TABLE keys AS
  SELECT row_number() OVER (ORDER BY hash_record_extended(ROW(id), 0)) - 1 AS n, id, versions
  FROM (SELECT id, count(*) AS versions FROM rival.history GROUP BY id) k;

CREATE TABLE facts AS
  SELECT :rows::bigint AS row_count,
         least(:rows, 1000000) AS probe_count,
         (SELECT count(*) FROM keys) AS key_count,
         (SELECT id FROM keys ORDER BY versions DESC, id LIMIT 1) AS hottest,
         oldest, oldest + (newest - oldest) / 2 AS middle, newest,
         (SELECT min(checkpoint) FROM (SELECT DISTINCT checkpoint FROM rival.history
                                       ORDER BY checkpoint DESC LIMIT 100) r) AS recent
  FROM (SELECT min(checkpoint), max(checkpoint) FROM rival.history) bounds (oldest, newest);

-- Neighbouring probes have different keys, so that = ANY and unnest see the same batch.
CREATE TABLE probes AS SELECT 0 AS n, hottest AS id, oldest AS at FROM facts WITH NO DATA;
INSERT INTO probes
  SELECT p.n, k.id, f.oldest + (f.newest - f.oldest) * draw(p.n, 100)
  FROM facts f, generate_series(0, f.probe_count - 1) p (n), keys k
  WHERE k.n = p.n % (SELECT key_count FROM facts)
  ORDER BY p.n;
ALTER TABLE probes ADD PRIMARY KEY (n);

CREATE TABLE batches AS
  SELECT 0 AS size, n, ARRAY[id] AS ids, ARRAY[at] AS checkpoints, ARRAY[0::bigint] AS versions
  FROM probes WITH NO DATA;
-- Unpacking the arguments would add the same time to both sides and hide the difference.
ALTER TABLE batches ALTER ids SET STORAGE EXTERNAL, ALTER checkpoints SET STORAGE EXTERNAL,
  ALTER versions SET STORAGE EXTERNAL, ADD PRIMARY KEY (size, n);
INSERT INTO batches
  SELECT size, n / size, array_agg(id ORDER BY n), array_agg(at ORDER BY n),
         array_agg(1 + pick(n, 101, :rows) ORDER BY n)
  FROM probes, (VALUES (50), (500)) s (size) GROUP BY 1, 2 HAVING count(*) = size;

-- A statement's variables. `latest` differs from `newest` once busy has written.
CREATE TABLE written AS SELECT newest AS latest FROM facts;
CREATE VIEW arguments AS
  SELECT n, id, at, hottest, middle, recent, newest, latest FROM probes, facts, written;

INSERT INTO remembered VALUES ('next_row', :rows);
VACUUM (FREEZE, ANALYZE) facts, probes, batches, written;
