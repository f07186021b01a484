-- One trial: a random history table gets random writes, and must answer random queries exactly as
-- a plain table with the same rows does. The seed decides everything.
--
--   psql -v seed=17 -f test/model/run.sql
--
-- Each statement is reported before it runs, so the last one reported is the one that failed, even
-- when the server crashed. The tables stay in schema "trial" to be looked at.

\set ON_ERROR_STOP on
\set SHOW_CONTEXT errors
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS asof_fdw;
DROP SCHEMA IF EXISTS trial, model CASCADE;
CREATE SCHEMA model;
CREATE SCHEMA trial;
SET search_path = model;
-- Away from UTC, a comparison across timestamp types shows whether it was converted.
SET TimeZone = 'Asia/Kolkata';
-- Disabling a join method inflates costs enough to start the JIT for every query.
SET jit = off;

\ir random.sql
\ir kinds.sql
\ir shape.sql
\ir compare.sql
\ir predicates.sql
\ir reads.sql
\ir joins.sql
\ir floors.sql
\ir indexes.sql
\ir writes.sql
\ir changes.sql
\ir trial.sql

CALL run_trial(:seed);
