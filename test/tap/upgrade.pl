# pg_upgrade to a newer PostgreSQL, an archive that crosses versions, and following across them.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofArchive  qw(new_database digest_of);
use AsofTest     qw(create_events matches_model query error_of wait_for_merging);
use FollowerTest qw(start_source start_target follow job agrees stops);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $newer = $ENV{ASOF_NEWER} or plan skip_all => 'ASOF_UPGRADE_TO names no newer PostgreSQL';

my $source = start_source('source');
query($source, <<'SQL');
CREATE TABLE orders (id int PRIMARY KEY, total numeric);
INSERT INTO orders SELECT i, i * 1.5 FROM generate_series(1, 1000) i;
CREATE PUBLICATION shop FOR ALL TABLES;
SQL

my $old       = start_target('old');
my $directory = PostgreSQL::Test::Utils::tempdir();
my $server    = "CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file://$directory/vault')";
my $types     = <<'SQL';
CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
CREATE TYPE parcel AS (weight integer, moods mood[]);
SQL

create_events($old);
query($old, <<"SQL");
$server;
$types
CALL stream(1, 4, 3000);
SELECT asof.compact('events');
CALL write(5, 200);
CALL prune(3);
CALL change(1);

CREATE ROLE keeper;
CREATE SCHEMA app AUTHORIZATION keeper;
SET ROLE keeper;
CREATE FOREIGN TABLE app.diary (
  scrap  text,
  mood   mood      OPTIONS (role 'key'),
  author text      OPTIONS (role 'key'),
  day    date      OPTIONS (role 'checkpoint'),
  parcel parcel,
  facts  jsonb     NOT NULL,
  cost   numeric   CHECK (cost > 0),
  note   text,
  valid  daterange OPTIONS (role 'valid')
) SERVER asof;
INSERT INTO app.diary
SELECT 'dropped', m, 'a' || a, date '2027-01-01' + d, ROW(a, ARRAY[m, NULL])::parcel,
       jsonb_build_object('d', d), a / 8.0, repeat(md5(a::text), CASE a WHEN 1 THEN 2000 ELSE 1 END)
FROM unnest(enum_range(NULL::mood)) m, generate_series(1, 50) a, generate_series(0, 2) d;
ALTER FOREIGN TABLE app.diary DROP scrap, ADD added mood DEFAULT 'calm';
UPDATE app.diary SET added = 'glad', parcel.weight = 0 WHERE author = 'a7';
SELECT asof.expose('app.diary');
SELECT asof.create_index('app.diary', '{cost}');

SELECT asof.create_commit_index('app.commits'), asof.create_object_catalog('app.objects');
INSERT INTO app.commits (id, parents, committed_at, checkpoint)
VALUES ('a', '{}', '2027-01-01', 1), ('b', '{a}', '2027-01-02', 2), ('c', '{a}', '2027-01-04', 3);
SELECT asof.insert_object('app.objects', i, ARRAY[(1, i, i, 1, 0, 0, 0)]::asof.footer_entry[])
FROM generate_series(1, 5) i;
SELECT asof.obsolete('app.objects', 1, 2);
RESET ROLE;

CALL asof.archive('vault', '{events,app.diary}');
SQL
follow($old, 'shop', $source);
query($source, 'UPDATE orders SET total = 0 WHERE id <= 10');
agrees($source, $old, 'shop.orders', 'id, total', 'orders', 'the old server follows');

sub contents ($node) {
    return query($node, <<'SQL');
SET ROLE keeper;
SELECT count(*), md5(string_agg(d::text, '' ORDER BY mood, author, day)) FROM app.diary d;
SELECT parcel, added FROM app.diary_at('2027-01-02') WHERE mood = 'calm' AND author = 'a7';
SELECT count(*) FROM app.diary_diff('2027-01-01', '2027-01-03');
SELECT count(*) FROM app.diary WHERE cost = 1;
SELECT encode(asof.merge_base('app.commits', 'b', 'c'), 'escape'),
       asof.checkpoint_at('app.commits', '2027-01-03'), asof.reclaim_boundary('app.objects', 0);
SELECT * FROM asof.verify('app.diary');
RESET ROLE;
SELECT horizon, (SELECT count(*) > 0 FROM asof.overlays WHERE relation = 'events'::regclass)
FROM asof.tables WHERE relation = 'events'::regclass;
SELECT sum(total) FROM shop.orders_at(0);
SQL
}

sub storage_of ($node, $pattern) {
    return query($node, <<"SQL");
SELECT count(*) FROM pg_class WHERE relnamespace = 'asof_storage'::regnamespace AND relname ~ '$pattern'
SQL
}

wait_for_merging($old);
my $before = contents($old);
like($before, qr/\A450\|\w+\n\Q(0,"{calm,NULL}")|glad\E\n150\n9\na\|2\|3\n3\|t\n750750.0\z/,
    'the old server has everything');
my %digests = map { $_ => digest_of($old, $_) } qw(events app.diary);
my $checksums = query($old, 'SHOW data_checksums') eq 'on' ? '--data-checksums' : '--no-data-checksums';

