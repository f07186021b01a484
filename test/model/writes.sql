-- Random writes. Each fills trial.batch and then writes it to both tables.

-- The expression for a column of a new row whose checkpoint is value number "moment".
CREATE FUNCTION new_value(c columns, hot_share float8) RETURNS text STABLE
RETURN format('trial.%s(%s)', c.name, CASE
  WHEN c.role = 'checkpoint' THEN 'moment'
  WHEN c.role = 'version' AND (SELECT versions_rise FROM shape) THEN 'moment * 3 + below(3)'
  WHEN c.role = 'key' THEN format('CASE WHEN dice < %s THEN 0 ELSE below(%s) END', hot_share, c.spread)
  ELSE format('CASE WHEN NOT chance(%s) THEN below(%s) END', c.null_share, c.spread)
END);

CREATE PROCEDURE fill_batch(size integer, hot_share float8) LANGUAGE plpgsql AS $$
DECLARE
  span integer := (column_named('cp')).spread;
  -- Narrow windows give segments whose checkpoint bounds rule each other out; wide ones overlap.
  width integer := CASE WHEN hot_share > 0 THEN span / pick(1, 3) ELSE pick(1, 1 + span / 10, span) END;
  first integer := below(span - width + 1);
BEGIN
  DELETE FROM trial.batch;
  EXECUTE format(
    'INSERT INTO trial.batch SELECT i, %s
     FROM (SELECT i, %s + %s AS moment, random() AS dice FROM generate_series(0, $1 - 1) i) draws',
    (SELECT string_agg(new_value(c, hot_share), ', ' ORDER BY place)
     FROM columns c WHERE name <> 'valid'),
    first, pick('below($2)', 'i * $2 / $1', '$2 - 1 - i * $2 / $1'))
  USING size, width;
END $$;

CREATE PROCEDURE remove_below_horizon() LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM trial.batch WHERE cp < trial.cp(horizon());
END $$;

CREATE PROCEDURE remove_duplicates() LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format(
    'DELETE FROM trial.batch b WHERE EXISTS (SELECT FROM trial.stored s WHERE %s)',
    list(identity_names(), 's.@ = b.@', ' AND '));
  EXECUTE format(
    'DELETE FROM trial.batch WHERE place = ANY (ARRAY(
       SELECT place FROM (SELECT place, row_number() OVER (PARTITION BY %s ORDER BY place) AS copy
                          FROM trial.batch) numbered WHERE copy > 1))',
    list(identity_names()));
END $$;

-- Adds rows with new values and the identity of rows in the source, at random places.
CREATE PROCEDURE add_duplicates(source regclass, wanted integer) LANGUAGE plpgsql AS $$
DECLARE
  available integer;
BEGIN
  EXECUTE format('SELECT count(*) FROM %s', source) INTO available;
  EXECUTE format(
    'INSERT INTO trial.batch SELECT random() * $1 - 0.5, %s
     FROM (SELECT * FROM %s ORDER BY %s OFFSET $2 LIMIT $3) originals',
    (SELECT string_agg(CASE WHEN name = ANY (identity_names()) THEN name ELSE new_value(c, 0) END,
                       ', ' ORDER BY place) FROM columns c WHERE name <> 'valid'),
    source, list(identity_names()))
  USING (SELECT count(*) + 1 FROM trial.batch), below(available), wanted;
END $$;

CREATE FUNCTION insert_batch(target text) RETURNS text STABLE
RETURN format('INSERT INTO %1$s (%2$s) SELECT %2$s FROM trial.batch ORDER BY place',
              target, list(stored_names()));

