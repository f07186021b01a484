-- A commit index of the lines on standard input, and random pairs of its commits.
DROP SCHEMA IF EXISTS ancestry CASCADE;
CREATE SCHEMA ancestry;
SELECT asof.create_commit_index('ancestry.commits');

CREATE TEMP TABLE listed (n serial, id text, seconds bigint, parents text);
\copy listed (id, seconds, parents) FROM pstdin
INSERT INTO ancestry.commits
SELECT decode(id, 'hex'), ARRAY(SELECT decode(p, 'hex') FROM string_to_table(parents, ' ') p),
       to_timestamp(seconds)
FROM listed;

CREATE TABLE ancestry.pairs AS
  SELECT i AS n, decode(a.id, 'hex') AS a, decode(b.id, 'hex') AS b
  FROM generate_series(1, 1000) i
  JOIN listed a ON a.n = 1 + pick(i, 1, (SELECT count(*) FROM listed))
  JOIN listed b ON b.n = 1 + pick(i, 2, (SELECT count(*) FROM listed));
