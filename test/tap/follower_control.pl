# Starting, stopping and losing a job, and who may do what.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query error_of);
use FollowerTest qw(start_source start_target follow await job agrees stops);
use PostgreSQL::Test::Utils qw(slurp_file run_log);
use Test::More;

my $source = start_source('source');
my $target = start_target('target');
my $conninfo = $source->connstr('postgres') =~ s/'//gr;

sub agree ($name, $node = $target) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return agrees($source, $node, 'shop.items', 'id, n', 'items', $name);
}
sub call ($procedure, $node = $target) { return query($node, "CALL asof.$procedure('shop')"); }
sub bump () { return query($source, 'UPDATE items SET n = n + 1 WHERE id < 5'); }
sub slots () { return query($source, 'SELECT count(*) FROM pg_replication_slots'); }

my $schema = <<'SQL';
CREATE TABLE items (id int PRIMARY KEY, n int);
INSERT INTO items SELECT i, 0 FROM generate_series(1, 20) i;
CREATE PUBLICATION shop FOR TABLE items;
SQL
query($source, $schema . <<'SQL');
CREATE TYPE shade AS ENUM ('dark');
CREATE TABLE keyless (n int);
CREATE TABLE typed (id int PRIMARY KEY, shade shade);
CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
CREATE TABLE floating (id float8 PRIMARY KEY);
CREATE PUBLICATION bad FOR TABLE keyless, typed, deferred, floating;
CREATE PUBLICATION partial FOR TABLE items WITH (publish = 'insert');
CREATE ROLE reader LOGIN REPLICATION PASSWORD 'sesame';
CREATE ROLE trusted LOGIN REPLICATION;
GRANT SELECT ON items TO reader;
SQL

# Preflight
sub failed_checks ($publication, $info = $conninfo) {
    return query($target, "SELECT string_agg(concat_ws(' ', check_name, subject), ', ')"
          . " FROM asof.check_source('$info', '$publication') WHERE NOT ok");
}
is(failed_checks('shop'), '', 'a sound source passes');
is(failed_checks('bad'),
    'key public.keyless, columns public.typed, key public.deferred, columns public.floating',
    'each table that cannot be followed is listed');
is(failed_checks($_), "publication $_", "publication $_ fails") for qw(partial absent);
is(failed_checks('shop', "$conninfo user=trusted"), 'privileges public.items', 'so does a role without SELECT');
is(failed_checks('shop', "$conninfo dbname=absent"), 'connection', 'and a connection');
like(error_of($target, "CALL asof.follow('shop', '$conninfo', 'bad')"), qr/55000.*no usable key/, 'follow refuses it');
like(error_of($target, "BEGIN; CALL asof.follow('shop', '$conninfo', 'shop')"), qr/25001/, 'and a transaction block');
is(query($target, "SELECT count(*), to_regnamespace('shop') FROM asof.jobs") . slots(), '0|0', 'which leaves nothing');

# Rights and secrets
my $hba = $source->data_dir . '/pg_hba.conf';
my $rules = slurp_file($hba);
unlink $hba;
$source->append_conf('pg_hba.conf', "local all reader scram-sha-256\n$rules");
$source->reload;
query($target, 'CREATE ROLE app LOGIN; CREATE ROLE other; GRANT CREATE ON DATABASE postgres TO app');
sub follow_as_app ($login) {
    return error_of($target, "SET ROLE app; CALL asof.follow('shop', '$conninfo $login', 'shop')");
}
like(follow_as_app('user=reader password=sesame'), qr/42501/, 'following takes a grant');
query($target, 'GRANT EXECUTE ON PROCEDURE asof.follow TO app');
like(follow_as_app('user=reader'), qr/2F003/, 'a password');
like(follow_as_app('user=trusted password=sesame'), qr/2F003/, 'that the source asks for');
like(follow_as_app('user=reader password=sesame passfile=absent'), qr/42501.*passfile/, "and none of the server's files");
unlike(follow_as_app($_), qr/sesame|^$/, 'an error shows no password') for 'password=x sesame', 'user=reader password=sesame2';
is(follow_as_app('user=reader password=sesame'), '', 'with all that it works');
is(job($target, 'shop', 'owner, slot_owned, pid > 0, copied_rows'), 'app|t|t|20', 'the job shows its progress');
unlike(slurp_file($target->logfile), qr/sesame/, 'nor does the log');
like(error_of($target, "SET ROLE other; $_"), qr/42501/, "another role cannot $_")
  for 'TABLE asof_storage.asof_jobs_logins', "CALL asof.pause('shop')", 'TABLE shop.items';
like(error_of($target, $_), qr/55006/, "nobody can $_")
  for 'DELETE FROM asof.jobs', "SELECT asof.record_keepalive('shop', 'F/0')";

