# Commit indexes, object catalogs and jobs through dumps, a standby, two-phase commit and many writers.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query error_of);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('primary', 'max_prepared_transactions = 1');
query($node, <<'SQL');
CREATE ROLE keeper;
CREATE SCHEMA app AUTHORIZATION keeper;
SET ROLE keeper;
SELECT asof.create_commit_index('app.commits'), asof.create_object_catalog('app.objects', 9);
INSERT INTO app.commits (id, parents, committed_at, checkpoint)
VALUES ('a', '{}', '2027-01-01', 1), ('b', '{a}', '2027-01-02', 2), ('d', '{c}', '2027-01-04', 4);
SELECT asof.insert_object('app.objects', i,
  ARRAY[(1, i, i, 1, 0, 0, 0), (9, i, i, 1, 0, 0, 0)]::asof.footer_entry[])
FROM generate_series(1, 5) i;
SELECT asof.obsolete('app.objects', 1, 2), asof.remove_object('app.objects', 5);
RESET ROLE;
SELECT asof.new_job('own', '1', 'db', 'slot', 'publication');
SELECT asof.record_commit('own', '0/10', '0/20', 1, now());
SQL

my $contents = <<'SQL';
SELECT count(*), asof.checkpoint_at('app.commits', '2027-01-03'),
       asof.is_ancestor('app.commits', 'a', 'b'), asof.reclaim_boundary('app.objects', 0),
       asof.region_max_entry_id('app.objects', 1), (SELECT count(*) FROM app.objects WHERE live),
       (SELECT acked_lsn FROM asof.jobs)
FROM app.commits
SQL

sub restores ($database, @options) {
    command_ok([ 'pg_restore', '--dbname', $node->connstr($database), @options ],
        "$database: restores");
    is(query($node, $contents, $database), '3|2|t|3|5|2|0/20', "$database: gives the same answers");
    is(query($node, <<'SQL', $database), 'f', "$database: takes writes, under the old rules");
SET ROLE keeper;
INSERT INTO app.commits VALUES ('c', '{b}', '2027-01-03');
SELECT asof.remove_object('app.objects', 1) \gset
SELECT asof.insert_object('app.objects', 1, '{"(1,1,1,1,0,0,0)","(9,1,1,1,0,0,0)"}') \gset
SELECT bool_or(live) FROM app.objects WHERE object_seq = 1;
SQL
    return;
}

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
system_or_bail('pg_dump', '--no-sync', '--format=custom', "--file=$dump",
    $node->connstr('postgres'));
query($node, "CREATE DATABASE $_") for qw(parallel single bare);
system_or_bail('pg_restore', '--schema-only', '--dbname', $node->connstr('bare'), $dump);
is(query($node, $contents, 'bare'), '0||f|0||0|', 'bare: has no rows');
restores('bare',     '--data-only',          $dump);
restores('single',   '--single-transaction', $dump);
restores('parallel', '--jobs=3',             $dump);
restores('parallel', '--clean',              $dump);
is(query($node, <<'SQL', 'parallel'), 0, 'dropping a restored table takes its storage along');
DROP FOREIGN TABLE app.commits, app.objects;
SELECT count(*) FROM pg_class WHERE relnamespace = 'asof_storage'::regnamespace AND relname !~ '^asof_jobs';
SQL

my $ask     = "SELECT asof.is_ancestor('app.commits', 'a', 'd')";
my $link    = "INSERT INTO app.commits VALUES ('c', '{b}', '2027-01-03')";
my $session = $node->background_psql('postgres');
is($session->query_safe("BEGIN; $link; $ask; PREPARE TRANSACTION 'link'"),
    't', 'a writer sees its commit');
query($node, "ROLLBACK PREPARED 'link'");
is($session->query_safe($ask), 'f', 'and not once the prepared transaction is rolled back');
$session->quit;

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
my $reader = $standby->background_psql('postgres');
for my $change ([ 'SELECT', 'f' ], [ $link, 't' ],
    [ "DELETE FROM app.commits WHERE id = 'b'", 'f' ]) {
    query($node, $change->[0]);
    $node->wait_for_catchup($standby);
    is($reader->query_safe($ask), $change->[1], "a standby's graph follows: $change->[0]");
}
$reader->quit;
like(error_of($standby, "SELECT asof.obsolete('app.objects', 1, 9)"),
    qr/25006/, 'a standby refuses writes');
$standby->stop;

query($node, <<'SQL');
TRUNCATE app.commits, app.objects;
INSERT INTO app.commits VALUES ('counter', '{}', '2027-01-01');
CREATE PROCEDURE try_object(seq integer, id integer) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM asof.insert_object('app.objects', seq, ARRAY[(1, id, id, 1, 0, 0, 0)::asof.footer_entry]);
EXCEPTION WHEN unique_violation OR exclusion_violation THEN
END $$;
SQL
$node->pgbench('--no-vacuum --client=4 --transactions=150 --random-seed=1',
    0, [qr{600/600}], [qr/seed/],
    'writers overlap', { 'overlap' => <<'SQL' });
\set n random(1, 40)
\set seq random(1, 300)
\set id :seq + random(0, 6)
INSERT INTO app.commits VALUES (int4send(:n), '{}', now());
UPDATE app.commits SET operations = operations + 1 WHERE id = 'counter';
CALL try_object(:seq, :id);
SQL
is(query($node, 'SELECT count(*), sum(operations) FROM app.commits'),
    '41|600', 'each commit is recorded once, and no update is lost');
is(query($node, <<'SQL'), 't|t', 'the objects are in order');
SELECT count(*) > 50, bool_and(rises)
FROM (SELECT min_entry_id > lag(max_entry_id) OVER (ORDER BY object_seq) AS rises
      FROM app.objects) o
SQL

done_testing();
