# A streaming standby answers queries, and takes over.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query error_of summary wait_for_merging);
use PostgreSQL::Test::Cluster;
use Test::More;
use Workload qw(create_workload start_work is_whole);

my $primary = start_node('primary');
create_events($primary);
query($primary, 'CALL stream(1, 10, 1000)');

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
# Otherwise replaying a vacuum may cancel a query.
$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = -1');
$standby->start;
$primary->wait_for_catchup($standby);

my $reader = $standby->background_psql('postgres');
matches_model($reader, 'the base backup has the rows');

query($primary, 'CALL stream(11, 300, 20)');
$primary->wait_for_catchup($standby);
matches_model($reader, 'streamed writes arrive');
is(summary($standby, 'row_count'), 15_800, 'asof.tables counts them');

my $floors = "SELECT * FROM asof.floor_many(NULL::events, '{-5, 58377, 7919}'::bigint[], 200)";
like(query($standby, $floors), qr/^58377\|\d+\|.*\n7919\|\d+\|.*$/, 'asof.floor_many finds keys');

query($primary, "SELECT asof.compact('events'); VACUUM FULL; CALL stream(301, 303, 1000)");
$primary->wait_for_catchup($standby);
matches_model($reader, 'the session follows merges and VACUUM FULL');

query($primary, 'CALL change(1); CALL prune(5)');
$primary->wait_for_catchup($standby);
matches_model($reader, 'and updates, deletions and a prune');
like(error_of($standby, 'SELECT FROM events WHERE valid @> 4::bigint'),
    qr/below the horizon 5/, 'the horizon holds');

# So many columns take a manifest past one page. A standby also meets the index entries of one that
# was rolled back, under the same number.
my $columns = join ', ', map { "v$_ integer" } 1 .. 1200;
query($primary, <<"SQL");
CREATE FOREIGN TABLE wide (
  k integer OPTIONS (role 'key'), c integer OPTIONS (role 'checkpoint'), $columns) SERVER asof;
INSERT INTO wide VALUES (1, 1);
BEGIN; SELECT asof.compact('wide'); ROLLBACK;
SELECT asof.compact('wide');
SQL
$primary->wait_for_catchup($standby);
is(error_of($standby, 'SELECT k FROM wide'), '', 'a manifest that was rolled back is ignored');

like(error_of($standby, 'INSERT INTO events (id, cp) VALUES (1, 0)'),
    qr/25006/, 'a write is refused');
like(error_of($standby, "SELECT asof.compact('events')"),
    qr/read-only|recovery/, 'asof.compact is refused');
like(error_of($standby, "SELECT asof.prune('events', 9)"), qr/25006/, 'asof.prune is refused');

# The standby is read while it replays merges, vacuums and every kind of change.
query($primary, "CREATE DATABASE busy;\n\\connect busy\nCREATE EXTENSION asof_fdw");
create_workload($primary, 'busy');
query($primary, <<'SQL', 'busy');
CREATE VIEW digest AS SELECT
  (SELECT sum(hashtext(e::text)) FROM events e WHERE asof.at(valid, 1000000)) AS scanned,
  (SELECT sum(hashtext(e::text)) FROM (SELECT DISTINCT id FROM events) k,
     asof.floor(NULL::events, k.id, 1000000) e WHERE payload IS NOT NULL) AS found,
  (SELECT count(*) FROM searched) - (SELECT count(*) FROM events WHERE left(payload, 2) = 'a0')
    AS missed,
  (SELECT string_agg(problem, ' ') FROM asof.verify('events')) AS problems;
SQL
$primary->wait_for_catchup($standby);
my $work = start_work($primary, '1, 60', \my $log, 'busy');
my @answers;
my $in_workers = <<'SQL';
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SQL
my $shared = <<'SQL';
SELECT (SELECT sum(hashtext(payload)) FROM events WHERE asof.at(valid, 1000000)) IS NOT DISTINCT FROM
  (SELECT sum(hashtext(payload)) FROM events WHERE upper_inf(valid)), 0, NULL
SQL
do {
    push @answers, query($standby, 'SELECT scanned = found, missed, problems FROM digest', 'busy');
    push @answers, query($standby, $in_workers . $shared, 'busy');
    $work->pump_nb;
} while $work->pumpable;
$work->finish;
is_deeply([ grep { $_ ne 't|0|' } @answers ], [], 'scans, look-ups and searches agree during replay');
like(query($standby, 'EXPLAIN TABLE searched', 'busy'), qr/Index Cond/, 'a search uses the index');
like(query($standby, "$in_workers EXPLAIN $shared", 'busy'),
    qr/Parallel Foreign Scan/, 'and workers share a scan');
is_whole($primary, 'the primary has done that work', 'busy');
$primary->wait_for_catchup($standby);
is(query($standby, 'SELECT * FROM faults LIMIT 10', 'busy'), '', 'and the standby has the same');

$primary->stop;
$standby->promote;
$reader->query_safe('CALL change(2); CALL stream_until_merging(20)');
ok(wait_for_merging($standby), 'the promoted standby merges');
matches_model($reader, 'and has the old rows and the new');
$reader->quit;
query($standby, 'CALL work(2, 20)', 'busy');
is_whole($standby, 'it takes every kind of work', 'busy');

done_testing();
