-- Objects on a chain, as in Sui's obj_versions: 100 rows a checkpoint. A fifth create a key, the
-- rest touch a recent key or, skewed, an old one; 5% are tombstones; key 0 changes at every
-- checkpoint. Versions rise with checkpoints.
CREATE FUNCTION generate(first bigint, last bigint)
RETURNS TABLE (id bytea, version bigint, digest bytea, checkpoint bigint) LANGUAGE sql STABLE AS $$
  SELECT sha256(int8send(CASE WHEN n % 100 = 0 THEN 0
                              WHEN n % 5 = 1 THEN 1 + n / 5
                              WHEN draw(n, 1) < 0.5 THEN 1 + n / 5 - pick(n, 2, least(n / 5, 1000))
                              ELSE 1 + floor(n / 5 * draw(n, 2) ^ 3)::bigint END)),
         n + 1,
         CASE WHEN n % 100 = 0 OR n % 5 = 1 OR draw(n, 3) >= 0.05 / 0.79
              THEN sha256(int8send(-1 - n)) END,
         1 + n / 100
  FROM (SELECT generate_series(first, last)) s (n)
$$;

CREATE TABLE shape AS SELECT
  $$id         bytea     OPTIONS (role 'key'),
    version    bigint    OPTIONS (role 'version'),
    digest     bytea     OPTIONS (role 'tombstone_if_null'),
    checkpoint bigint    OPTIONS (role 'checkpoint'),
    valid      int8range OPTIONS (role 'valid')$$ AS definition,
  'digest IS NOT NULL' AS is_live,
  'count(*), sum(version), sum(get_byte(digest, 0))' AS aggregates,
  'digest' AS corrected, 'sha256(digest)' AS correction, 'version' AS scatter;
