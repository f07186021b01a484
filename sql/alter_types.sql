\pset null -
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (n int, m mood);
CREATE FOREIGN TABLE h (k mood OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  moods mood[], p pair) SERVER asof;
INSERT INTO h VALUES ('sad', 1, '{sad,glad}', (1, 'glad')), ('glad', 1, '{}', (2, 'sad'));

-- A label added in the middle sorts there.
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
INSERT INTO h VALUES ('calm', 1, '{calm}', (3, 'calm'));
SELECT * FROM h ORDER BY k;
SELECT k FROM h WHERE k > 'sad' AND k < 'glad';

ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
ALTER TYPE mood RENAME TO feeling;
SELECT * FROM h WHERE k = 'blue';
BEGIN;
ALTER TYPE feeling RENAME VALUE 'blue' TO 'grey';
SELECT * FROM h WHERE k = 'grey';
ROLLBACK;
SELECT * FROM h WHERE k = 'blue';

-- Attributes come and go as columns do.
ALTER TYPE pair ADD ATTRIBUTE note text;
ALTER TYPE pair RENAME ATTRIBUTE m TO feeling;
INSERT INTO h VALUES ('blue', 2, NULL, (4, 'glad', 'new'));
SELECT k, c, (p).* FROM h ORDER BY k, c;
ALTER TYPE pair DROP ATTRIBUTE n, ADD ATTRIBUTE n text;
SELECT asof.compact('h');
SELECT k, c, (p).* FROM h ORDER BY k, c;
ALTER TYPE pair ALTER ATTRIBUTE note TYPE int;

-- So do those of a table's row type.
CREATE TABLE shape (a int, b text);
ALTER FOREIGN TABLE h ADD s shape;
INSERT INTO h (k, c, s) VALUES ('calm', 2, (1, 'b'));
ALTER TABLE shape RENAME b TO z;
ALTER TABLE shape DROP a, ADD y int;
SELECT (s).* FROM h WHERE k = 'calm' AND c = 2;

DROP TABLE shape CASCADE;
DROP TYPE pair CASCADE;
SELECT * FROM h ORDER BY k, c;
SELECT * FROM asof.verify('h');

DROP FOREIGN TABLE h;
DROP TYPE feeling;
