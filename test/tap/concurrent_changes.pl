# Updates and deletions race with each other, with inserts and with background merges. The option
# retain prunes beside a stream of writers.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query summary wait_for_merging);
use Test::More;

my $node = start_node('main', 'deadlock_timeout = 200ms');
create_events($node);
query($node, <<'SQL');
CREATE SEQUENCE tickets START 100;
CALL stream(1, 20, 300);

-- Each change is noted, and made to the model afterwards. A lost update leaves a hash too few.
CREATE TABLE updates (id bigint, cp bigint);
CREATE TABLE deletions (id bigint, cp bigint);

CREATE PROCEDURE update_some(remainder integer) LANGUAGE sql AS $$
  WITH changed AS (UPDATE events SET payload = md5(coalesce(payload, ''))
                   WHERE id % 23 = remainder RETURNING id, cp)
  INSERT INTO updates TABLE changed
$$;

CREATE FUNCTION hashed(payload text, times bigint) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  FOR i IN 1..times LOOP
    payload := md5(coalesce(payload, ''));
  END LOOP;
  RETURN payload;
END $$;
SQL

my %scripts = (
    'insert@6' => <<'SQL',
\set size random(1, 100)
CALL write(nextval('tickets'), :size);
SQL
    'update@2' => <<'SQL',
\set remainder random(0, 22)
\set keep random(0, 4)
BEGIN;
CALL update_some(:remainder);
\sleep 2 ms
\if :keep
COMMIT;
\else
ROLLBACK;
\endif
SQL
    # The pause lets merges replace the segments that the snapshot reads.
    update_in_snapshot => <<'SQL',
\set remainder random(0, 22)
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM events WHERE id = 0;
\sleep 15 ms
CALL update_some(:remainder);
CALL update_some(:remainder);
COMMIT;
SQL
    delete => <<'SQL',
\set remainder random(0, 300)
WITH gone AS (DELETE FROM events WHERE (id + cp) % 301 = :remainder RETURNING id, cp)
INSERT INTO deletions TABLE gone;
SQL
);

$node->pgbench(
    '--no-vacuum --client=6 --jobs=2 --transactions=150 --max-tries=50 --failures-detailed',
    0, [ qr{processed: 900/900}, qr{number of deadlock failures: 0 } ],
    [qr{^$}], 'six clients', \%scripts);
query($node, <<'SQL');
UPDATE model m SET payload = hashed(payload, times)
FROM (SELECT id, cp, count(*) AS times FROM updates GROUP BY id, cp) u
WHERE (m.id, m.cp) = (u.id, u.cp);
DELETE FROM model WHERE (id, cp) IN (TABLE deletions);
SQL
matches_model($node, 'no change is lost');
is(query($node, 'SELECT count(*) - count(DISTINCT (id, cp)) FROM deletions'),
    0, 'no row is deleted twice');
ok(wait_for_merging($node), 'merging comes to an end');
matches_model($node, 'merging changed no row');

query($node, q{ALTER FOREIGN TABLE events OPTIONS (retain '200')});
$node->pgbench(
    '--no-vacuum --client=6 --jobs=2 --transactions=100',
    0, [qr{processed: 600/600}], [qr{^$}], 'writers under retain',
    { insert_under_retain => $scripts{'insert@6'} });
ok(wait_for_merging($node), 'pruning comes to an end');
my $horizon = summary($node, 'horizon');
is($horizon, query($node, 'SELECT max(cp) - 200 FROM model'), 'the horizon follows the table');
query($node, <<"SQL");
DELETE FROM model m WHERE cp < $horizon AND (payload IS NULL OR EXISTS (
  SELECT FROM model later WHERE later.id = m.id AND later.cp > m.cp AND later.cp < $horizon));
SQL
matches_model($node, 'retain has pruned to the horizon');
cmp_ok(
    query($node, 'SELECT sum(row_count) FROM asof.segments'),
    '<', 1.5 * summary($node, 'row_count'),
    'and the space has come back'
);

unlike(PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/deadlock|WARNING/, 'a quiet log');

done_testing();
