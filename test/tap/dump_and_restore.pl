# pg_dump and pg_restore need no extra step, although they change OIDs and column numbers.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query error_of);
use PostgreSQL::Test::Utils;
use Test::More;

my $node      = start_node('main', 'wal_level = logical', 'wal_retrieve_retry_interval = 10ms');
my $directory = PostgreSQL::Test::Utils::tempdir();
local $ENV{PGPORT} = $node->port;

query($node, <<'SQL');
CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
CREATE TYPE parcel AS (weight integer, mood mood, moods mood[]);

CREATE FOREIGN TABLE diary (
  scrap   text,
  mood    mood      OPTIONS (role 'key'),
  author  integer   OPTIONS (role 'key'),
  day     integer   OPTIONS (role 'checkpoint'),
  after   mood,
  moods   mood[],
  parcel  parcel,
  parcels parcel[],
  note    text,
  valid   int4range OPTIONS (role 'valid')
) SERVER asof;

CREATE PROCEDURE write_day(day integer) LANGUAGE sql AS $$
  INSERT INTO diary (mood, author, day, after, moods, parcel, parcels, note)
  SELECT m, a, day, m, ARRAY[m, NULL, 'calm'], ROW(a, m, ARRAY[m])::parcel,
         ARRAY[ROW(day, m, NULL)::parcel], repeat(md5(a::text), CASE a WHEN 1 THEN 2000 ELSE 1 END)
  FROM unnest(enum_range(NULL::mood)) m, generate_series(1, 200) a
$$;

CALL write_day(1);
CALL write_day(3);
INSERT INTO diary (scrap, mood, author, day) VALUES ('to be dropped', 'sad', 0, 1);
SELECT asof.compact('diary');
CALL write_day(2);
ALTER FOREIGN TABLE diary DROP COLUMN scrap;
CALL write_day(4);
ALTER FOREIGN TABLE diary ADD filled parcel DEFAULT ROW(1, 'calm', '{glad}')::parcel;
UPDATE diary SET after = 'calm', parcel.mood = 'glad', filled = NULL WHERE author = 8;
DELETE FROM diary WHERE author = 10;
SELECT asof.prune('diary', 3);

CREATE FOREIGN TABLE prices (
  symbol text    OPTIONS (role 'key'),
  day    integer OPTIONS (role 'checkpoint'),
  price  integer
) SERVER asof OPTIONS (on_duplicate 'replace');
INSERT INTO prices VALUES ('a', 1, 10);
INSERT INTO prices VALUES ('a', 1, 11);
SQL

sub contents ($database) {
    return query($node, <<'SQL', $database);
SELECT count(*), md5(string_agg(d::text, '' ORDER BY mood, author, day)) FROM diary d;
SELECT mood, parcels FROM diary WHERE mood >= 'calm' AND author = 7 AND valid @> 3 ORDER BY mood;
SELECT moods, parcel FROM asof.floor(NULL::diary, ROW('calm'::mood, 9), 3);
SELECT * FROM prices;
SELECT horizon FROM asof.tables WHERE relation = 'diary'::regclass;
SELECT * FROM asof.verify('diary');
SQL
}

my $original = contents('postgres');
like($original, qr/\A1792\|.*\ncalm\|.*\nglad\|.*\n\{calm,NULL,calm\}\|.*\na\|1\|11\n3\z/,
    'the source has its rows');

sub dump_to ($file, @options) {
    system_or_bail('pg_dump', '--no-sync', "--file=$directory/$file", @options, 'postgres');
    return "$directory/$file";
}

sub psql_restore ($file) { return ('psql', '-Xq', '--set=ON_ERROR_STOP=1', "--file=$file") }

sub takes_writes ($database) {
    is(error_of($node, <<'SQL', $database), '', "$database: takes new rows");
CALL write_day(5);
INSERT INTO prices VALUES ('a', 1, 12);
SELECT asof.compact('diary');
SQL
    is(query($node, 'TABLE prices', $database), 'a|1|12', "$database: a new write is the latest");
    like(error_of($node, 'CALL write_day(5)', $database), qr/23505/, "$database: refuses duplicates");
    return;
}