CREATE FUNCTION returned_rows(statement text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  result text[];
BEGIN
  EXECUTE format('WITH written AS (%s RETURNING %s) %s', statement, list(stored_names()),
                 as_array('TABLE written')) INTO result;
  RETURN result;
END $$;

CREATE PROCEDURE expect_count(statement text, expected integer) LANGUAGE plpgsql AS $$
DECLARE
  actual integer;
BEGIN
  CALL report(statement);
  EXECUTE statement;
  GET DIAGNOSTICS actual = ROW_COUNT;
  IF actual <> expected THEN
    RAISE 'the history table counted % rows and the plain table % rows', actual, expected;
  END IF;
END $$;

CREATE PROCEDURE expect_written(statement text, expected text[], in_order boolean = true)
LANGUAGE plpgsql AS $$
BEGIN
  IF chance(0.3) THEN
    CALL report(statement || ' RETURNING ' || list(stored_names()));
    CALL expect_rows(returned_rows(statement), expected, in_order);
  ELSE
    CALL expect_count(statement, cardinality(expected));
  END IF;
END $$;

-- Writes the batch to a file, and returns the COPY that loads it into the history table.
CREATE FUNCTION copy_batch() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  file text := current_setting('data_directory') || '/trial_batch.copy';
BEGIN
  EXECUTE format('COPY (SELECT %s FROM trial.batch ORDER BY place) TO %L',
                 list(stored_names()), file);
  RETURN format('COPY trial.history (%s) FROM %L', list(stored_names()), file);
END $$;

CREATE PROCEDURE write_every_row() LANGUAGE plpgsql AS $$
DECLARE
  names text := list(stored_names());
  written text[];
BEGIN
  IF replaces() THEN
    CALL add_duplicates(pick('trial.stored', 'trial.batch')::regclass, pick(0, 1, 20));
    CALL remove_below_horizon();
    EXECUTE format('DELETE FROM trial.stored s USING trial.batch b WHERE %s',
                   list(identity_names(), 's.@ = b.@', ' AND '));
    EXECUTE insert_batch('trial.stored') || ' DESC ON CONFLICT DO NOTHING';
  ELSE
    CALL remove_below_horizon();
    CALL remove_duplicates();
    EXECUTE insert_batch('trial.stored');
  END IF;
  written := rows_of(format('SELECT %s FROM trial.batch ORDER BY place', names));
  IF chance(0.2) THEN
    CALL expect_count(copy_batch(), cardinality(written));
  ELSIF chance(0.15) AND has('valid') THEN
    CALL expect_written(format($i$INSERT INTO trial.history (%1$s, valid) $i$
                               || $i$SELECT %1$s, '(,)' FROM trial.batch ORDER BY place$i$, names),
                        written);
  ELSE
    CALL expect_written(insert_batch('trial.history'), written);
  END IF;
END $$;

CREATE PROCEDURE write_skipping_duplicates() LANGUAGE plpgsql AS $$
DECLARE
  readable text := format('WHERE cp < trial.cp(%L) IS NOT TRUE ORDER BY', horizon());
BEGIN
  CALL add_duplicates(pick('trial.stored', 'trial.batch')::regclass, pick(0, 1, 20));
  CALL expect_written(insert_batch('trial.history') || ' ON CONFLICT DO NOTHING',
                      returned_rows(replace(insert_batch('trial.stored'), 'ORDER BY', readable)
                                    || ' ON CONFLICT DO NOTHING'));
END $$;

-- One bad row among good ones is the hardest to notice.
CREATE PROCEDURE write_a_refused_row() LANGUAGE plpgsql AS $$
DECLARE
  message text;
BEGIN
  CALL remove_below_horizon();
  CALL remove_duplicates();
  IF EXISTS (SELECT FROM trial.stored) AND (chance(0.7) OR NOT EXISTS (SELECT FROM trial.batch)) THEN
    CALL add_duplicates('trial.stored', 1);
  ELSE
    CALL add_duplicates('trial.batch', 1);
  END IF;
  IF horizon() IS NOT NULL AND chance(0.5) THEN
    UPDATE trial.batch SET cp = trial.cp(horizon() - 1)
    WHERE place = (SELECT max(place) FROM trial.batch);
  END IF;
  SELECT CASE WHEN bool_or(cp < trial.cp(horizon())) THEN '%below the horizon%'
              WHEN count(*) > 0 THEN 'duplicate row%' END INTO message FROM trial.batch;
  IF message IS NOT NULL THEN
    CALL expect_error(CASE WHEN chance(0.2) THEN copy_batch() ELSE insert_batch('trial.history') END,
                      message);
  END IF;
END $$;

CREATE PROCEDURE write(size integer, hot_share float8 = 0) LANGUAGE plpgsql AS $$
BEGIN
  IF (column_named('k1')).kind.is_long THEN
    size := 1 + size / 12;
  END IF;
  CALL fill_batch(size, hot_share);
  CALL report(format('-- a batch of about %s rows', size));
  IF hot_share = 0 AND chance(0.15) AND NOT replaces() THEN
    CALL write_a_refused_row();
  ELSIF chance(0.4) THEN
    CALL write_skipping_duplicates();
  ELSE
    CALL write_every_row();
  END IF;
END $$;
