-- Orders: bigint keys, ten mixed columns, about ten versions a key, 100 rows a checkpoint. A key
-- ends in its row's place in the checkpoint, so none comes twice in one.
CREATE FUNCTION generate(first bigint, last bigint)
RETURNS TABLE (id bigint, checkpoint bigint, deleted boolean, customer_id bigint, status text,
               quantity integer, total numeric, currency text, address text, note text,
               placed_at timestamptz, updated_at timestamptz, details jsonb)
LANGUAGE sql STABLE AS $$
  SELECT id,
         1 + n / 100,
         draw(n, 2) < 0.02,
         pick(id, 3, 100000),
         (ARRAY['new', 'paid', 'packed', 'shipped', 'delivered', 'returned'])[1 + pick(n, 4, 6)],
         1 + pick(id, 5, 9)::integer,
         pick(n, 6, 100000) * 0.01,
         (ARRAY['EUR', 'USD', 'GBP'])[1 + pick(id, 7, 3)],
         format('%s %s Street', 1 + pick(id, 8, 999), left(md5(id::text), 10)),
         CASE WHEN draw(n, 9) < 0.1 THEN md5(n::text) END,
         to_timestamp(1700000000 + id * 10),
         to_timestamp(1700000000 + n + draw(n, 10)),
         jsonb_build_object('sku', pick(id, 11, 5000), 'gift', draw(id, 12) < 0.1)
  FROM (SELECT n, 100 * (n / 1000 - pick(n, 1, least(n / 1000, 1000))) + n % 100
        FROM (SELECT generate_series(first, last)) s (n) OFFSET 0) k (n, id)
$$;

CREATE TABLE shape AS SELECT
  $$id         bigint  OPTIONS (role 'key'),
    checkpoint bigint  OPTIONS (role 'checkpoint'),
    deleted    boolean OPTIONS (role 'tombstone'),
    customer_id bigint, status text, quantity integer, total numeric, currency text, address text,
    note text, placed_at timestamptz, updated_at timestamptz, details jsonb,
    valid int8range OPTIONS (role 'valid')$$ AS definition,
  'NOT deleted' AS is_live,
  'count(*), sum(quantity), sum(total)' AS aggregates,
  'total' AS corrected, 'total + 1' AS correction, 'id + checkpoint' AS scatter;
