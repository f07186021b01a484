\pset null -
CREATE SEQUENCE counter START 100;
CREATE FOREIGN TABLE h (
  k int OPTIONS (role 'key') DEFAULT nextval('counter'),
  c int OPTIONS (role 'checkpoint') DEFAULT 1,
  v text NOT NULL DEFAULT 'default' CHECK (v <> 'bad'),
  size int GENERATED ALWAYS AS (length(v)) STORED,
  valid int4range OPTIONS (role 'valid')
) SERVER asof;

INSERT INTO h DEFAULT VALUES RETURNING *;
-- The table's own sequence stays out of sight.
SELECT lastval();

COPY h (k, c, v) FROM stdin;
1	30	thirty
1	10	ten
\.
INSERT INTO h VALUES (1, 20, 'twenty') RETURNING k, c, valid;
INSERT INTO h VALUES (1, 5, 'five') RETURNING h;

-- A statement that fails writes nothing.
INSERT INTO h VALUES (2, 1, 'good'), (2, 2, NULL);
INSERT INTO h VALUES (2, 1, 'good'), (2, 2, 'bad');
COPY h (k, c, v) FROM stdin;
2	1	good
2	2	bad
\.
SELECT count(*) FROM h WHERE k = 2;

-- A statement does not see its own rows.
INSERT INTO h SELECT k, c + 100, v FROM h WHERE k = 1;
WITH added AS (INSERT INTO h VALUES (3, 1) RETURNING k)
SELECT (SELECT count(*) FROM added) AS added, (SELECT count(*) FROM h WHERE k = 3) AS seen;
INSERT INTO h SELECT 4, 1 WHERE false;
COPY (SELECT * FROM h ORDER BY k, c) TO stdout;

CREATE VIEW small AS SELECT k, c FROM h WHERE k < 10 WITH CHECK OPTION;
INSERT INTO small VALUES (5, 1);
INSERT INTO small VALUES (50, 1);
SELECT k FROM h WHERE k IN (5, 50);

BEGIN READ ONLY;
INSERT INTO h VALUES (6, 1);
ROLLBACK;

DROP VIEW small;
DROP FOREIGN TABLE h;
DROP SEQUENCE counter;
