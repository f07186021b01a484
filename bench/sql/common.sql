-- What every data set's database starts with.
CREATE EXTENSION pg_prewarm;
CREATE SCHEMA rival;

-- Hashes rather than random(), so that row n is the same in every run and can be made alone.
CREATE FUNCTION draw(n bigint, salt bigint) RETURNS float8 LANGUAGE sql IMMUTABLE
  AS $$ SELECT (hashint8extended(n, salt) & 4294967295)::float8 / 4294967296 $$;
CREATE FUNCTION pick(n bigint, salt bigint, bound bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
  AS $$ SELECT floor(draw(n, salt) * bound)::bigint $$;

-- Figures from building the tables, which a run with --reuse does not do again.
CREATE TABLE remembered (name text PRIMARY KEY, value bigint NOT NULL);

CREATE PROCEDURE settle() LANGUAGE plpgsql AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + interval '30 minutes';
BEGIN
  WHILE EXISTS (SELECT FROM asof.tables WHERE merging) LOOP
    IF clock_timestamp() > deadline THEN
      RAISE 'merging has not finished after 30 minutes';
    END IF;
    -- An open snapshot would keep the merger from freeing space.
    COMMIT;
    PERFORM pg_sleep(0.005);
  END LOOP;
END $$;

-- Copies the rival's rows up to a checkpoint, in their order, about 1,000 to a transaction.
CREATE PROCEDURE stream_ours(schema name, columns text, last anyelement) LANGUAGE plpgsql AS $$
DECLARE
  pages integer := pg_relation_size('rival.history') / current_setting('block_size')::integer;
  step integer := ceil(1000.0 * pages / (SELECT row_count FROM facts));
BEGIN
  FOR page IN 0 .. pages - 1 BY step LOOP
    EXECUTE format('INSERT INTO %I.history (%s) SELECT %2$s FROM rival.history
                    WHERE ctid >= $1 AND ctid < $2 AND checkpoint <= $3', schema, columns)
      USING format('(%s,0)', page)::tid, format('(%s,0)', page + step)::tid, last;
    COMMIT;
  END LOOP;
END $$;
