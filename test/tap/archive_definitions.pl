# A restore brings a table's definition and state to a database whose OIDs differ, for those who may.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofArchive qw(new_database digest_of);
use AsofTest    qw(start_node query error_of);
use Compress::Raw::Zlib qw(crc32);
use Digest::SHA         qw(sha256 sha256_hex);
use PostgreSQL::Test::Utils;
use Test::More;

my $node   = start_node('main');
my $vault  = PostgreSQL::Test::Utils::tempdir();
my $server = "CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file://$vault');";
my $odd    = '"Odd; ""name"""';

query($node, <<"SQL");
$server
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE parcel AS (weight integer, moods mood[]);
CREATE FOREIGN TABLE diary (
  scrap   text,
  mood    mood        OPTIONS (role 'key'),
  author  varchar(10) OPTIONS (role 'key') COLLATE "C",
  day     integer     OPTIONS (role 'checkpoint'),
  parcel  parcel,
  since   date        NOT NULL DEFAULT '2020-03-04' CHECK (since > '2001-02-03'),
  note    text        DEFAULT 'back\\slash',
  twice   integer     GENERATED ALWAYS AS (day * 2) STORED,
  number  bigserial,
  valid   int4range   OPTIONS (role 'valid')
) SERVER asof OPTIONS (on_duplicate 'replace', retain '1000');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';

INSERT INTO diary (scrap, mood, author, day, parcel, note)
SELECT 'x', m, a, day, ROW(a, ARRAY[m])::parcel, repeat(md5(a::text), CASE a WHEN 1 THEN 2000 ELSE 1 END)
FROM unnest(enum_range(NULL::mood)) m, generate_series(1, 200) a, generate_series(1, 6) day;
ALTER FOREIGN TABLE diary DROP COLUMN scrap;
ALTER FOREIGN TABLE diary ADD CONSTRAINT late CHECK (day > 1) NOT VALID;
SELECT asof.rewind('diary', 5);
INSERT INTO diary (mood, author, day) VALUES ('sad', '1', 2), ('sad', 'new', 6);

CREATE FOREIGN TABLE $odd (
  $odd text OPTIONS (role 'key'), at timestamptz OPTIONS (role 'checkpoint')) SERVER asof;
