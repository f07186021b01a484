-- The file history of rails/rails, read from standard input.
CREATE TABLE changes (n bigint GENERATED ALWAYS AS IDENTITY (MINVALUE 0) PRIMARY KEY,
                      path text, checkpoint bigint, blob bytea);
\copy changes (path, checkpoint, blob) FROM pstdin
ANALYZE changes;
SELECT least(:rows, count(*)) AS rows FROM changes \gset

-- Writers need more rows than there are, so past its end the history repeats.
CREATE FUNCTION generate(first bigint, last bigint)
RETURNS TABLE (id text, checkpoint bigint, blob bytea) LANGUAGE sql STABLE AS $$
  SELECT c.path, c.checkpoint + lap * whole.checkpoints, c.blob
  FROM (SELECT count(*), max(checkpoint) FROM changes) whole (size, checkpoints),
       generate_series(first / size, last / size) lap
       JOIN changes c ON true
  WHERE c.n + lap * size BETWEEN first AND last
  ORDER BY lap, c.n
$$;

CREATE TABLE shape AS SELECT
  $$id         text      OPTIONS (role 'key') COLLATE "C",
    checkpoint bigint    OPTIONS (role 'checkpoint'),
    blob       bytea     OPTIONS (role 'tombstone_if_null'),
    valid      int8range OPTIONS (role 'valid')$$ AS definition,
  'blob IS NOT NULL' AS is_live,
  'count(*), sum(get_byte(blob, 0))' AS aggregates,
  'blob' AS corrected, 'substr(sha256(blob), 1, 20)' AS correction, 'checkpoint + octet_length(id)' AS scatter;
