CREATE FOREIGN TABLE h (k text OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  n int OPTIONS (role 'version'), v text) SERVER asof;
INSERT INTO h VALUES ('a', 1, 1, 'first'), ('a', 1, 2, 'another version');

INSERT INTO h VALUES ('a', 1, 1, 'second');
\echo :LAST_ERROR_SQLSTATE
INSERT INTO h VALUES ('b', 1, 1, 'first'), ('b', 1, 1, 'second');
COPY h FROM stdin;
a	1	2	second
\.
WITH one AS (INSERT INTO h VALUES ('b', 1, 1, 'first')) INSERT INTO h VALUES ('b', 1, 1, 'second');

INSERT INTO h VALUES ('a', 1, 1, 'second'), ('b', 1, 1, 'first'), ('b', 1, 1, 'second')
  ON CONFLICT DO NOTHING RETURNING *;
\echo :ROW_COUNT
INSERT INTO h VALUES ('b', 1, 1, 'third');
INSERT INTO h VALUES ('b', 1, 1, 'third') ON CONFLICT (k, c, n) DO NOTHING;
SELECT * FROM h ORDER BY k, n;

ALTER FOREIGN TABLE h OPTIONS (ADD on_duplicate 'replace');
INSERT INTO h VALUES ('a', 1, 1, 'second'), ('a', 1, 1, 'third');
COPY h FROM stdin;
b	1	1	copied
\.
INSERT INTO h VALUES ('a', 1, 2, 'skipped') ON CONFLICT DO NOTHING RETURNING *;
SELECT * FROM h ORDER BY k, n;
SELECT row_count FROM asof.tables;

-- What was replaced stays replaced.
ALTER FOREIGN TABLE h OPTIONS (SET on_duplicate 'error');
INSERT INTO h VALUES ('a', 1, 1, 'fourth');
SELECT asof.compact('h');
SELECT * FROM h ORDER BY k, n;

DROP FOREIGN TABLE h;