CREATE SCHEMA other;
CREATE FOREIGN TABLE other.diary (
  id integer OPTIONS (role 'key'), day date OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO other.diary VALUES (1, '2020-01-01');

SET DateStyle = 'SQL, DMY';
SET standard_conforming_strings = off;
CALL asof.archive('vault', ARRAY['diary', '$odd', 'other.diary']::regclass[]);
SQL

my $restore = "CALL asof.restore('vault', NULL)";
new_database($node, 'target', $server);

sub refuses ($sql, $error, $name) {
    return like(error_of($node, "BEGIN; $sql", 'target'), $error, $name);
}
refuses($restore, qr/42704: type public.mood does not exist.*"diary"/s, 'a missing type');
refuses("CREATE TYPE mood AS ENUM ('sad', 'glad'); $restore",
    qr/42804.*label "calm" is missing/s, 'a missing label');
query($node, "CREATE TYPE mood AS ENUM ('sad', 'new', 'calm', 'glad')", 'target');
refuses("CREATE TYPE parcel AS (weight bigint, moods mood[]); $restore",
    qr/42804.*"parcel"."weight" has another type/s, 'an attribute of another type');
refuses("CALL asof.restore('vault', 'one', tables => '{absent}')", qr/42P01/, 'an unknown table');
query($node, 'CREATE TYPE parcel AS (weight integer, moods mood[])', 'target');
refuses("CALL asof.restore('vault', 'one')", qr/42P07.*several/, 'two tables for one name');
is(query($node, <<'SQL', 'target'), '1|2020-01-01', 'tables chooses among them');
CALL asof.restore('vault', 'one', tables => '{other.diary}');
TABLE one.diary;
SQL

query($node, "SET DateStyle = 'SQL, MDY'; $restore", 'target');
is(digest_of($node, $_, 'target'), digest_of($node, $_), "$_ has its rows")
  for 'diary', $odd, 'other.diary';
is(error_of($node, "ALTER FOREIGN TABLE $odd ALTER at TYPE date", 'target'), q{},
    'an empty table can still change its types');
refuses($restore, qr/42P07/, 'a table is never overwritten');

my $definition = <<'SQL';
SELECT attname, format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull,
       attgenerated, pg_get_expr(adbin, adrelid)
FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = 'diary'::regclass AND attnum > 0 AND NOT attisdropped AND attname <> 'number'
ORDER BY attnum;
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'diary'::regclass
ORDER BY 1;
SELECT option FROM pg_foreign_table, unnest(ftoptions) option
WHERE ftrelid = 'diary'::regclass ORDER BY 1;
SELECT row_count, min_checkpoint, max_checkpoint, horizon, rewinds FROM asof.tables
WHERE relation = 'diary'::regclass;
SQL
is(query($node, $definition, 'target'), query($node, $definition), 'the definition is the same');

my $writes = <<'SQL';
INSERT INTO diary (mood, author, day, note) VALUES ('calm', '7', 3, 'replaces'), ('glad', '7', 6, 'new');
ALTER FOREIGN TABLE diary ADD COLUMN fresh text;
SELECT asof.compact('diary');
SQL
query($node, $writes, $_) for 'postgres', 'target';
is(digest_of($node, 'diary', 'target'), digest_of($node, 'diary'), 'writes have the same effect');
is(query($node, "INSERT INTO diary (mood, author, day) VALUES ('new', '', 2) RETURNING mood", 'target'),
    'new', 'with labels that only the target has, too');

query($node, "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'");
like(error_of($node, "CREATE EXTENSION asof_fdw; $server $restore", 'latin'),
    qr/0A000: the archive's encoding is UTF8/, 'another encoding');

note 'rights';
query($node, <<'SQL');
CREATE ROLE reader IN ROLE pg_read_server_files, pg_write_server_files;
GRANT USAGE ON FOREIGN SERVER vault TO reader;
SQL
my $archive = "SET ROLE reader; CALL asof.archive('vault', '{diary}')";
like(error_of($node, $archive), qr/42501.*foreign table diary/, 'archiving needs the rows');
like(error_of($node, "GRANT SELECT ON diary TO reader; $archive"),
    qr/42501.*storage/, 'and the storage, which has dropped columns');
is(query($node, <<"SQL"), 'reader|t|COPY TO|t', 'a run shows its progress, and is recorded');
GRANT pg_read_all_data TO reader;
CREATE TABLE seen (actor text, as_owner boolean, command text, has_bytes boolean);
CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS \$\$ BEGIN
  INSERT INTO public.seen SELECT NEW.actor, current_user = session_user, command, bytes_total > 0
  FROM pg_stat_progress_copy;
  RETURN NEW;
END \$\$;
CREATE TRIGGER look BEFORE INSERT ON vault.commits FOR EACH ROW EXECUTE FUNCTION look();
$archive;
TABLE seen;
SQL

note 'a forged definition, with checksums to match';
my ($seal_file) = reverse glob "$vault/objects/*";
my $seal = slurp_file($seal_file);
my ($commit, $tables) = unpack '(V/a)2', $seal;

sub restore_forged ($from, $to) {
    my $forged = $tables =~ s/\Q@{[ pack 'V\/a', $from ]}\E/pack 'V\/a', $to/er;
    my $forged_commit = $commit =~ s/\Q@{[ sha256($tables) ]}\E/sha256($forged)/er;
    my $body   = pack '(V/a)2', $forged_commit, $forged;
    my $footer = substr $seal, -64, 60;
    substr $footer, 44, 8, pack 'V2', length $body, crc32($body);
    my $id = sha256_hex($forged_commit);
    unlink $seal_file;
    append_to_file($seal_file, $body . $footer . pack 'V', crc32($footer));
    append_to_file("$vault/commits/$id", $forged_commit);
    return error_of($node, "BEGIN; CALL asof.restore('vault', 'forged', '\\x$id')", 'target');
}
is(restore_forged('(day > 1)', 'day > 0 -- ends here'), q{}, 'is read, if it is harmless');
like(restore_forged('(day > 1)', 'true)) SERVER asof; CREATE TABLE public.intruder (a int CHECK (true'),
    qr/42601/, 'cannot end its statement in an expression');
like(restore_forged('public.parcel', 'date) SERVER asof; SELECT (1'), qr/42601/, 'or in a type');
like(restore_forged('diary', 'x' x 64), qr/XX001: object "objects.*too long/, 'or have a long name');
like(restore_forged('diary', "a\xff"), qr/XX001: object "objects.*encoding/, 'or bad bytes');

done_testing();