# Pausing, and interruptions
call('pause');
bump();
is(await($target, 'SELECT state || num_nulls(pid) || checkpoint FROM asof.jobs', 'paused10'), 'paused10', 'pause stops the worker');
call('resume');
agree('resume catches up');
query($target, "BEGIN; CALL asof.pause('shop'); ROLLBACK");
bump();
agree('a pause can be rolled back');

query($source, 'INSERT INTO keyless SELECT generate_series(1, 10000)');
my $lsn = query($source, 'SELECT pg_current_wal_lsn()');
ok($source->poll_query_until('postgres', "SELECT confirmed_flush_lsn >= '$lsn' FROM pg_replication_slots"),
    'changes to other tables pin no WAL');
is(job($target, 'shop', "acked_lsn >= '$lsn', committed_lsn < '$lsn', txns_applied, state, lag_seconds"),
    't|t|2|streaming|0', 'and move acked_lsn alone');

$source->stop;
stops($target, 'shop', 'catching_up', 'source', 'a lost source shows');
$source->start;
bump();
agree('and is found again');
$target->restart;
bump();
agree('a job resumes after a restart');

# A dump, restored where the library is not preloaded
my $copy = start_source('copy');
my $dump = $target->basedir . '/dump.sql';
run_log([ 'pg_dump', '--file', $dump, $target->connstr('postgres') ]);
unlike(slurp_file($dump), qr/sesame/, 'a dump holds no password');
query($copy, "CREATE ROLE app LOGIN SUPERUSER;\n\\i $dump");
call('resume', $copy);
stops($copy, 'shop', 'error', 'no connection string', 'so a restored job leaves the slot alone');
call('pause');
my (undef, undef, $notice) = $copy->psql('postgres', "CALL asof.resume('shop', '$conninfo')");
like($notice, qr/NOTICE.*will not resume.*shared_preload_libraries/s, 'it is told of preloading');
bump();
agree('and takes over when given one', $copy);
$copy->restart;
bump();
call('resume', $copy);
agree('resume works after a restart', $copy);
$copy->stop;

# Lost continuity
call('resume');
stops($target, 'shop', 'resync_required', 'ahead of acked_lsn', 'a slot that another has moved');
like(error_of($target, "CALL asof.resume('shop')"), qr/55000.*asof.resync/s, 'cannot be resumed');
query($source, 'DELETE FROM items WHERE id = 10; INSERT INTO items VALUES (21, 0)');
my $gap = job($target, 'shop', 'checkpoint + 1');
call('resync');
is(query($target, "SELECT string_agg(id || ' ' || _deleted, ',' ORDER BY id) FROM shop.items WHERE _checkpoint = $gap"),
    '1 false,2 false,3 false,4 false,10 true,21 false', 'resync records the differences alone');
like(query($target, "SELECT label FROM shop.commits WHERE checkpoint = $gap"), qr/resync.*gap/, 'and labels the gap');

call('pause');
$source->poll_query_until('postgres', 'SELECT NOT active FROM pg_replication_slots');
query($source, 'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots');
call('resume');
stops($target, 'shop', 'resync_required', 'no longer exists', 'a dropped slot');

$source = start_source('successor');
query($source, "CREATE TABLE shifts_oids (); $schema ALTER TABLE items DROP n, ADD n int DEFAULT 5");
query($target, 'ALTER ROLE app SUPERUSER');
$conninfo = $source->connstr('postgres') =~ s/'//gr;
query($target, "CALL asof.resume('shop', '$conninfo')");
stops($target, 'shop', 'resync_required', 'system identifier', 'another system');
call('resync');
bump();
agree('resync goes on there');
is(query($target, 'SELECT count(*), sum(n) FROM shop.items_at(0)'), '20|0', 'with the history so far');

# Ending
call('unfollow');
is(slots() . query($target, 'SELECT count(*) FROM asof.jobs'), '00', 'unfollow drops the slot and the job');
is(error_of($target, 'INSERT INTO shop.items (id, _checkpoint) SELECT id, 99 FROM shop.items_at(0)'), '', 'and frees the history');
query($source, "SELECT pg_create_logical_replication_slot('mine', 'pgoutput')");
bump();
query($target, "DROP SCHEMA shop CASCADE; CALL asof.follow('shop', '$conninfo', 'shop', slot => 'mine')");
bump();
agree('a job can use a slot that exists');
call('unfollow');
is(query($source, "SELECT count(*) FROM pg_replication_slots WHERE slot_name = 'mine'"), 1, 'which unfollow leaves');

# The same database, with every table published
query($target, 'DROP SCHEMA shop CASCADE;' . ($schema =~ s/FOR TABLE items/FOR ALL TABLES/r));
$source = $target;
follow($target, 'shop', $source);
bump();
agree('a database follows itself');
query($target, 'CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)');
agrees($source, $target, 'shop.later', 'id', 'later', 'and the tables that it gains');
is(query($target, 'SELECT count(*), max(checkpoint) FROM asof.tables, asof.jobs'), '2|2', 'but not its own writes');

done_testing();
