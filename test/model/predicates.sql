-- Random constants and WHERE clauses.

-- Which of a column's values to ask for: now and then one that was never written. Value 0 of
-- every key column makes up the hot key.
CREATE FUNCTION probe(name text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
  c columns := column_named(name);
BEGIN
  IF c.role IN ('checkpoint', 'version') THEN
    RETURN CASE WHEN chance(0.15) THEN pick(-1, 0, c.spread - 1, c.spread) ELSE below(c.spread) END;
  END IF;
  RETURN CASE WHEN chance(0.25) THEN 0 ELSE below(c.spread + 1) END;
END $$;

CREATE FUNCTION probe_text(name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE format('SELECT trial.%s($1)::text', name) INTO result USING probe(name);
  RETURN result;
END $$;

CREATE FUNCTION type_of(name text) RETURNS text STABLE RETURN (column_named(name)).kind.type;

CREATE FUNCTION scalar(name text, null_share float8 = 0.02) RETURNS text
RETURN constant(maybe(1 - null_share, probe_text(name)), type_of(name));

CREATE FUNCTION checkpoint_number(number integer) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RETURN constant(trial.cp(number)::text, type_of('cp'));
END $$;

-- One that may be read as of, and often the horizon or the next.
CREATE FUNCTION readable_checkpoint(null_share float8 = 0.02) RETURNS text
RETURN CASE WHEN horizon() IS NULL THEN scalar('cp', null_share)
            ELSE checkpoint_number(greatest(horizon() + below(2), probe('cp'))) END;

CREATE FUNCTION vector(name text, length integer, null_share float8 = 0.05) RETURNS text
RETURN constant(
  ARRAY(SELECT maybe(1 - null_share, probe_text(name)) FROM generate_series(1, length))::text,
  type_of(name) || '[]');

-- A format() pattern that usually leaves a constant as it is.
CREATE FUNCTION disguise(name text) RETURNS text
RETURN coalesce(maybe(0.25, pick(VARIADIC (column_named(name)).kind.disguises)), '%s');

CREATE FUNCTION comparison(name text, operator text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  operand text := format(disguise(name), scalar(name));
BEGIN
  IF chance(0.2) THEN
    RETURN format('%s %s %s', operand, operator, name);
  END IF;
  RETURN format('%s %s %s', name, operator, operand);
END $$;

CREATE FUNCTION inequality(name text) RETURNS text
RETURN comparison(name, pick('<', '<=', '>', '>='));

CREATE FUNCTION membership(name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  pattern text := disguise(name);
BEGIN
  IF pattern = '%s' THEN
    RETURN format('%s %s (%s)', name, coalesce(maybe(0.1, pick('< ANY', '<> ALL', '= ALL')), '= ANY'),
                  vector(name, pick(0, 1, 3, 10, 40)));
  END IF;
  RETURN format('%s = ANY (ARRAY[%s])', name,
                (SELECT string_agg(format(pattern, scalar(name, 0.1)), ', ')
                 FROM generate_series(1, 5)));
END $$;

CREATE FUNCTION bound(name text) RETURNS text
RETURN CASE below(7)
  WHEN 0 THEN comparison(name, '=')
  WHEN 1 THEN membership(name)
  WHEN 2 THEN format('%s BETWEEN SYMMETRIC %s AND %s', name, scalar(name), scalar(name))
  WHEN 3 THEN comparison(name, '>=') || ' AND ' || comparison(name, '<')
  WHEN 4 THEN inequality(name) || ' AND ' || comparison(name, pick('<>', '<=', '>'))
  ELSE inequality(name)
END;

CREATE FUNCTION one_key() RETURNS text
RETURN (SELECT string_agg(format('%s = %s', name, scalar(name, 0)), ' AND ')
        FROM unnest(key_names()) name);

CREATE FUNCTION key_term() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  names text[] := key_names();
  last integer := 1 + below(cardinality(names));
BEGIN
  CASE below(9)
    -- A page's cursor, or something that only looks like one.
    WHEN 8 THEN
      RETURN format('(%1$s %2$s %3$s OR %1$s %4$s %3$s AND %5$s)', names[1], pick('<', '>', '>='),
                    scalar(names[1]), pick('=', '=', '<=', '>'),
                    inequality(coalesce(names[2], 'cp')));
    WHEN 0 THEN RETURN bound(names[last]);
    WHEN 1 THEN RETURN membership(names[1]) || ' AND ' || bound(names[last]);
    WHEN 2 THEN
      RETURN format('(%s) %s (%s)', list(names), pick('<', '>=', '>'),
                    (SELECT string_agg(scalar(name), ', ') FROM unnest(names) name));
    WHEN 3, 4 THEN
      RETURN concat_ws(' AND ', (SELECT string_agg(comparison(name, '='), ' AND ')
                                 FROM unnest(names[:last - 1]) name), bound(names[last]));
    ELSE
      RETURN (SELECT string_agg(CASE WHEN chance(0.5) THEN comparison(name, '=')
                                     ELSE membership(name) END, ' AND ') FROM unnest(names) name);
  END CASE;
END $$;

CREATE FUNCTION valid_at(checkpoint text, valid text = 'valid') RETURNS text
RETURN format(pick('%1$s @> %2$s', '%2$s <@ %1$s', 'asof.at(%1$s, %2$s)'), valid, checkpoint);

CREATE FUNCTION valid_term() RETURNS text
RETURN CASE WHEN has('valid') THEN CASE below(12)
  WHEN 0 THEN pick('isempty(valid)', 'upper_inf(valid)', 'lower_inf(valid)')
  WHEN 1 THEN format('valid %s %s(%s, NULL)', pick('&&', '@>', '<@'),
                     (column_named('cp')).kind.range_type, scalar('cp'))
  WHEN 2 THEN valid_at(readable_checkpoint()) || ' AND ' || valid_at(readable_checkpoint())
  WHEN 3 THEN valid_at('cp')
  ELSE valid_at(readable_checkpoint())
END END;

CREATE FUNCTION value_term() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  name text := pick(VARIADIC ARRAY(SELECT unnest(stored_names())
                                   EXCEPT SELECT unnest(identity_names()) ORDER BY 1));
BEGIN
  IF name IS NULL THEN
    RETURN NULL;
  ELSIF chance(0.3) OR NOT (column_named(name)).kind.is_ordered THEN
    RETURN name || pick(' IS NULL', ' IS NOT NULL');
  END IF;
  RETURN comparison(name, pick('=', '<>', '<', '>='));
END $$;

-- Conditions on everything but the key.
CREATE FUNCTION row_filter() RETURNS text
RETURN concat_ws(' AND ', 'true',
                 CASE WHEN chance(0.45) THEN valid_term() END,
                 CASE WHEN chance(0.3) THEN bound('cp') END,
                 CASE WHEN chance(0.25) AND has('ver') THEN bound('ver') END,
                 CASE WHEN chance(0.2) THEN value_term() END);

CREATE FUNCTION any_filter() RETURNS text
RETURN CASE below(12)
  WHEN 0 THEN format('(%s OR %s)', key_term(), coalesce(valid_term(), bound('cp')))
  WHEN 1 THEN format('%s AND NOT (%s)', key_term(), coalesce(valid_term(), bound('cp')))
  WHEN 2 THEN row_filter()
  WHEN 3 THEN row_filter()
  ELSE key_term() || ' AND ' || row_filter()
END;

CREATE FUNCTION projection(pattern text = '@') RETURNS text
RETURN coalesce(
  maybe(0.6, list(ARRAY(SELECT name FROM unnest(all_names()) name WHERE chance(0.4)), pattern)),
  list(all_names(), pattern));
