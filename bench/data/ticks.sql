-- Quotes for 5,000 symbols, some far busier than others. Each has its own time, 10 ms apart or so.
CREATE FUNCTION generate(first bigint, last bigint)
RETURNS TABLE (id text, checkpoint timestamptz, bid float8, ask float8) LANGUAGE sql STABLE AS $$
  SELECT upper(left(md5(symbol::text), 3)) || symbol,
         to_timestamp(1700000000) + (n * 10000 + pick(n, 2, 10000)) * interval '1 microsecond',
         cents / 100,
         (cents + 1 + pick(n, 3, 5)) / 100
  FROM (SELECT n, symbol,
               round((1000 + pick(symbol, 4, 50000)) * (1 + sin(n / 1e6::float8 + symbol) / 10))
                 + pick(n, 5, 20)
        FROM (SELECT n, floor(5000 * draw(n, 1) ^ 2)::bigint
              FROM (SELECT generate_series(first, last)) s (n) OFFSET 0) k (n, symbol)
        OFFSET 0) q (n, symbol, cents)
$$;

CREATE TABLE shape AS SELECT
  $$id         text        OPTIONS (role 'key') COLLATE "C",
    checkpoint timestamptz OPTIONS (role 'checkpoint'),
    bid float8, ask float8,
    valid      tstzrange   OPTIONS (role 'valid')$$ AS definition,
  'true' AS is_live,
  -- A sum of floats would depend on the order of the rows.
  'count(*), min(bid), max(ask)' AS aggregates,
  'ask' AS corrected, 'ask + 1' AS correction, 'hashfloat8(bid) & 1073741823' AS scatter;
