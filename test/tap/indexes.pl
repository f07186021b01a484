# Secondary indexes among other sessions, and through a dump and an archive.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofArchive qw(new_database);
use AsofTest    qw(start_node create_events matches_model query wait_for_merging);
use PostgreSQL::Test::Utils;
use Test::More;

my $node   = start_node('main');
my $vault  = PostgreSQL::Test::Utils::tempdir();
my $server = "CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file://$vault');";
create_events($node);
query($node, <<'SQL');
CREATE SEQUENCE tickets START 100;

-- Being STABLE, this reads both tables under one snapshot.
CREATE FUNCTION check_range(low text, at bigint) RETURNS void STABLE LANGUAGE plpgsql AS $$
BEGIN
  IF ARRAY(SELECT (id, cp) FROM events
           WHERE payload >= low AND payload < low || 'g' AND valid @> at ORDER BY id) <>
     ARRAY(SELECT (id, cp) FROM model m
           WHERE payload >= low AND payload < low || 'g' AND cp <= at
             AND NOT EXISTS (SELECT FROM model WHERE id = m.id AND cp > m.cp AND cp <= at)
           ORDER BY id) THEN
    RAISE 'payloads from % differ from the model', low;
  END IF;
END $$;

CREATE PROCEDURE toggle_index() LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (TABLE asof.indexes) THEN
    PERFORM asof.drop_index('events', '{payload}');
  ELSE
    PERFORM asof.create_index('events', '{payload}');
  END IF;
EXCEPTION WHEN duplicate_object OR undefined_object THEN
  NULL;
END $$;

CREATE PROCEDURE correct(wanted bigint) LANGUAGE sql AS $$
  UPDATE events SET payload = md5(payload) WHERE id = wanted AND cp < 100;
  UPDATE model SET payload = md5(payload) WHERE id = wanted AND cp < 100;
$$;
CALL stream(1, 30, 400);
SQL

my %scripts = (
    'insert@8'  => "\\set size random(1, 80)\nCALL write(nextval('tickets'), :size);",
    'correct@3' => "\\set id random(1, 100) * 7919 % 100003\nCALL correct(:id);",
    'toggle@1'  => 'CALL toggle_index();',
    'read@6'    => <<'SQL',
\set low random(0, 255)
\set at random(1, 400)
SELECT check_range(to_hex(:low), :at);
SQL
);
$node->pgbench(
    '--no-vacuum --client=5 --transactions=70',
    0, [qr{processed: 350/350}], [qr{^$}], 'an index comes and goes amid writes', \%scripts);
ok(wait_for_merging($node), 'merging comes to an end');
matches_model($node, 'no row or page is lost or left over');

note 'a write that began before the index, and a large update after it';
query($node, q{SELECT asof.drop_index(relation, columns) FROM asof.indexes});
my $writer = $node->background_psql('postgres');
$writer->query_safe('BEGIN; CALL write(5000, 3000)');
query($node, q{SELECT asof.create_index('events', '{payload}')});
my $pending = 'SELECT pending_rows FROM asof.indexes';
is($writer->query_safe($pending), 3000, 'the index does not wait for the write');
$writer->query_safe(q{SELECT check_range('7', 5000); COMMIT});
query($node, 'CALL change(3)');
ok(wait_for_merging($node), 'a worker catches up');
is(query($node, $pending), 0, 'with both');

note 'progress, while a build waits for a change';
$writer->query_safe('BEGIN; CALL correct(7919)');
my $builder = $node->background_psql('postgres');
$builder->query_until(qr/begun/, "\\echo begun\nSELECT asof.create_index('events', '{payload,id}');\n");
ok( $node->poll_query_until('postgres', <<'SQL'), 'shows in asof.progress');
SELECT count(*) = 1 FROM asof.progress
WHERE relation = 'events'::regclass AND work = 'indexing' AND percent = 100 AND rows_total > 10000
SQL
$writer->query_safe('COMMIT');
$builder->query_safe('SELECT');
is($builder->query_safe('SELECT count(*) FROM asof.progress WHERE pid = pg_backend_pid()'),
    0, 'until it ends');
$_->quit for $writer, $builder;

sub contents ($database) {
    return query($node, <<'SQL', $database);
SELECT columns, pending_rows, bytes > 100000 FROM asof.indexes;
SELECT * FROM asof.verify('events');
SELECT count(*), sum(id) FROM events WHERE payload BETWEEN 'a0' AND 'a8' AND valid @> 5000::bigint;
SQL
}

wait_for_merging($node);
my $original = contents('postgres');
like($original, qr/\A\{payload\}\|0\|t\n\{payload,id\}\|0\|t\n[1-9]\d+\|\d+\z/, 'both indexes are whole');

local $ENV{PGPORT} = $node->port;
system_or_bail('pg_dump', '--no-sync', '--format=custom', "--file=$vault/dump", 'postgres');
query($node, 'CREATE DATABASE dumped');
system_or_bail('pg_restore', '--dbname=dumped', "$vault/dump");
is(contents('dumped'), $original, 'they survive a dump');
unlink "$vault/dump";

query($node, "$server CALL asof.archive('vault', '{events}')");
new_database($node, 'restored', "$server CALL asof.restore('vault', 'public')");
is(contents('restored'), $original, 'and an archive');
query($node, <<'SQL', 'restored');
INSERT INTO events SELECT i, 6000, md5(i::text) FROM generate_series(1, 2000) i;
SELECT asof.compact('events');
SQL
is(contents('restored'), $original, 'where they are kept up');

done_testing();
