-- asof.floor and asof.floor_many against their definition.

-- The floor of each row of a sub-query "p", in order.
CREATE FUNCTION plain_floors(probes text) RETURNS text STABLE
RETURN format(
  'SELECT f.* FROM %1$s CROSS JOIN LATERAL ('
  '  (SELECT * FROM {table} h WHERE %2$s AND h.cp <= p.cp ORDER BY %3$s LIMIT 1)'
  '  UNION ALL'
  '  SELECT * FROM (SELECT * FROM {table} h WHERE %2$s ORDER BY %4$s LIMIT 1) earliest'
  '  WHERE earliest.cp > p.cp AND %5$s'
  ') f ORDER BY p.ordinal',
  probes, same_key(), list(time_names(), 'h.@ DESC'), list(time_names(), 'h.@'),
  is_restored());

CREATE FUNCTION key_argument(parts text[]) RETURNS text IMMUTABLE
RETURN CASE cardinality(parts) WHEN 1 THEN parts[1] ELSE 'ROW(' || list(parts) || ')' END;

CREATE FUNCTION random_key() RETURNS text[]
RETURN ARRAY(SELECT scalar(name, 0) FROM unnest(key_names()) name);

CREATE FUNCTION untyped(constant text) RETURNS text RETURN substring(constant, '^«(.*)::[^:]+»$');

CREATE FUNCTION probe_rows(items text[]) RETURNS text STABLE
RETURN format('(VALUES %s) p (ordinal, %s, cp)', list(items), list(key_names()));

CREATE PROCEDURE read_floor() LANGUAGE plpgsql AS $$
DECLARE
  key text[] := random_key();
  checkpoint text := readable_checkpoint(0);
BEGIN
  CALL compare(
    format('SELECT * FROM asof.floor(NULL::{table}, %s, %s)',
           CASE WHEN cardinality(key) = 1 AND chance(0.3) THEN untyped(key[1])
                ELSE key_argument(key) END,
           coalesce(maybe(0.3, untyped(checkpoint)), checkpoint)),
    plain_query => plain_floors(probe_rows(ARRAY[format('(1, %s, %s)', list(key), checkpoint)])));
END $$;

CREATE PROCEDURE read_floor_laterally() LANGUAGE plpgsql AS $$
DECLARE
  source text := probes(12, null_share => 0);
  key text := key_argument(ARRAY(SELECT 'p.' || unnest(key_names())));
BEGIN
  IF horizon() IS NOT NULL THEN
    source := format('(SELECT * FROM %s WHERE cp >= %s) p', source, checkpoint_number(horizon()));
  END IF;
  CALL compare(
    format('SELECT f.* FROM %s, asof.floor(NULL::{table}, %s, p.cp) f', source, key),
    plain_query => plain_floors(source));
END $$;

CREATE PROCEDURE read_floor_many() LANGUAGE plpgsql AS $$
DECLARE
  shared_checkpoint text := maybe(0.5, readable_checkpoint(0));
  keys text[];
  checkpoints text[];
  items text[];
  key text[];
BEGIN
  FOR i IN 1..pick(1, 5, 40) LOOP
    key := random_key();
    keys[i] := key_argument(key);
    checkpoints[i] := coalesce(shared_checkpoint, readable_checkpoint(0));
    items[i] := format('(%s, %s, %s)', i, list(key), checkpoints[i]);
  END LOOP;
  CALL compare(
    format('SELECT * FROM asof.floor_many(NULL::{table}, ARRAY[%s], %s)', list(keys),
           coalesce(shared_checkpoint, format('ARRAY[%s]', list(checkpoints)))),
    in_order => true, plain_query => plain_floors(probe_rows(items)));
END $$;

CREATE PROCEDURE read_below_horizon() LANGUAGE plpgsql AS $$
DECLARE
  checkpoint text := checkpoint_number(pick(horizon() - 1, below(horizon())));
  key text := key_argument(random_key());
  query text := pick(
    format('SELECT * FROM asof.floor(NULL::trial.history, %s, %s)', key, checkpoint),
    format('SELECT * FROM asof.floor_many(NULL::trial.history, ARRAY[%1$s, %1$s], ARRAY[%2$s, %3$s])',
           key, readable_checkpoint(0), checkpoint),
    CASE WHEN has('valid') THEN format('SELECT FROM trial.history WHERE %s AND %s',
                                       one_key(), valid_at(checkpoint)) END,
    CASE WHEN has('valid') THEN format('SELECT FROM %s JOIN trial.history h ON %s AND %s',
                                       probes(150), same_key(), valid_at(checkpoint)) END);
BEGIN
  CALL expect_error(pick(with_literals(query), with_subselects(query)), '%below the horizon%');
END $$;
