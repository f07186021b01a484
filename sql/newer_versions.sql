-- What PostgreSQL 16, 17 and 18 added. The checks print nothing, and an older server skips them.
SELECT :SERVER_VERSION_NUM >= 170000 AS has_17, :SERVER_VERSION_NUM >= 180000 AS has_18 \gset
CREATE SCHEMA newer_versions;
SET search_path = newer_versions;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v int, w text,
  twice int GENERATED ALWAYS AS (v * 2) STORED, valid int4range OPTIONS (role 'valid')) SERVER asof;
CREATE FOREIGN TABLE bare (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v int,
  w text, valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h (k, c, v, w) VALUES (1, 1, 10, 'a'), (1, 5, 20, 'b'), (2, 1, NULL, 'c');
INSERT INTO bare SELECT k, c, v, w FROM h;
SELECT asof.create_commit_index('commits');
INSERT INTO commits (id, parents, committed_at, label) VALUES ('\x01', '{}', now(), 'first');

CREATE PROCEDURE gives(statement text, wanted text) LANGUAGE plpgsql AS $$
DECLARE
  answer text;
BEGIN
  EXECUTE format('WITH s AS (%s) SELECT string_agg(s::text, '' '' ORDER BY s::text) FROM s', statement)
  INTO answer;
  ASSERT answer = wanted, format('%s gives %s', statement, answer);
END $$;
CREATE PROCEDURE fails(statement text, wanted text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  ASSERT false, format('%s succeeds', statement);
EXCEPTION WHEN OTHERS THEN
  ASSERT SQLSTATE = wanted, format('%s fails with %s: %s', statement, SQLSTATE, SQLERRM);
END $$;

\if :has_17
-- The stored rows would keep the old expression's values.
CALL fails('ALTER FOREIGN TABLE h ALTER twice SET EXPRESSION AS (v * 3)', '0A000');
CREATE FOREIGN TABLE empty (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  g int GENERATED ALWAYS AS (k) STORED) SERVER asof;
ALTER FOREIGN TABLE empty ALTER g SET EXPRESSION AS (k + c);
CALL gives('INSERT INTO empty VALUES (1, 2) RETURNING g', '(3)');
\endif

\if :has_18
CALL gives('INSERT INTO bare VALUES (1, 3, 15) RETURNING old.v, new.v, new.valid', '(,15,"[3,5)")');
CALL gives('UPDATE bare SET v = v + 1 WHERE k = 1 AND c < 5 RETURNING old.v, new.v, old.w, old.valid, new.valid',
  '(10,11,a,"[1,3)","[1,3)") (15,16,,"[3,5)","[3,5)")');
CALL gives('UPDATE h SET v = 7 WHERE c = 5 RETURNING old.twice, new.twice', '(40,14)');
CALL gives('UPDATE bare SET w = NULL WHERE c = 5 RETURNING old::text', '("(1,5,20,b,""[5,)"")")');
CALL gives('DELETE FROM bare WHERE c = 3 RETURNING old.v, old.valid, new.v', '(16,"[3,5)",)');
CALL gives($$UPDATE commits SET label = 'second' RETURNING old.label, new.label$$, '(first,second)');
CALL gives('DELETE FROM commits RETURNING old.label, new.label', '(second,)');

CALL fails('ALTER FOREIGN TABLE bare ADD thrice int GENERATED ALWAYS AS (v * 3) VIRTUAL', '0A000');
CALL fails($$CREATE FOREIGN TABLE virtual (k int OPTIONS (role 'key'), n int,
  c int OPTIONS (role 'checkpoint') GENERATED ALWAYS AS (n)) SERVER asof$$, '0A000');

CALL fails('ALTER FOREIGN TABLE bare ADD CONSTRAINT has_v NOT NULL v', '23502');
ALTER FOREIGN TABLE bare ADD CONSTRAINT has_v NOT NULL v NOT VALID;
CALL fails('INSERT INTO bare VALUES (3, 1, NULL)', '23502');
ALTER FOREIGN TABLE bare ADD CHECK (k > 0), ADD CHECK (k > 100) NOT ENFORCED;
CALL gives('SELECT k FROM bare WHERE v IS NULL', '(2)');
CALL fails('ALTER FOREIGN TABLE bare VALIDATE CONSTRAINT has_v', '23502');
CALL fails('ALTER FOREIGN TABLE bare ALTER v SET NOT NULL', '23502');
DELETE FROM bare WHERE v IS NULL;
ALTER FOREIGN TABLE bare VALIDATE CONSTRAINT has_v;
CALL gives('INSERT INTO bare VALUES (3, 1, 1) RETURNING k', '(3)');
\endif

SET client_min_messages = warning;
DROP SCHEMA newer_versions CASCADE;
