-- Random joins, in which keys and checkpoints reach the scan at run time.

-- A sub-query "p" of keys and bounds, unnested from arrays as a loader sends them.
CREATE FUNCTION probes(length integer, null_share float8 = 0.05) RETURNS text
RETURN (
  SELECT format('(SELECT generate_series(1, %s) AS ordinal, %s) p', length,
                string_agg(format('unnest(%s) AS %s', vector(name, length, null_share), name), ', '))
  FROM unnest(identity_names()) name);

-- One row, which the planner takes for so many that a batch join sorts them.
CREATE FUNCTION seemingly_many() RETURNS SETOF integer LANGUAGE plpgsql ROWS 20000 AS
  'BEGIN RETURN NEXT 1; END';

CREATE FUNCTION perhaps_swept(probes text) RETURNS text
RETURN CASE WHEN chance(0.3) THEN format('(SELECT p.* FROM %s, seemingly_many() OFFSET 0) p', probes)
            ELSE probes END;

CREATE FUNCTION same_key() RETURNS text STABLE RETURN list(key_names(), 'h.@ = p.@', ' AND ');

CREATE FUNCTION all_join_methods_but_one() RETURNS text[]
RETURN array_remove('{nestloop, hashjoin, mergejoin}', pick('nestloop', 'hashjoin', 'mergejoin'));

CREATE PROCEDURE read_like_a_loader() LANGUAGE plpgsql AS $$
DECLARE
  shown text := projection('h.@');
  test text := pick('h.cp <= p.cp', 'h.cp <= p.cp', 'h.cp > p.cp', 'h.cp = p.cp', 'true');
  ordering text := list(time_names(), pick('h.@ DESC', 'h.@ DESC', 'h.@'));
BEGIN
  IF has('ver') AND chance(0.6) THEN
    test := pick('h.ver <= p.ver', 'h.ver <= p.ver', 'h.ver > p.ver', 'h.cp <= p.cp', 'h.cp >= p.cp',
                 'true');
    ordering := pick('h.ver DESC', 'h.ver DESC', 'h.ver');
    -- Otherwise a key may have the same version at two checkpoints.
    IF NOT (SELECT versions_rise FROM shape) THEN
      shown := 'h.ver';
    END IF;
  END IF;
  CALL compare(format(
    'SELECT p.ordinal, v.* FROM %s %s JOIN LATERAL '
    '(SELECT %s FROM {table} h WHERE %s AND %s AND %s ORDER BY %s LIMIT %s) v ON true',
    perhaps_swept(probes(pick(1, 8, 24))), pick('INNER', 'LEFT'), shown, same_key(), test,
    coalesce(maybe(0.15, value_term()), 'true'), ordering, pick(1, 1, 1, 3)));
END $$;

CREATE PROCEDURE read_joined() LANGUAGE plpgsql AS $$
DECLARE
  -- The planner takes the batch join for many probes, and counts it as a nested loop.
  batched boolean := chance(0.3);
  outer_rows text := CASE
    WHEN batched THEN perhaps_swept(probes(pick(60, 150)))
    WHEN chance(0.8) THEN probes(pick(1, 8, 24))
    ELSE format('(SELECT 0 AS ordinal, %1$s FROM {table} WHERE %2$s ORDER BY %1$s LIMIT 12) p',
                list(identity_names()), key_term())
  END;
  condition text := concat_ws(
    ' AND ', same_key(),
    CASE WHEN has('valid') AND chance(0.85) THEN valid_at('p.cp', 'h.valid')
         ELSE pick('h.cp = p.cp', 'h.cp >= p.cp') END,
    maybe(0.2, value_term()));
BEGIN
  CALL compare(
    CASE WHEN chance(0.75)
      THEN format('SELECT p.ordinal, %s FROM %s %s JOIN {table} h ON %s', projection('h.@'),
                  outer_rows, pick('INNER', 'LEFT'), condition)
      ELSE format('SELECT p.* FROM %s WHERE %s (SELECT FROM {table} h WHERE %s)',
                  outer_rows, pick('EXISTS', 'NOT EXISTS'), condition)
    END,
    without => CASE WHEN batched THEN '{hashjoin, mergejoin}' ELSE all_join_methods_but_one() END);
END $$;

-- Workers can share the outer rows only if those come from a table.
CREATE PROCEDURE read_joined_in_parallel() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare(
    format('SELECT p.cp, %s FROM (SELECT * FROM trial.plain WHERE %s < 1) p %s JOIN {table} h '
           'ON %s AND %s', projection('h.@'), row_dice(40), pick('INNER', 'LEFT'), same_key(),
           valid_at('p.cp', 'h.valid')),
    without => '{hashjoin, mergejoin}', parallel_share => 1);
END $$;
