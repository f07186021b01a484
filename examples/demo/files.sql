-- The files of a git repository, from the output of git diff-tree in git_lines: each commit's id,
-- then a line for each file that it changed. The nth commit is checkpoint n.

-- A name that is not UTF-8 keeps git's quoted form, and so does one that could be taken for such.
CREATE FUNCTION pg_temp.unquote(name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  unquoted text;
BEGIN
  SELECT convert_from(string_agg(
           CASE WHEN part[1] ~ '^\\[^0-7]'
                THEN convert_to(translate(right(part[1], 1), 'abtnvfr', E'\7\b\t\n\13\f\r'), 'UTF8')
                ELSE decode(part[1], 'escape') END, '' ORDER BY n), 'UTF8')
  INTO unquoted
  FROM regexp_matches(left(substr(name, 2), -1), '\\[0-7]{3}|\\.|[^\\]+', 'g')
       WITH ORDINALITY parts (part, n);
  RETURN CASE WHEN unquoted LIKE '"%\\%"' THEN name ELSE unquoted END;
EXCEPTION WHEN character_not_in_repertoire THEN
  RETURN name;
END $$;

CREATE TABLE commits AS
  SELECT row_number() OVER (ORDER BY n) AS checkpoint, line AS id
  FROM git_lines WHERE line NOT LIKE ':%';
CREATE TEMP TABLE source AS
  SELECT CASE WHEN name LIKE '"%' THEN pg_temp.unquote(name) ELSE name END AS path, checkpoint,
         CASE WHEN fields[5] <> 'D' THEN decode(fields[4], 'hex') END AS blob
  FROM (SELECT line, count(*) FILTER (WHERE line NOT LIKE ':%') OVER (ORDER BY n) AS checkpoint
        FROM git_lines) lines,
       string_to_array(split_part(line, E'\t', 1), ' ') fields,
       split_part(line, E'\t', 2) name
  WHERE line LIKE ':%';
DROP TABLE git_lines;

\echo
\set ECHO queries
CREATE FOREIGN TABLE files (
  path       text      OPTIONS (role 'key') COLLATE "C",
  checkpoint bigint    OPTIONS (role 'checkpoint'),
  blob       bytea     OPTIONS (role 'tombstone_if_null'),
  valid      int8range OPTIONS (role 'valid')
) SERVER asof;
CREATE TABLE plain (path text COLLATE "C", checkpoint bigint, blob bytea);
CREATE UNIQUE INDEX ON plain (path, checkpoint DESC) INCLUDE (blob);
CREATE INDEX ON plain (checkpoint);
\set ECHO none

CALL demo.load('files', 'plain');
VACUUM ANALYZE plain;
ANALYZE files;
SELECT path FROM source GROUP BY path ORDER BY count(*) DESC, path LIMIT 1 \gset
SELECT array(SELECT path FROM source GROUP BY path ORDER BY md5(path) LIMIT 500) AS batch \gset
SELECT checkpoint AS middle, id FROM commits
WHERE checkpoint = (SELECT (count(*) + 1) / 2 FROM commits) \gset

\echo
\echo The table commits has the id of each checkpoint: :middle is :id.
\echo
\set ECHO queries
SELECT * FROM files WHERE path = :'path' ORDER BY checkpoint DESC LIMIT 5;
SELECT * FROM files WHERE asof.at(valid, :middle) ORDER BY path LIMIT 5;
\set ECHO none

CALL demo.compare('one file as of a commit',
  format('SELECT blob FROM files WHERE path = %L AND asof.at(valid, %s)', :'path', :middle),
  format('SELECT * FROM (SELECT blob FROM plain WHERE path = %L AND checkpoint <= %s
                         ORDER BY checkpoint DESC LIMIT 1) last WHERE blob IS NOT NULL',
         :'path', :middle));

CALL demo.compare('up to 500 files as of a commit',
  format('SELECT path, blob FROM files WHERE path = ANY (%L) AND asof.at(valid, %s)',
         :'batch', :middle),
  format('SELECT wanted, blob FROM unnest(%L::text[]) wanted,
            LATERAL (SELECT blob FROM plain WHERE path = wanted AND checkpoint <= %s
                     ORDER BY checkpoint DESC LIMIT 1) last WHERE blob IS NOT NULL',
         :'batch', :middle));

CALL demo.compare('the whole tree as of a commit',
  format('SELECT path, blob FROM files WHERE asof.at(valid, %s)', :middle),
  format('SELECT * FROM (SELECT DISTINCT ON (path) path, blob FROM plain WHERE checkpoint <= %s
                         ORDER BY path, checkpoint DESC) last WHERE blob IS NOT NULL', :middle));

\echo Both tables gave the same rows for each of these queries:
TABLE demo.report;
