-- A random table definition, and the four tables made from it:
--   trial.history  the table under test
--   trial.stored   a plain table that gets the same writes
--   trial.plain    the rows of trial.stored with their validity, which gives the right answers
--   trial.batch    the rows of the next write

CREATE TABLE shape (
  replaces boolean NOT NULL,
  versions_rise boolean NOT NULL,
  has_hot_key boolean NOT NULL,
  has_many_keys boolean NOT NULL,  -- enough for a whole state to be read in any order
  prunes boolean NOT NULL,
  horizon integer  -- the number of its checkpoint
);

CREATE FUNCTION replaces() RETURNS boolean STABLE RETURN (SELECT replaces FROM shape);

CREATE FUNCTION horizon() RETURNS integer STABLE RETURN (SELECT horizon FROM shape);

CREATE TABLE columns (
  name text PRIMARY KEY,
  role text,
  kind kinds NOT NULL,
  -- Writes use this many different values, the nth of which is trial.<name>(n).
  spread integer NOT NULL,
  null_share float8 NOT NULL DEFAULT 0,
  place float8 NOT NULL DEFAULT random()
);

CREATE FUNCTION column_named(wanted text) RETURNS columns STABLE
RETURN (SELECT c FROM columns c WHERE name = wanted);

CREATE FUNCTION has(wanted text) RETURNS boolean STABLE
RETURN EXISTS (SELECT FROM columns WHERE name = wanted);

CREATE FUNCTION key_names() RETURNS text[] STABLE
RETURN ARRAY(SELECT name FROM columns WHERE role = 'key' ORDER BY place);

CREATE FUNCTION time_names() RETURNS text[] STABLE
RETURN ARRAY(SELECT name FROM columns WHERE role IN ('checkpoint', 'version') ORDER BY role);

CREATE FUNCTION identity_names() RETURNS text[] STABLE RETURN key_names() || time_names();

CREATE FUNCTION stored_names() RETURNS text[] STABLE
RETURN ARRAY(SELECT name FROM columns WHERE name <> 'valid' ORDER BY place);

CREATE FUNCTION all_names() RETURNS text[] STABLE
RETURN ARRAY(SELECT name FROM columns ORDER BY place);

-- Formats each name with the pattern, in which @ stands for it.
CREATE FUNCTION list(names text[], pattern text = '@', separator text = ', ') RETURNS text IMMUTABLE
RETURN (SELECT string_agg(replace(pattern, '@', name), separator) FROM unnest(names) name);

CREATE FUNCTION kinds_for(VARIADIC uses text[]) RETURNS kinds[] STABLE
RETURN ARRAY(SELECT k FROM kinds k WHERE use = ANY (uses) ORDER BY id);

CREATE FUNCTION random_kind(candidates kinds[]) RETURNS kinds
RETURN candidates[1 + below(cardinality(candidates))];

CREATE FUNCTION kinds_of_type(wanted_use text, VARIADIC types text[]) RETURNS kinds[] STABLE
RETURN ARRAY(SELECT k FROM kinds k WHERE use = wanted_use AND type = ANY (types) ORDER BY id);

-- The first key and the checkpoint take turns with the seed, so a short run meets every kind.
CREATE PROCEDURE choose_columns(seed integer) LANGUAGE plpgsql AS $$
DECLARE
  keys kinds[] := kinds_for('key');
  short_keys kinds[] := ARRAY(SELECT k FROM unnest(keys) k WHERE NOT is_long);
  short_values kinds[] := short_keys || kinds_for('value');
  checkpoints kinds[] := kinds_for('checkpoint');
  checkpoint kinds := checkpoints[1 + seed % cardinality(checkpoints)];
  key_count integer := pick(1, 1, 1, 2, 2, 3);
  has_hot_key boolean := chance(0.35);
  has_many_keys boolean := seed % 7 = 0;
  span integer := CASE WHEN has_hot_key THEN 20000 ELSE pick(6, 100, 3000) END;
  tombstones text := pick('none', 'flag', 'null');
