# Changes that the stream does not report, and that leave the source's catalog looking much the same.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query);
use FollowerTest qw(start_target await job stops);
use Test::More;

my $node = start_target('node');
query($node, "CREATE DATABASE source TEMPLATE template0 ENCODING 'LATIN1'");

# The source is the database "source", whose types are its own.
sub change ($sql) { return query($node, $sql, 'source'); }

sub start ($tables, $publication) {
    query($node, "CALL asof.unfollow('job'); DROP SCHEMA job CASCADE") if job($node, 'job', 'true');
    change('DROP PUBLICATION IF EXISTS job; DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s;'
          . "$tables; CREATE PUBLICATION job FOR $publication");
    my $conninfo = $node->connstr('source') =~ s/'//gr;
    return query($node, "CALL asof.follow('job', '$conninfo', 'job')");
}

sub while_paused ($sql) {
    query($node, "CALL asof.pause('job')");
    change($sql);
    return query($node, "CALL asof.resume('job')");
}

# Once the job has gone through all that the source has done.
sub holds ($table, $name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $end = change(q{SELECT pg_logical_emit_message(true, 'asof', '{"actor": "end"}')});
    await($node, "SELECT committed_lsn >= '$end' AND state = 'streaming' FROM asof.jobs", 'true');
    my $rows = "SELECT string_agg(id || ':' || v, ' ' ORDER BY id) FROM";
    return is(query($node, "$rows job.${table}_at((SELECT checkpoint FROM asof.jobs))"),
        change("$rows s.$table"), $name);
}

my $plain = 'CREATE TABLE s.t (id int PRIMARY KEY, v int); INSERT INTO s.t VALUES (1, 0), (2, 0)';
my $partitioned = 'CREATE TABLE s.t (id int PRIMARY KEY, v int) PARTITION BY LIST (id);'
  . 'CREATE TABLE s.p PARTITION OF s.t FOR VALUES IN (1, 2); INSERT INTO s.t VALUES (1, 0), (2, 0)';

start($partitioned, 'TABLE s.t');
while_paused('ALTER TABLE s.t DETACH PARTITION s.p; UPDATE s.p SET v = 1;'
      . 'ALTER TABLE s.t ATTACH PARTITION s.p FOR VALUES IN (1, 2)');
holds('p', 'a partition that was changed while detached');

start($plain, 'TABLES IN SCHEMA s');
while_paused('ALTER TABLE s.t SET SCHEMA public; UPDATE t SET v = 1; ALTER TABLE t SET SCHEMA s');
holds('t', 'a table that was changed in an unpublished schema');

start($partitioned, 'TABLE s.t WITH (publish_via_partition_root)');
my $fill = 'CREATE TABLE s.q PARTITION OF s.t FOR VALUES IN (3, 4); INSERT INTO s.t VALUES (3, 0), (4, 0)';
for my $loss ('DROP TABLE s.q', 'TRUNCATE s.q',
    'ALTER TABLE s.t DETACH PARTITION s.q; DELETE FROM s.q WHERE id = 3; ALTER TABLE s.t ATTACH PARTITION s.q DEFAULT')
{
    while_paused("$fill; $loss");
    holds('t', "a new partition that lost its rows before the job saw it: $loss");
    change('DROP TABLE IF EXISTS s.q');
    holds('t', 'and is dropped');
}

my $types = "CREATE SCHEMA k; CREATE TYPE k.mood AS ENUM ('good', 'bad'); CREATE TYPE k.pair AS (a int, b k.mood);"
  . 'CREATE DOMAIN k.pairs AS k.pair[]';
query($node, $types);
change($types);
start(q{CREATE TABLE s.t (id int PRIMARY KEY, v k.mood); INSERT INTO s.t VALUES (1, 'good'), (2, 'bad')}, 'TABLE s.t');
my $swap = join ';', map { "ALTER TYPE k.mood RENAME VALUE '$_->[0]' TO '$_->[1]'" } [qw(good x)], [qw(bad good)], [qw(x bad)];
change("BEGIN; $swap; COMMIT");
stops($node, 'job', 'error', 's.t.*labels.*asof.resync', 'labels that were swapped');
query($node, "CALL asof.resync('job')");
holds('t', 'resync records them');
change("ALTER TYPE k.mood RENAME VALUE 'good' TO 'fine'");
stops($node, 'job', 'error', '"fine".*rename it.*asof.resume', 'a renamed label');
query($node, "ALTER TYPE k.mood RENAME VALUE 'good' TO 'fine'; CALL asof.resume('job')");
holds('t', 'is followed once it is renamed here too');

start(q{CREATE TABLE s.t (id int PRIMARY KEY, v k.pairs); INSERT INTO s.t VALUES (1, '{"(1,bad)"}')}, 'TABLE s.t');
change('ALTER TYPE k.pair DROP ATTRIBUTE b, ADD ATTRIBUTE b k.mood');
stops($node, 'job', 'error', 's.t.*fields.*asof.resync', 'a field replaced deep inside a type');

start($plain, 'ALL TABLES');
while_paused('ALTER TABLE s.t SET UNLOGGED; UPDATE s.t SET v = 1; ALTER TABLE s.t SET LOGGED');
holds('t', 'a table that was changed while unlogged');
while_paused('TRUNCATE s.t; INSERT INTO s.t VALUES (5, 5)');
holds('t', 'a TRUNCATE, which also gives it a new file');
is(job($node, 'job', 'copied_rows IS NULL'), 't', 'needs no copy');

change(q{SELECT pg_logical_emit_message(true, 'asof', '{"label": "caf' || chr(233) || '"}')});
is(await($node, q{SELECT count(*) FROM job.commits WHERE label = 'caf' || chr(233)}, 1), 1,
    "a label is converted from the source's encoding");

done_testing();
