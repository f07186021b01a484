-- Secondary indexes that come and go, and queries that can search them. Any other query may too.

CREATE FUNCTION index_list() RETURNS TABLE (names text[]) STABLE
BEGIN ATOMIC
  SELECT i.columns FROM asof.indexes i WHERE relation::text = 'trial.history';
END;

CREATE FUNCTION any_index() RETURNS text[]
RETURN (SELECT names FROM index_list() ORDER BY random() LIMIT 1);

CREATE PROCEDURE add_or_drop_index() LANGUAGE plpgsql AS $$
DECLARE
  wanted text[] := ARRAY(
    SELECT name FROM columns
    WHERE name <> ALL (time_names() || '{valid}')
      AND ((kind).use = 'key' OR (kind).type IN ('float8', 'real', 'character(5)', 'time', 'text',
                                                 'bytea'))
    ORDER BY random() + CASE role WHEN 'key' THEN 0.6 ELSE 0 END LIMIT pick(1, 1, 1, 2, 3));
  verb text;
BEGIN
  IF (SELECT count(*) FROM index_list()) > 1 + below(3) THEN
    wanted := any_index();
  END IF;
  verb := CASE WHEN wanted IN (SELECT names FROM index_list()) THEN 'drop' ELSE 'create' END;
  CALL run(format($q$SELECT asof.%s_index('trial.history', %L)$q$, verb, wanted));
END $$;

-- The columns have the values of one row, which need not be the row in force.
CREATE FUNCTION like_a_row(names text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  texts text[];
BEGIN
  EXECUTE format('SELECT ARRAY[%s] FROM trial.plain ORDER BY random() LIMIT 1',
                 list(names, '@::text')) INTO texts;
  RETURN (SELECT string_agg(format('%s = %s', name, constant(texts[place], type_of(name))), ' AND ')
          FROM unnest(names) WITH ORDINALITY n (name, place));
END $$;

CREATE FUNCTION index_term(names text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  last integer := 1 + below(cardinality(names));
BEGIN
  CASE below(6)
    WHEN 0, 1 THEN RETURN like_a_row(names);
    WHEN 2 THEN RETURN like_a_row(names[:last]);
    WHEN 3 THEN RETURN membership(names[1]) || ' AND ' || bound(names[last]);
    ELSE RETURN concat_ws(' AND ', CASE WHEN last > 1 THEN like_a_row(names[:last - 1]) END,
                          bound(names[last]));
  END CASE;
END $$;

CREATE PROCEDURE read_by_index() LANGUAGE plpgsql AS $$
DECLARE
  query text := format('SELECT %s FROM {table} WHERE %s', projection(), concat_ws(
    ' AND ', index_term(any_index()),
    CASE WHEN has('valid') AND chance(0.5) THEN valid_at(readable_checkpoint()) ELSE row_filter() END,
    maybe(0.25, inequality((key_names())[1]))));
BEGIN
  -- With little memory, a range's hits are sorted on disk.
  PERFORM set_config('work_mem', pick('64kB', '4MB'), true);
  IF chance(0.5) THEN
    CALL compare(query);
  ELSE
    CALL compare(format('%s ORDER BY %s %s', query, list(identity_names(), direction()),
                        maybe(0.7, random_limit())),
                 in_order => true, without => maybe_without_sort());
  END IF;
  SET LOCAL work_mem TO DEFAULT;
END $$;

CREATE PROCEDURE read_joined_by_index() LANGUAGE plpgsql AS $$
DECLARE
  names text[] := any_index();
BEGIN
  CALL compare(
    format('SELECT p.cp, %s FROM (SELECT cp, %s FROM trial.plain WHERE %s ORDER BY %s LIMIT 5) p
            %s JOIN {table} h ON %s AND %s',
           projection('h.@'), list(names), inequality((key_names())[1]), list(identity_names()),
           pick('INNER', 'LEFT'), list(names, 'h.@ = p.@', ' AND '),
           CASE WHEN has('valid') AND chance(0.8) THEN valid_at('p.cp', 'h.valid')
                ELSE 'h.cp <= p.cp' END),
    without => '{hashjoin, mergejoin}');
END $$;
