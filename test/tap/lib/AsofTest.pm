# What the TAP tests share: a server with the extension, and a history table "events" beside a plain
# table "model" that gets the same rows.
package AsofTest;

use v5.20;
use warnings;
use experimental 'signatures';

use Exporter 'import';
use PostgreSQL::Test::Cluster;
use Test::More;

our @EXPORT_OK = qw(start_node create_events matches_model query error_of summary wait_for_merging);

sub start_node ($name, @settings) {
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init(allows_streaming => 1, extra => [ '--encoding=UTF8', '--locale=C' ]);
    $node->append_conf('postgresql.conf', join "\n",
        'shared_buffers = 16MB', 'max_connections = 30', 'log_statement = none', @settings);
    $node->start;
    query($node, 'CREATE EXTENSION asof_fdw');
    return $node;
}

sub query ($node, $sql, $database = 'postgres') {
    return $node->safe_psql($database, $sql);
}

# The error with its SQLSTATE, or '' when the statements succeed.
sub error_of ($node, $sql, $database = 'postgres') {
    my ($status, undef, $error) = $node->psql($database, "\\set VERBOSITY verbose\n$sql");
    return $status == 0 ? '' : $error;
}

sub create_events ($node, $database = 'postgres') {
    return query($node, <<'SQL', $database);
CREATE FOREIGN TABLE events (
  id      bigint    OPTIONS (role 'key'),
  cp      bigint    OPTIONS (role 'checkpoint'),
  payload text      OPTIONS (role 'tombstone_if_null'),
  valid   int8range OPTIONS (role 'valid')
) SERVER asof;

-- Without a primary key, writers never wait for each other here.
CREATE TABLE model (id bigint, cp bigint, payload text);
CREATE INDEX ON model (id);

CREATE VIEW expected AS
  SELECT *, CASE WHEN payload IS NULL THEN 'empty'
                 ELSE int8range(cp, lead(cp) OVER (PARTITION BY id ORDER BY cp)) END AS valid
  FROM (SELECT DISTINCT * FROM model) written;

-- The rows of one checkpoint: up to 100,003 different keys, about a tenth of them deleted.
CREATE FUNCTION changes(cp bigint, size integer) RETURNS SETOF model LANGUAGE sql IMMUTABLE AS $$
  SELECT (cp % 50 + i) * 7919 % 100003, cp, CASE WHEN (cp + i) % 10 > 0 THEN md5(cp || '/' || i) END
  FROM generate_series(1, size) i
$$;

CREATE PROCEDURE write(cp bigint, size integer) LANGUAGE sql AS $$
  INSERT INTO events (id, cp, payload) SELECT * FROM changes(cp, size);
  INSERT INTO model SELECT * FROM changes(cp, size);
$$;

CREATE PROCEDURE stream(first bigint, last bigint, size integer) LANGUAGE plpgsql AS $$
BEGIN
  FOR cp IN first..last LOOP
    CALL write(cp, size);
    COMMIT;
  END LOOP;
END $$;

-- Updates some rows and deletes others.
CREATE PROCEDURE change(remainder integer) LANGUAGE sql AS $$
  UPDATE events SET payload = left(payload, 9) WHERE id % 11 = remainder;
  UPDATE model SET payload = left(payload, 9) WHERE id % 11 = remainder;
  DELETE FROM events WHERE id % 17 = remainder;
  DELETE FROM model WHERE id % 17 = remainder;
$$;

CREATE PROCEDURE prune_model(horizon bigint) LANGUAGE sql AS $$
  DELETE FROM model m WHERE cp < horizon AND (payload IS NULL OR EXISTS (
    SELECT FROM model later WHERE later.id = m.id AND later.cp > m.cp AND later.cp < horizon));
$$;

CREATE PROCEDURE prune(horizon bigint) LANGUAGE sql AS $$
  SELECT asof.prune('events', horizon);
  CALL prune_model(horizon);
$$;

-- Returns while a merge is running or due.
CREATE PROCEDURE stream_until_merging(size integer) LANGUAGE plpgsql AS $$
DECLARE
  first bigint := (SELECT coalesce(max(cp), 0) + 1 FROM model);
BEGIN
  FOR cp IN first..first + 500 LOOP
    CALL write(cp, size);
    COMMIT;
    IF (SELECT merging FROM asof.tables WHERE relation = 'events'::regclass) THEN
      RETURN;
    END IF;
  END LOOP;
  RAISE 'no merge became due';
END $$;

-- Scans and look-ups reach the data by different roads, so both are compared.
CREATE VIEW differences AS
  WITH scanned AS (TABLE events), wanted AS (TABLE expected),
       sample AS (SELECT ARRAY(SELECT DISTINCT id FROM model WHERE id % 13 = 0) AS ids),
       found AS (SELECT * FROM events WHERE id = ANY ((TABLE sample)::bigint[]))
  SELECT 'extra in a scan: ' || d::text AS difference
    FROM (TABLE scanned EXCEPT ALL TABLE wanted) d
  UNION ALL SELECT 'missing from a scan: ' || d::text
    FROM (TABLE wanted EXCEPT ALL TABLE scanned) d
  UNION ALL SELECT 'extra in a look-up: ' || d::text
    FROM (TABLE found EXCEPT ALL TABLE wanted) d
  UNION ALL SELECT 'missing from a look-up: ' || d::text
    FROM (SELECT * FROM wanted WHERE id % 13 = 0 EXCEPT ALL TABLE found) d
  UNION ALL SELECT 'unsound: ' || v::text FROM asof.verify('events') v
  UNION ALL SELECT 'the model is empty' WHERE NOT EXISTS (TABLE model);
SQL
}

# The reader is a node, or an open session whose caches are part of the test.
sub matches_model ($reader, $name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $sql = 'SELECT * FROM differences LIMIT 10';
    return is($reader->can('query_safe') ? $reader->query_safe($sql) : query($reader, $sql),
        '', $name);
}

sub summary ($node, $column) {
    return query($node, "SELECT $column FROM asof.tables WHERE relation = 'events'::regclass");
}

sub wait_for_merging ($node) {
    return $node->poll_query_until('postgres',
        "SELECT NOT merging FROM asof.tables WHERE relation = 'events'::regclass");
}

1;
