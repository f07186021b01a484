-- These plan as valid @> checkpoint, which itself refuses 1200 and reads an untyped $1 as a range.
CREATE FUNCTION asof.at_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_at_support';
CREATE FUNCTION asof.at(valid int4range, checkpoint integer) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid int8range, checkpoint bigint) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid daterange, checkpoint date) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid tsrange, checkpoint timestamp) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid tstzrange, checkpoint timestamptz) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';

CREATE FUNCTION asof.floor(history anyelement, key "any", checkpoint "any") RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';
-- An untyped literal or parameter picks text, which the column's input function then reads.
CREATE FUNCTION asof.floor(history anyelement, key text, checkpoint "any") RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';
CREATE FUNCTION asof.floor(history anyelement, key "any", checkpoint text) RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';
CREATE FUNCTION asof.floor(history anyelement, key text, checkpoint text) RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';

CREATE FUNCTION asof.floor_many(history anyelement, keys "any", checkpoint "any")
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';
CREATE FUNCTION asof.floor_many(history anyelement, keys text, checkpoint "any")
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';
CREATE FUNCTION asof.floor_many(history anyelement, keys "any", checkpoint text)
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';
CREATE FUNCTION asof.floor_many(history anyelement, keys text, checkpoint text)
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';

COMMENT ON FUNCTION asof.at_support IS 'plans asof.at as the operator @>';
COMMENT ON FUNCTION asof.at(int4range, integer)
  IS 'whether a row is in force at the checkpoint';
COMMENT ON FUNCTION asof.at(int8range, bigint)
  IS 'whether a row is in force at the checkpoint';
COMMENT ON FUNCTION asof.at(daterange, date)
  IS 'whether a row is in force at the checkpoint';
COMMENT ON FUNCTION asof.at(tsrange, timestamp)
  IS 'whether a row is in force at the checkpoint';
COMMENT ON FUNCTION asof.at(tstzrange, timestamptz)
  IS 'whether a row is in force at the checkpoint';
COMMENT ON FUNCTION asof.floor(anyelement, "any", "any")
  IS 'the key''s last row at or before the checkpoint, tombstones included';
COMMENT ON FUNCTION asof.floor(anyelement, "any", text)
  IS 'the key''s last row at or before the checkpoint, tombstones included';
COMMENT ON FUNCTION asof.floor(anyelement, text, "any")
  IS 'the key''s last row at or before the checkpoint, tombstones included';
COMMENT ON FUNCTION asof.floor(anyelement, text, text)
  IS 'the key''s last row at or before the checkpoint, tombstones included';
COMMENT ON FUNCTION asof.floor_many(anyelement, "any", "any")
  IS 'asof.floor for an array of keys, in their order';
COMMENT ON FUNCTION asof.floor_many(anyelement, "any", text)
  IS 'asof.floor for an array of keys, in their order';
COMMENT ON FUNCTION asof.floor_many(anyelement, text, "any")
  IS 'asof.floor for an array of keys, in their order';
COMMENT ON FUNCTION asof.floor_many(anyelement, text, text)
  IS 'asof.floor for an array of keys, in their order';
