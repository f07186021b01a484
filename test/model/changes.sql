-- Random changes to stored rows, made to both tables.

-- The filter may name "valid", so the plain table's rows are chosen in trial.plain.
CREATE PROCEDURE change_both(on_history text, on_plain text, filter text) LANGUAGE plpgsql AS $$
DECLARE
  expected text[];
BEGIN
  CALL refresh_plain();
  filter := with_literals(filter);
  -- IS TRUE keeps it from being a join, which might be a nested loop over the hot key.
  expected := returned_rows(format(
    '%s WHERE (%2$s) IN (SELECT %2$s FROM trial.plain WHERE %3$s) IS TRUE',
    on_plain, list(identity_names()), filter));
  CALL expect_written(format('%s WHERE %s', on_history, filter), expected, in_order => false);
END $$;

-- A number that depends on the row alone.
CREATE FUNCTION row_dice(sides integer) RETURNS text
RETURN format('((hashtextextended(ROW(%s)::text, %s) & 1073741823) %% %s)::integer',
              list(identity_names()), below(1000000), sides);

-- The generator gives a numeric a random scale, which would differ between the tables.
CREATE FUNCTION assignment(c columns) RETURNS text
RETURN format(CASE WHEN (c.kind).type = 'numeric' THEN '%s = trim_scale(%s::numeric)' ELSE '%s = %s' END,
              c.name, CASE below(8)
  WHEN 0 THEN 'NULL'
  WHEN 1 THEN c.name
  WHEN 2 THEN format('trial.%s(%s)', c.name, below(c.spread))
  ELSE format('trial.%s(nullif(%s, 1))', c.name, row_dice(c.spread + 2))
END);

CREATE FUNCTION some_rows(sides integer) RETURNS text
RETURN CASE below(CASE WHEN any_index() IS NULL THEN 4 ELSE 5 END)
  WHEN 0 THEN row_dice(sides) || ' = 0'
  WHEN 1 THEN one_key() || ' AND ' || row_filter()
  WHEN 4 THEN like_a_row(any_index()) || ' AND ' || row_dice(2) || ' = 0'
  ELSE format('%s AND %s = 0', any_filter(), row_dice(pick(1, sides)))
END;

CREATE PROCEDURE update_both() LANGUAGE plpgsql AS $$
DECLARE
  assignments text := (SELECT string_agg(assignment(c), ', ' ORDER BY place) FROM columns c
                       WHERE name <> ALL (identity_names() || '{valid}') AND chance(0.6));
BEGIN
  assignments := coalesce(assignments, 'cp = cp');
  CALL change_both('UPDATE trial.history SET ' || assignments,
                   'UPDATE trial.stored SET ' || assignments, some_rows(pick(2, 30)));
END $$;

CREATE PROCEDURE delete_both() LANGUAGE plpgsql AS $$
BEGIN
  CALL change_both('DELETE FROM trial.history', 'DELETE FROM trial.stored',
                   format('%s AND %s', some_rows(pick(3, 30)),
                          CASE WHEN chance(0.3) THEN bound('cp') ELSE row_dice(2) || ' = 0' END));
END $$;

CREATE PROCEDURE prune_both() LANGUAGE plpgsql AS $$
DECLARE
  moment integer := pick(horizon() - 1, horizon(), horizon() + 1,
                         coalesce(horizon(), 0) + 1 + below(1 + (column_named('cp')).spread / 3));
BEGIN
  moment := greatest(1, least(moment, (column_named('cp')).spread - 2));
  CALL run(format($q$SELECT asof.prune('trial.history', trial.cp(%s))$q$, moment));
  EXECUTE format(
    'DELETE FROM trial.stored WHERE (%1$s) IN (
       SELECT %1$s FROM (SELECT *, lead(cp) OVER w AS next_cp, lead(%2$s) OVER w AS next_restored
                         FROM trial.stored WINDOW w AS (PARTITION BY %3$s ORDER BY %4$s)) s
       WHERE cp < trial.cp($1) AND (next_cp < trial.cp($1) OR (%5$s AND next_restored IS NOT TRUE)))',
    list(identity_names()), is_restored(), list(key_names()), list(time_names()), is_tombstone())
  USING moment;
  UPDATE shape SET horizon = greatest(horizon, moment);
END $$;

-- Mostly near the end, so that later writes and reads still meet many rows.
CREATE PROCEDURE rewind_both() LANGUAGE plpgsql AS $$
DECLARE
  span integer := (column_named('cp')).spread;
  moment integer := coalesce(CASE WHEN chance(0.2) THEN horizon() + below(3) - 1 END,
                             span - 1 - below(pick(1 + span / 10, span)));
  statement text := format($q$SELECT asof.rewind('trial.history', trial.cp(%s))$q$, moment);
  passes_restored boolean;
BEGIN
  EXECUTE format('SELECT EXISTS (SELECT FROM trial.stored WHERE %s AND cp > trial.cp($1))',
                 is_restored())
    INTO passes_restored USING moment;
  IF moment < horizon() THEN
    CALL expect_error(statement, '%below the horizon%');
  ELSIF passes_restored THEN
    CALL expect_error(statement, '%past the restored row%');
  ELSE
    CALL run(statement);
    DELETE FROM trial.stored WHERE cp > trial.cp(moment);
  END IF;
END $$;

CREATE PROCEDURE truncate_both() LANGUAGE plpgsql AS $$
BEGIN
  CALL run('TRUNCATE trial.history');
  TRUNCATE trial.stored;
  UPDATE shape SET horizon = NULL;
END $$;

CREATE PROCEDURE alter_all(action text) LANGUAGE plpgsql AS $$
BEGIN
  CALL run('ALTER TABLE trial.history ' || action);
  EXECUTE list('{stored, plain, batch}', 'ALTER TABLE trial.@ ' || action, '; ');
END $$;

CREATE PROCEDURE add_or_drop_column() LANGUAGE plpgsql AS $$
DECLARE
  dropped text := pick(VARIADIC ARRAY(SELECT name FROM columns WHERE role IS NULL ORDER BY name));
  added columns;
BEGIN
  IF dropped IS NOT NULL AND chance(0.4) THEN
    CALL alter_all('DROP COLUMN ' || dropped);
    DELETE FROM columns WHERE name = dropped;
    RETURN;
  END IF;
  INSERT INTO columns
  SELECT 'a' || below(1000000000), NULL, random_kind(kinds_for('value')), 8, 0.1, max(place) + 1
  FROM columns RETURNING * INTO added;
  CALL create_generator(added, below(1000));
  -- The generator is volatile, so the two kinds of default take different ways.
  CALL alter_all(format('ADD COLUMN %s %s', definitions(ARRAY[added.name]), pick(
    '', format('DEFAULT trial.%s(2)', added.name), 'DEFAULT ' || with_literals(scalar(added.name)))));
END $$;

CREATE PROCEDURE change() LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CALL %s()', pick('update_both', 'update_both', 'update_both', 'delete_both',
                                   'delete_both', 'rewind_both', 'rewind_both',
                                   CASE WHEN (SELECT prunes FROM shape) THEN 'prune_both' END,
                                   CASE WHEN (SELECT prunes FROM shape) THEN 'prune_both' END,
                                   maybe(0.5, 'add_or_drop_column')));
END $$;