sub restores ($database, $program, @options) {
    command_ok([ $program, "--dbname=$database", @options ], "$database: restores");
    is(contents($database), $original, "$database: gives the same answers");
    takes_writes($database);
    return;
}

query($node, "CREATE DATABASE $_") for qw(plain parallel single bare filled subscriber partial);
my $archive = dump_to('archive', '--format=custom');

restores('plain',    psql_restore(dump_to('plain.sql')));
restores('parallel', 'pg_restore', '--jobs=3',             $archive);
restores('single',   'pg_restore', '--single-transaction', $archive);

note 'restoring over tables that have moved on';
restores('parallel', 'pg_restore', '--clean', $archive);
restores('plain', psql_restore(dump_to('clean.sql', '--clean', '--if-exists')));

command_ok([ psql_restore(dump_to('schema.sql', '--schema-only')), '--dbname=bare' ],
    'bare: restores');
is(query($node, 'SELECT count(*) FROM diary', 'bare'), 0, 'bare: has no rows');
takes_writes('bare');

# The server has numbered writes of this table, and a session has read it, before the rows arrive.
# The pages that were rolled back have ids that those rows bring too.
sub used_and_empty ($database) {
    system_or_bail(psql_restore("$directory/schema.sql"), "--dbname=$database");
    my $session = $node->background_psql($database, on_error_stop => 0);
    $session->query_safe('BEGIN; CALL write_day(9); SELECT count(note) FROM diary; ROLLBACK; TABLE diary');
    return $session;
}

sub notices_rows ($session, $database) {
    $session->query("INSERT INTO diary (mood, author, day) VALUES ('sad', 1, 4)");
    like($session->{stderr}, qr/duplicate row/, "$database: an earlier session finds a duplicate");
    $session->quit;
    takes_writes($database);
    return;
}

my $session = used_and_empty('filled');
command_ok([ qw(pg_restore --data-only --disable-triggers --dbname=filled), $archive ], 'filled: restores');
is(contents('filled'), $original, 'filled: gives the same answers');
notices_rows($session, 'filled');

$session = used_and_empty('subscriber');
query($node, <<'SQL');
CREATE PUBLICATION everything FOR ALL TABLES;
SELECT pg_create_logical_replication_slot('everything', 'pgoutput');
SQL
my $conninfo = $node->connstr('postgres') =~ s/'//gr;
query($node, "CREATE SUBSCRIPTION everything CONNECTION '$conninfo' PUBLICATION everything WITH (create_slot = false)",
    'subscriber');
$node->poll_query_until('subscriber', "SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel")
  or die 'never copied';
is(contents('subscriber'), $original, 'subscriber: gives the same answers');
like(error_of($node, $_, 'subscriber'), qr/55000.*subscription/, "subscriber: refuses $_")
  for 'CALL write_day(5)', 'DELETE FROM diary', 'TRUNCATE diary', "SELECT asof.compact('diary')",
  "SELECT asof.prune('diary', 4)";
query($node, "BEGIN; CALL write_day($_); CALL write_day($_ + 1); COMMIT") for 10, 12, 14;
query($node, "UPDATE diary SET note = 'new' WHERE author = 3; SELECT asof.compact('diary')");
$node->wait_for_catchup('everything');
is(contents('subscriber'), contents('postgres'), 'subscriber: follows writes and merges');
query($node, 'DROP SUBSCRIPTION everything', 'subscriber');
notices_rows($session, 'subscriber');

query($node, 'CREATE EXTENSION asof_fdw', 'partial');
my $without_storage = slurp_file(dump_to('table.sql', '--table=prices'));
like(error_of($node, "$without_storage\nSELECT count(*) FROM public.prices", 'partial'),
    qr/ERROR:.*storage/s, 'a table dumped without its storage is an error, not an empty table');

done_testing();
