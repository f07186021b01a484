-- Runs statements on a history table and on a plain table, and keeps the figures for a report.
CREATE SCHEMA demo;

CREATE TABLE demo.figures (
  place int GENERATED ALWAYS AS IDENTITY,
  what text,
  unit text,
  rows bigint,
  history numeric,
  plain numeric
);

CREATE VIEW demo.report AS
  SELECT what AS " ", rows,
         lpad(round(history, 2) || ' ' || unit, 13) AS "history table",
         lpad(round(plain, 2) || ' ' || unit, 13) AS "plain table",
         round(plain / nullif(history, 0), 1) AS "plain / history"
  FROM demo.figures ORDER BY place;

CREATE FUNCTION demo.milliseconds(statement text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
  started timestamptz := clock_timestamp();
BEGIN
  EXECUTE statement;
  RETURN 1000 * extract(epoch FROM clock_timestamp() - started);
END $$;

-- Fills both tables from the table named source. The plain one has its indexes already, as a table
-- that keeps growing must.
CREATE PROCEDURE demo.load(history regclass, plain regclass) LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO demo.figures (what, unit, rows, history, plain)
  SELECT 'load', 'ms', (SELECT count(*) FROM source),
         demo.milliseconds(format('INSERT INTO %s TABLE source', history)),
         demo.milliseconds(format('INSERT INTO %s TABLE source', plain));
  INSERT INTO demo.figures (what, unit, history, plain)
  SELECT 'size on disk', 'MB', disk_bytes / 1e6, pg_total_relation_size(plain) / 1e6
  FROM asof.tables WHERE relation = history;
END $$;

-- Fails unless both queries give the same rows. A time is the best of three, planning included.
CREATE PROCEDURE demo.compare(what text, history text, plain text) LANGUAGE plpgsql AS $$
DECLARE
  rows bigint;
  same boolean;
BEGIN
  EXECUTE format('WITH h AS (%s), p AS (%s)
                  SELECT count(*), NOT EXISTS ((TABLE h EXCEPT ALL TABLE p) UNION ALL
                                               (TABLE p EXCEPT ALL TABLE h)) FROM h', history, plain)
    INTO rows, same;
  IF NOT same THEN
    RAISE 'the two tables disagree on "%"', what;
  END IF;
  INSERT INTO demo.figures (what, unit, rows, history, plain)
  SELECT what, 'ms', rows, min(demo.milliseconds(history)), min(demo.milliseconds(plain))
  FROM generate_series(1, 3);
END $$;

\pset footer off
