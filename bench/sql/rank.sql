-- A bitmap of :percent % of the offsets below :span, and :calls of its offsets in no order.
DROP SCHEMA IF EXISTS ranks CASCADE;
CREATE SCHEMA ranks;
CREATE FUNCTION ranks.bare_rank(bytea, bigint) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT AS :'library', 'bare_rank';

CREATE UNLOGGED TABLE ranks.members AS
  SELECT row_number() OVER () - 1 AS n, o FROM generate_series(0::bigint, :span - 1) o
  WHERE pick(o, 200, 100) < :percent;
CREATE UNLOGGED TABLE ranks.offsets AS
  SELECT o FROM generate_series(1, :calls) i
  JOIN ranks.members ON n = abs(hashint8(i)::bigint) % (SELECT count(*) FROM ranks.members)
  ORDER BY i;
CREATE TABLE ranks.bitmap AS SELECT asof.bitmap(array_agg(o)) FROM ranks.members;
-- Immutable, so that the planner makes it a constant.
CREATE FUNCTION ranks.coverage() RETURNS bytea LANGUAGE sql IMMUTABLE AS 'TABLE ranks.bitmap';
VACUUM (FREEZE, ANALYZE) ranks.offsets;