BEGIN
  INSERT INTO shape VALUES (chance(0.3), chance(0.5), has_hot_key, has_many_keys, chance(0.6));
  INSERT INTO columns VALUES
    ('k1', 'key', keys[1 + seed % cardinality(keys)],
     CASE WHEN has_many_keys THEN 8000
          WHEN key_count = 1 THEN pick(20, 200, 2000) ELSE pick(6, 40) END),
    ('cp', 'checkpoint', checkpoint, span);
  FOR i IN 2..key_count LOOP
    INSERT INTO columns VALUES ('k' || i, 'key', random_kind(short_keys), pick(2, 5, 12));
  END LOOP;
  IF chance(0.6) THEN
    INSERT INTO columns VALUES
      ('ver', 'version', random_kind(kinds_of_type('checkpoint', 'integer', 'bigint')), span * 3);
  END IF;
  IF tombstones = 'flag' THEN
    INSERT INTO columns VALUES ('gone', 'tombstone', (kinds_of_type('key', 'boolean'))[1], 3, 0.6);
  ELSIF tombstones = 'null' THEN
    INSERT INTO columns VALUES ('body', 'tombstone_if_null', random_kind(short_values), 500, 0.2);
  END IF;
  IF chance(0.4) THEN
    INSERT INTO columns VALUES
      ('restored', 'restored', (kinds_of_type('key', 'boolean'))[1], 2, pick(0, 0.3));
  END IF;
  IF chance(0.85) OR has_many_keys THEN
    INSERT INTO columns VALUES ('valid', 'valid', checkpoint, span);
  END IF;
  FOR i IN 1..below(5) LOOP
    INSERT INTO columns VALUES
      ('v' || i, NULL, random_kind(short_values), pick(1, 8, 100000), pick(0, 0, 0.1, 0.9, 1));
  END LOOP;
END $$;

CREATE PROCEDURE create_generator(c columns, seed integer) LANGUAGE plpgsql AS $$
DECLARE
  kind kinds := c.kind;
  edge text := 'NULL';
BEGIN
  IF kind.use = 'checkpoint' THEN
    IF chance(0.4) THEN
      edge := format('CASE WHEN n <= 0 THEN %L WHEN n >= %s THEN %L END',
                     kind.edges[1], c.spread - 1, kind.edges[2]);
    END IF;
  ELSIF kind.edges <> '{}' AND chance(0.8) THEN
    edge := format('CASE WHEN n %% 2 = 1 THEN (%L::text[])[1 + n / 2] END', kind.edges);
  END IF;
  EXECUTE format(
    'CREATE FUNCTION trial.%1$s(n integer) RETURNS %2$s LANGUAGE plpgsql STRICT AS $body$
     DECLARE h bigint := hashint8extended(n, %3$s);
     BEGIN RETURN coalesce((%4$s)::text::%2$s, (%5$s)::%2$s); END $body$',
    c.name, kind.type, seed, edge, kind.formula);
END $$;

CREATE FUNCTION definitions(names text[], with_roles boolean = false) RETURNS text STABLE
RETURN (
  SELECT string_agg(
           concat_ws(' ', name, CASE name WHEN 'valid' THEN (kind).range_type ELSE (kind).type END,
                     CASE WHEN with_roles THEN 'OPTIONS (role ''' || role || ''')' END,
                     'COLLATE ' || quote_ident((kind).collation_name)),
           ', ' ORDER BY place)
  FROM columns WHERE name = ANY (names));

CREATE PROCEDURE create_tables(seed integer) LANGUAGE plpgsql AS $$
DECLARE
  c columns;
BEGIN
  CALL choose_columns(seed);
  FOREACH c IN ARRAY ARRAY(SELECT s FROM columns s WHERE name <> 'valid' ORDER BY place) LOOP
    CALL create_generator(c, seed);
  END LOOP;
  CALL run(format('CREATE FOREIGN TABLE trial.history (%s) SERVER asof%s',
                  definitions(all_names(), with_roles => true),
                  CASE WHEN replaces() THEN $o$ OPTIONS (on_duplicate 'replace')$o$ END));
  EXECUTE format('CREATE UNLOGGED TABLE trial.stored (%s, PRIMARY KEY (%s))',
                 definitions(stored_names()), list(identity_names()));
  EXECUTE format('CREATE UNLOGGED TABLE trial.plain (%s, PRIMARY KEY (%s))',
                 definitions(all_names()), list(identity_names()));
  EXECUTE format('CREATE UNLOGGED TABLE trial.batch (place float8, %s)',
                 definitions(stored_names()));
END $$;

-- IS NULL would also hold for a composite whose fields are all NULL.
CREATE FUNCTION is_tombstone() RETURNS text STABLE
RETURN CASE WHEN has('gone') THEN 'gone' WHEN has('body') THEN 'num_nulls(body) = 1' ELSE 'false' END;

CREATE FUNCTION is_restored() RETURNS text STABLE
RETURN CASE WHEN has('restored') THEN 'restored' ELSE 'false' END;

-- The definition of a history table's contents.
CREATE PROCEDURE refresh_plain() LANGUAGE plpgsql AS $$
DECLARE
  valid text := format(
    $e$CASE WHEN %s THEN 'empty'
            ELSE %s(CASE WHEN %s AND row_number() OVER w = 1 THEN NULL ELSE cp END,
                    lead(cp) OVER w) END$e$,
    is_tombstone(), (column_named('cp')).kind.range_type, is_restored());
BEGIN
  TRUNCATE trial.plain;
  EXECUTE format(
    'INSERT INTO trial.plain SELECT %s
     FROM (SELECT *, %s AS valid FROM trial.stored WINDOW w AS (PARTITION BY %s ORDER BY %s)) s',
    list(all_names()), valid, list(key_names()), list(time_names()));
END $$;