my $new = PostgreSQL::Test::Cluster->new('new', install_path => $newer);
$new->init(
    allows_streaming => 'logical',
    extra => [ '--encoding=UTF8', '--locale=C', $new->pg_version >= 18 ? $checksums : () ]);
$new->append_conf('postgresql.conf', "shared_preload_libraries = 'asof_fdw'\nmax_connections = 30");

# From November 2026, minor releases give every table's columns the option pg_attver, which stops
# pg_upgrade to any release from before then.
$new->start;
my $knows_option = query($new, <<'SQL');
CREATE TEMP TABLE probe (n int);
SELECT attoptions IS NOT NULL FROM pg_attribute WHERE attrelid = 'probe'::regclass AND attnum = 1;
SQL
$new->stop;
query($old, "UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text ~ '^{pg_attver=[0-9]+}\$'")
  if $knows_option eq 'f';

$old->stop;
query($source, 'DELETE FROM orders WHERE id > 900');
chdir $directory or BAIL_OUT("$directory: $!");
command_ok(
    [   "$newer/bin/pg_upgrade", '--no-sync',
        '--old-bindir'  => $old->config_data('--bindir'),
        '--old-datadir' => $old->data_dir,
        '--old-port'    => $old->port,
        '--new-datadir' => $new->data_dir,
        '--new-port'    => $new->port,
        '--socketdir'   => $new->host
    ],
    'pg_upgrade succeeds'
) or diag(map { slurp_file($_) =~ /^(.*error:.*)/m } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*');
chdir $ENV{TESTDIR} or BAIL_OUT("$ENV{TESTDIR}: $!");
$new->start;

is(contents($new), $before, 'the new server gives the same answers');
matches_model($new, 'and has the overlays');
like(error_of($new, 'SELECT * FROM events WHERE valid @> 1::bigint'), qr/horizon|pruned/,
    'and keeps the horizon');
stops($new, 'shop', 'error', 'copy', 'the job waits, since the upgrade may be a rehearsal');
query($new, "CALL asof.resume('shop')");
agrees($source, $new, 'shop.orders', 'id, total', 'orders', 'and goes on when told to');
is(job($new, 'shop', 'checkpoint'), 2, 'with no transaction lost or repeated');

new_database($new, 'restored', "$server; $types");
query($new, "CALL asof.restore('vault', NULL)", 'restored');
is(digest_of($new, $_, 'restored'), $digests{$_}, "the old server's archive restores $_")
  for sort keys %digests;

query($new, "CALL stream(6, 8, 500); CALL change(2); SELECT asof.compact('events')");
matches_model($new, 'it takes writes and merges');
like(error_of($new, 'CALL write(5, 200)'), qr/23505/, 'and refuses duplicates of old rows');
query($new, "CALL asof.archive('vault', '{events}')");
is(query($new, 'SELECT count(*), sum(cardinality(parents)) FROM vault.commits'),
    '2|1', 'it adds to the archive');

is(query($new, <<'SQL'), "1|\nd", 'new labels, columns and commits work');
ALTER TYPE mood ADD VALUE 'wild' BEFORE 'sad';
SET ROLE keeper;
ALTER FOREIGN TABLE app.diary ADD later int;
INSERT INTO app.diary (mood, author, day, facts, cost) VALUES ('wild', 'a1', '2027-01-01', '1', 1);
SELECT cost, later FROM app.diary_at('2027-02-01') ORDER BY mood LIMIT 1;
INSERT INTO app.commits VALUES ('d', '{b,c}', '2027-01-05');
SELECT encode(asof.commit_at('app.commits', '2027-02-01'), 'escape');
SQL

cmp_ok(storage_of($new, '^app_'), '>', 0, 'the tables have storage');
query($new, 'DROP FOREIGN TABLE app.diary, app.commits, app.objects');
is(storage_of($new, '^app_'), 0, 'which goes with them');
is(query($new, "SELECT count(*) FROM pg_proc WHERE pronamespace = 'app'::regnamespace"),
    0, 'as do the exposed functions');

note 'an older server follows a newer one';
query($new, <<'SQL');
CREATE TABLE items (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (n * 2) STORED);
INSERT INTO items VALUES (1, 1), (2, 2);
CREATE PUBLICATION plain FOR TABLE items;
SQL
my $older = start_target('older');
follow($older, 'plain', $new);
my $publishes_generated = $new->pg_version >= 18;
if ($publishes_generated) {
    query($new, <<'SQL');
ALTER TABLE items ADD thrice int GENERATED ALWAYS AS (n * 3) VIRTUAL;
CREATE PUBLICATION whole FOR TABLE items WITH (publish_generated_columns = stored);
SQL
    follow($older, 'whole', $new);
}
query($new, 'UPDATE items SET n = 5 WHERE id = 1; DELETE FROM items WHERE id = 2');
agrees($new, $older, 'plain.items', 'id, n', 'items', 'without generated columns');
agrees($new, $older, 'whole.items', 'id, n, twice', 'items', 'and with them') if $publishes_generated;

done_testing();
