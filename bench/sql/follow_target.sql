-- The rival: a subscriber's table, whose trigger appends to a history with one index.
CREATE EXTENSION asof_fdw;
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, status text, total numeric,
                     address text, updated_at timestamptz);
CREATE TABLE history (LIKE orders, checkpoint xid8, deleted boolean);
CREATE INDEX ON history (id, checkpoint DESC);

CREATE FUNCTION keep_history() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    INSERT INTO public.history VALUES (OLD.*, pg_current_xact_id(), true);
  ELSE
    INSERT INTO public.history VALUES (NEW.*, pg_current_xact_id(), false);
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER keep_history AFTER INSERT OR UPDATE OR DELETE ON orders
  FOR EACH ROW EXECUTE FUNCTION keep_history();
ALTER TABLE orders ENABLE ALWAYS TRIGGER keep_history;

CREATE PROCEDURE await(condition text, pause float8 DEFAULT 0.005) LANGUAGE plpgsql AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + interval '30 minutes';
  holds boolean;
BEGIN
  LOOP
    EXECUTE 'SELECT ' || condition INTO holds;
    EXIT WHEN holds;
    IF clock_timestamp() > deadline OR EXISTS (SELECT FROM asof.jobs WHERE state = 'error') THEN
      RAISE 'gave up on: %', condition USING DETAIL = coalesce((SELECT last_error FROM asof.jobs), '');
    END IF;
    COMMIT;
    PERFORM pg_sleep(pause);
  END LOOP;
END $$;
