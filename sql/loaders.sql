-- The three statements with which Sui's GraphQL service loads objects need no Sort.
CREATE FOREIGN TABLE obj_versions (
  object_id bytea OPTIONS (role 'key'),
  object_version bigint OPTIONS (role 'version'),
  object_digest bytea OPTIONS (role 'tombstone_if_null'),
  cp_sequence_number bigint OPTIONS (role 'checkpoint'),
  valid int8range OPTIONS (role 'valid')
) SERVER asof;
INSERT INTO obj_versions SELECT int4send(i % 1000), i, int4send(i), i / 100
FROM generate_series(0, 9999) i;
-- A tombstone, and a version out of step with its checkpoint
INSERT INTO obj_versions VALUES ('\x01', 1, '\xaa', 10), ('\x01', 2, NULL, 20),
  ('\x02', 30, '\xbb', 10), ('\x02', 5, '\xcc', 20);

PREPARE by_checkpoint AS
SELECT k.id, v.object_version, v.object_digest, v.cp_sequence_number
FROM (SELECT unnest($1::bytea[]) AS id, unnest($2::bigint[]) AS bound) k
CROSS JOIN LATERAL (
  SELECT * FROM obj_versions o WHERE o.object_id = k.id AND cp_sequence_number <= k.bound
  ORDER BY cp_sequence_number DESC, object_version DESC LIMIT 1) v;

PREPARE by_version AS
SELECT k.id, v.object_version, v.object_digest, v.cp_sequence_number
FROM (SELECT unnest($1::bytea[]) AS id, unnest($2::bigint[]) AS bound) k
CROSS JOIN LATERAL (
  SELECT * FROM obj_versions o WHERE o.object_id = k.id AND object_version <= k.bound
  ORDER BY object_version DESC LIMIT 1) v;

PREPARE latest AS
SELECT k.id, v.object_version, v.object_digest, v.cp_sequence_number
FROM (SELECT unnest($1::bytea[]) AS id, unnest($2::bigint[]) AS bound) k
CROSS JOIN LATERAL (
  SELECT * FROM obj_versions o WHERE o.object_id = k.id ORDER BY object_version DESC LIMIT 1) v;

\set arguments '(ARRAY[''\\x01'', ''\\x01'', ''\\x02'', ''\\x03'']::bytea[], ''{1,20,25,99}'')'
SET plan_cache_mode = force_generic_plan;
EXPLAIN (COSTS OFF) EXECUTE by_checkpoint :arguments;
EXECUTE by_checkpoint :arguments;
EXPLAIN (COSTS OFF) EXECUTE by_version :arguments;
EXECUTE by_version :arguments;
EXPLAIN (COSTS OFF) EXECUTE latest :arguments;
EXECUTE latest :arguments;

DROP FOREIGN TABLE obj_versions;
