-- Runs a query on both tables and compares the answers as text, which tells 1.0 from 1.00.
--
-- Queries name their table {table} and write each constant as «'text'::type», so that it can reach
-- the history table as a literal, from a sub-select, or as a parameter of a generic plan.

CREATE PROCEDURE report(statement text) LANGUAGE plpgsql AS $$
BEGIN
  RAISE INFO '%', statement;
END $$;

CREATE PROCEDURE run(statement text) LANGUAGE plpgsql AS $$
BEGIN
  CALL report(statement);
  EXECUTE statement;
END $$;

CREATE PROCEDURE expect_error(statement text, pattern text) LANGUAGE plpgsql AS $$
BEGIN
  CALL run(statement);
  RAISE 'the history table accepted what it should refuse';
EXCEPTION WHEN unique_violation OR object_not_in_prerequisite_state THEN
  IF SQLERRM NOT LIKE pattern THEN
    RAISE;
  END IF;
  CALL report('-- refused, as it should be');
END $$;

CREATE FUNCTION constant(value text, type text) RETURNS text
RETURN format('«%L::%s»', value, type);

CREATE FUNCTION with_literals(query text) RETURNS text RETURN translate(query, '«»', '()');

CREATE FUNCTION with_nulls(query text) RETURNS text
RETURN regexp_replace(query, '«[^»]*::([^:»]+)»', '(NULL::\1)', 'g');

CREATE FUNCTION with_subselects(query text) RETURNS text
RETURN regexp_replace(query, '«([^»]*)::([^:»]+)»', '((SELECT \1::\2)::\2)', 'g');

CREATE FUNCTION as_array(query text) RETURNS text
RETURN format('SELECT ARRAY(SELECT ROW(answer.*)::text FROM (%s) answer)', query);

CREATE FUNCTION rows_of(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  result text[];
BEGIN
  EXECUTE as_array(query) INTO result;
  RETURN result;
END $$;

CREATE FUNCTION sorted(items text[]) RETURNS text[]
RETURN ARRAY(SELECT item FROM unnest(items) item ORDER BY item COLLATE "C");

CREATE FUNCTION some_missing(items text[], others text[]) RETURNS text
RETURN (SELECT coalesce(string_agg(E'\n  ' || left(item, 300), ''), ' none')
        FROM (SELECT unnest(items) EXCEPT ALL SELECT unnest(others) LIMIT 5) missing (item));

CREATE PROCEDURE expect_rows(actual text[], expected text[], in_order boolean)
LANGUAGE plpgsql AS $$
BEGIN
  IF actual = expected OR (NOT in_order AND sorted(actual) = sorted(expected)) THEN
    RETURN;
  END IF;
  RAISE 'the history table gave % rows and the plain table % rows, and they differ%',
    cardinality(actual), cardinality(expected),
    CASE WHEN sorted(actual) = sorted(expected) THEN ' in order' ELSE '' END
    USING DETAIL = format(E'Only in the history table:%s\nOnly in the plain table:%s',
                          some_missing(actual, expected), some_missing(expected, actual));
END $$;

-- Prepares the query as "generic", and returns the statements that execute it.
CREATE PROCEDURE prepare_generic(query text, OUT with_values text, OUT with_nulls text)
LANGUAGE plpgsql AS $$
DECLARE
  arguments text[] := '{}';
  nulls text[] := '{}';
  part text[];
BEGIN
  LOOP
    part := regexp_match(query, '«([^»]*)::([^:»]+)»');
    EXIT WHEN part IS NULL;
    arguments := arguments || part[1];
    nulls := nulls || 'NULL'::text;
    query := regexp_replace(query, '«[^»]*»', format('($%s::%s)', cardinality(arguments), part[2]));
  END LOOP;
  CALL run('PREPARE generic AS ' || as_array(query));
  with_values := concat('EXECUTE generic', '(' || list(arguments) || ')');
  with_nulls := concat('EXECUTE generic', '(' || list(nulls) || ')');
END $$;

CREATE FUNCTION execute_generic(statement text) RETURNS text[] LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  result text[];
BEGIN
  CALL report(statement);
  EXECUTE statement INTO result;
  RETURN result;
END $$;

CREATE PROCEDURE switch_planner(methods text[], state text) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('enable_' || method, state, true) FROM unnest(methods) method;
END $$;

CREATE PROCEDURE favour_parallel_plans(favoured boolean) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config(name, CASE WHEN favoured THEN '0' ELSE reset_val END, true) FROM pg_settings
  WHERE name IN ('parallel_setup_cost', 'parallel_tuple_cost', 'min_parallel_table_scan_size');
  -- The leader would be done with so small a table before a worker had started.
  PERFORM set_config('parallel_leader_participation', (NOT favoured OR chance(0.3))::text, true);
END $$;

-- plain_query is for what a plain table has to spell differently. The planner methods in "without"
-- are disabled for the history table only.
CREATE PROCEDURE compare(query text, in_order boolean = false, plain_query text = NULL,
                         without text[] = '{}', parallel_share float8 = 0.06)
LANGUAGE plpgsql AS $$
DECLARE
  on_history text := replace(query, '{table}', 'trial.history');
  on_plain text := replace(coalesce(plain_query, query), '{table}', 'trial.plain');
  expected text[] := rows_of(with_literals(on_plain));
  execute_values text;
  execute_nulls text;
  in_parallel boolean := chance(parallel_share);
BEGIN
  CALL switch_planner(without, 'off');
  IF in_parallel THEN
    CALL report('CALL favour_parallel_plans(true)');
    CALL favour_parallel_plans(true);
  END IF;
  IF without <> '{}' THEN
    CALL report(list(without, 'SET enable_@ = off;', ' '));
  END IF;
  IF chance(0.3) THEN
    CALL prepare_generic(on_history, execute_values, execute_nulls);
    -- A first execution with other arguments must leave nothing behind in the plan.
    IF plain_query IS NULL AND chance(0.3) THEN
      CALL expect_rows(execute_generic(execute_nulls), rows_of(with_nulls(on_plain)), in_order);
    END IF;
    CALL expect_rows(execute_generic(execute_values), expected, in_order);
    DEALLOCATE generic;
  ELSE
    on_history := CASE WHEN chance(0.2) THEN with_subselects(on_history)
                       ELSE with_literals(on_history) END;
    CALL report(on_history);
    CALL expect_rows(rows_of(on_history), expected, in_order);
  END IF;
  CALL switch_planner(without, 'on');
  IF in_parallel THEN
    CALL favour_parallel_plans(false);
  END IF;
END $$;
