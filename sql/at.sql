CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c bigint OPTIONS (role 'checkpoint'),
  valid int8range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, 10), (1, 20);

-- The operator refuses an integer for a bigint range; the function takes it and plans the same.
\set VERBOSITY sqlstate
SELECT c FROM h WHERE valid @> 15;
\set VERBOSITY default
EXPLAIN (COSTS OFF) SELECT c FROM h WHERE asof.at(valid, 15);
SELECT c FROM h WHERE asof.at(valid, 15);
SELECT c FROM h WHERE 15::bigint <@ valid;
SELECT c FROM h WHERE NOT asof.at(valid, 15);
SELECT c FROM h WHERE asof.at(valid, 15) AND asof.at(valid, 25);
SELECT c FROM h WHERE asof.at(valid, NULL);
SELECT c, asof.at(valid, c + 10) FROM h ORDER BY c;

PREPARE untyped AS SELECT c FROM h WHERE asof.at(valid, $1);
SELECT parameter_types FROM pg_prepared_statements;
EXECUTE untyped (20);

-- It works on any range of a checkpoint type.
SELECT asof.at(int4range(1, 3), 3) AS int4, asof.at(int8range(1, 3), 2) AS int8,
       asof.at(daterange('2024-01-01', NULL), '2024-01-01') AS date,
       asof.at(tsrange(NULL, '2024-01-01'), '2024-01-01') AS ts,
       asof.at(tstzrange(NULL, NULL), now()) AS tstz;

DROP FOREIGN TABLE h;
