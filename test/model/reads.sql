-- Random queries on one table. Wherever order is compared or LIMIT cuts, the order is total, ties
-- are kept, or only the ordering column is shown: otherwise two answers could both be right.

CREATE FUNCTION direction() RETURNS text RETURN pick('@', '@ DESC');

CREATE FUNCTION random_limit() RETURNS text
RETURN format('LIMIT %s%s', pick(1, 1, 5, 50, 700), maybe(0.15, ' OFFSET 3'));

-- With sorting disabled the planner takes any order that the table claims to have.
CREATE FUNCTION maybe_without_sort() RETURNS text[]
RETURN CASE WHEN chance(0.5) THEN ARRAY['sort'] ELSE '{}' END;

CREATE PROCEDURE read_filtered() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare(format('SELECT %s FROM {table} WHERE %s', projection(), any_filter()));
END $$;

CREATE PROCEDURE read_aggregate() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare(format('SELECT %s FROM {table} WHERE %s',
                      pick('count(*)', 'count(*)', 'min(cp), max(cp)', 'count(DISTINCT k1)'),
                      any_filter()));
END $$;

CREATE PROCEDURE read_in_stored_order() LANGUAGE plpgsql AS $$
DECLARE
  ordering text := CASE below(8)
    -- Near misses of the stored order, which must not be taken for it.
    WHEN 0 THEN list(key_names(), direction()) || ', ' || list(time_names(), direction())
    WHEN 1 THEN list(time_names() || key_names(), direction())
    WHEN 2 THEN list(ARRAY(SELECT format(CASE WHEN disguised LIKE '%COLLATE%' THEN disguised
                                              ELSE '%s' END, name)
                           FROM columns, coalesce((kind).disguises[1]) disguised
                           WHERE role = 'key' ORDER BY place) || time_names(), direction())
    ELSE list(identity_names(), direction())
  END;
BEGIN
  CALL compare(format('SELECT %s FROM {table} WHERE %s ORDER BY %s %s', projection(), any_filter(),
                      ordering, maybe(0.85, random_limit())),
               in_order => true, without => maybe_without_sort());
END $$;

CREATE PROCEDURE read_page() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare(format('SELECT %s FROM {table} WHERE %s AND %s ORDER BY %s %s', projection(),
                      valid_at(readable_checkpoint()), inequality((key_names())[1]),
                      list(key_names(), direction()), random_limit()),
               in_order => true, without => maybe_without_sort());
END $$;

-- Without "valid" or an order, the segments are not merged.
CREATE PROCEDURE read_state() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare(format('SELECT %s FROM {table} WHERE %s', list(stored_names()), concat_ws(
    ' AND ', valid_at(readable_checkpoint()), maybe(0.25, inequality((key_names())[1])),
    maybe(0.25, inequality(pick(VARIADIC time_names()))), maybe(0.25, value_term()))),
               parallel_share => 0.3);
END $$;

CREATE PROCEDURE read_latest_of_each_key() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare(format('SELECT DISTINCT ON (%s) %s FROM {table} WHERE %s ORDER BY %s, %s',
                      list(key_names()), projection(),
                      pick(any_filter(), 'true', inequality('cp'), key_term() || ' AND ' || inequality('cp')),
                      list(key_names(), direction()), list(time_names(), '@ DESC')),
               in_order => true, without => maybe_without_sort(), parallel_share => 0.3);
END $$;

CREATE PROCEDURE read_key_in_time_order() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare(format('SELECT %s FROM {table} WHERE %s AND %s ORDER BY %s %s', projection(),
                      one_key(), row_filter(), list(time_names(), direction()),
                      maybe(0.85, random_limit())),
               in_order => true, without => maybe_without_sort());
END $$;

CREATE PROCEDURE read_key_in_version_order() LANGUAGE plpgsql AS $$
DECLARE
  source text := format('FROM {table} WHERE %s AND %s ORDER BY %s',
                        CASE WHEN chance(0.85) THEN one_key() ELSE key_term() END, row_filter(),
                        list('{ver}', direction()));
BEGIN
  CALL compare(format('SELECT ver %s %s', source, maybe(0.85, random_limit())),
               in_order => true, without => maybe_without_sort());
  CALL compare(format('SELECT %s %s FETCH FIRST %s ROWS WITH TIES', projection(), source,
                      pick(1, 5, 300)),
               without => maybe_without_sort());
END $$;

CREATE PROCEDURE read_everything() LANGUAGE plpgsql AS $$
BEGIN
  CALL compare('SELECT * FROM {table}');
  CALL compare('SELECT count(*) FROM {table}');
  CALL compare($q$SELECT row_count FROM asof.tables WHERE relation = '{table}'::regclass$q$,
               plain_query => 'SELECT count(*) FROM {table}');
  CALL compare(format($q$SELECT min_checkpoint::%1$s, max_checkpoint::%1$s, horizon::%1$s
                         FROM asof.tables WHERE relation = '{table}'::regclass$q$, type_of('cp')),
               plain_query => 'SELECT min(cp), max(cp), trial.cp(horizon()) FROM {table}');
  CALL compare($q$SELECT * FROM asof.verify('{table}')$q$, plain_query => 'SELECT WHERE false');
END $$;
