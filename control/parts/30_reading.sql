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
