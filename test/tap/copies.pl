# Copies of a database, by TEMPLATE, dump, base backup, point-in-time recovery and promotion. They have
# every table as it was, and their jobs leave the original's slot alone until they are told.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query error_of);
use FollowerTest qw(prepare_target await job stops);
use PostgreSQL::Test::Cluster;
use Test::More;
use Workload qw(create_workload start_work is_whole);

my $node = PostgreSQL::Test::Cluster->new('original');
$node->init(allows_streaming => 'logical', has_archiving => 1,
    extra => [qw(--encoding=UTF8 --locale=C --wal-segsize=1)]);
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'asof_fdw'\nshared_buffers = 16MB\n"
      . "max_connections = 30\nlog_statement = none");
$node->start;
prepare_target($node);
create_workload($node);

query($node, 'CREATE DATABASE shop');
query($node, <<'SQL', 'shop');
CREATE TABLE items (id int PRIMARY KEY, n int);
INSERT INTO items VALUES (1, 0);
CREATE PUBLICATION shop FOR TABLE items;
SQL
my $follow = "CALL asof.follow('shop', '" . ($node->connstr('shop') =~ s/'//gr) . "', 'shop')";
query($node, $follow);

sub follows ($follower, $name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $n = query($node, 'UPDATE items SET n = n + 1 RETURNING n', 'shop');
    return is(await($follower, 'SELECT max(n) FROM shop.items', $n), $n, $name)
      || diag(job($follower, 'shop', 'state, last_error'));
}
sub slots () { return query($node, 'SELECT count(*) FROM pg_replication_slots WHERE plugin IS NOT NULL'); }

sub drop_when_free ($slot, $name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    ok($node->poll_query_until('postgres', "SELECT NOT active FROM pg_replication_slots WHERE slot_name = '$slot'"),
        $name);
    return query($node, "SELECT pg_drop_replication_slot('$slot')");
}

sub works ($copy, $name, $database = 'postgres') {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    is_whole($copy, "$name: has every table as it was", $database);
    query($copy, "CALL work(2, 12)", $database);
    return is_whole($copy, "$name: takes more work", $database);
}

sub restored ($name, %options) {
    my $copy = PostgreSQL::Test::Cluster->new($name);
    $copy->init_from_backup($node, 'base', %options);
    $copy->append_conf('postgresql.conf', 'archive_mode = off');
    return $copy;
}

# A follower and a merger are connected to the template.
query($node, "CALL work(1, 10, 'stream', 1);\n\\connect shop\nCREATE DATABASE twin TEMPLATE postgres");
follows($node, "a template's job steps aside, and goes on");
works($node, 'template', 'twin');
query($node, "CALL asof.resume('shop')", 'twin');
ok($node->poll_query_until('twin', "SELECT last_error ~ 'is a copy' FROM asof.jobs WHERE built_in"),
    "template: the job has no connection string");
query($node, "CALL asof.unfollow('shop'); DROP SCHEMA shop CASCADE", 'twin');
is(slots(), 1, 'template: unfollow leaves the slot');
query($node, $follow, 'twin');
my $slot = query($node, 'SELECT slot FROM asof.jobs WHERE built_in', 'twin');
is(error_of($node, 'DROP DATABASE twin'), '', 'a job does not block DROP DATABASE');
drop_when_free($slot, 'and lets go of its slot');

my $dump = $node->basedir . '/dump';
my $work = start_work($node, '5, 30', \my $log);
$node->command_ok([ qw(pg_dump --no-sync --format=directory --jobs=2 --file), $dump, 'postgres' ],
    'dump: is taken during work');
$work->finish;
query($node, 'CREATE DATABASE dumped');
$node->command_ok([ qw(pg_restore --jobs=2 --dbname=dumped), $dump ], 'dump: restores');
works($node, 'dump', 'dumped');
query($node, "CALL asof.unfollow('shop'); DROP SCHEMA shop CASCADE;\n$follow", 'dumped');
$slot = query($node, 'SELECT slot FROM asof.jobs WHERE built_in', 'dumped');
$node->command_ok([ qw(pg_restore --clean --if-exists --single-transaction --dbname=dumped), $dump ],
    'dump: restores over a job that is running');
is_whole($node, 'dump: with every table as it was', 'dumped');
drop_when_free($slot, 'dump: which stops that job');
is(query($node, "SELECT count(*) FROM asof.jobs WHERE slot = '$slot'", 'dumped'),
    0, 'dump: before it overwrites the restored one');
follows($node, "dump: and leaves the original's alone");

$work = start_work($node, '3, 40', \$log);
$node->backup('base');
$work->finish;
my $digest = 'SELECT count(*), sum(hashtext(e::text)), (SELECT count(*) FROM commits) FROM events e';
my $then   = query($node, "SELECT pg_create_restore_point('then') \\gset\n$digest");
query($node, "CALL work(4, 10); TRUNCATE events, commits, objects; SELECT pg_switch_wal()");

my $plain = restored('plain');
$plain->start;
works($plain, 'base backup');
stops($plain, 'shop', 'error', 'is a copy', 'base backup: the job leaves the slot alone');
like(error_of($plain, "CALL asof.resync('shop')"), qr/is a copy/, 'base backup: so does resync');
query($plain, "CALL asof.unfollow('shop')");
$plain->stop;
follows($node, 'base backup: and unfollow');

my $recovered = restored('recovered', has_restoring => 1, standby => 0);
$recovered->append_conf('postgresql.conf', "recovery_target_name = 'then'\nrecovery_target_action = promote");
$node->poll_query_until('postgres', "SELECT count(*) = 0 FROM pg_ls_archive_statusdir() WHERE name ~ 'ready'");
$recovered->start;
$recovered->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()') or die 'never promoted';
is(query($recovered, $digest), $then, 'recovery: stops at the point in time');
works($recovered, 'recovery');
stops($recovered, 'shop', 'error', 'is a copy', 'recovery: the job leaves the slot alone');
$recovered->stop;

my $standby = restored('standby', has_streaming => 1, has_restoring => 1);
$standby->start;
query($node, "CALL asof.pause('shop')");
$node->wait_for_catchup($standby);
is(job($standby, 'shop', 'state, pid'), 'paused|', 'standby: shows the job, and runs no worker');
like(error_of($standby, "CALL asof.$_('shop')"), qr/25006/, "standby: refuses $_") for qw(resume resync unfollow);
$standby->promote;
query($standby, "CALL asof.resume('shop')");
follows($standby, 'promoted: the job takes over when it is resumed');
$standby->restart;
follows($standby, 'promoted: and is then the original');
is(query($standby, 'SELECT count(*), max(n) + 1 FROM shop.items'), '6|6', 'promoted: with no gap');
ok($standby->stop('smart'), 'a job does not block a shutdown');

done_testing();
