# An archive in a directory: what it holds, damage to it, kills, and two databases that share it.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofArchive qw(new_database digest_of indexes_of);
use AsofTest    qw(start_node create_events query error_of summary wait_for_merging);
use Digest::SHA qw(sha256_hex);
use IPC::Run;
use List::Util qw(sum0);
use PostgreSQL::Test::Utils;
use Test::More;

my $node    = start_node('main');
my $vault   = PostgreSQL::Test::Utils::tempdir() . '/new/vault';
my $server  = "CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file://$vault')";
my $archive = "CALL asof.archive('vault', '{events}')";

sub files ($folder = q{*}) { return glob "$vault/$folder/*" }
sub bucket_bytes ()        { return sum0(map { -s } files()) }
sub name_of ($file)        { return substr $file, length "$vault/" }

sub newest ($column, $database = 'postgres') {
    return query($node, "SELECT $column FROM vault.commits ORDER BY checkpoint DESC LIMIT 1",
        $database);
}

sub rewrite ($file, $bytes) {
    unlink $file;
    append_to_file($file, $bytes) if defined $bytes;
    return;
}

my $copies = 0;

sub restored ($database, $commit = 'NULL') {
    my $schema = 'copy' . ++$copies;
    query($node, "CALL asof.restore('vault', '$schema', commit_id => $commit)", $database);
    return digest_of($node, "$schema.events", $database);
}

create_events($node);
query($node, "$server; CALL stream(1, 4, 8000); CALL write(5, 300); SELECT asof.compact('events')");
like(error_of($node, "CALL asof.restore('vault', 'copy')"), qr/58P01.*has no commit/,
    'an empty archive restores nothing');

query($node, $archive);
my ($first, $first_id) = (digest_of($node, 'events'), newest('quote_literal(id)'));
is(newest('stored_bytes'), bucket_bytes(), 'a commit records the bytes that its run wrote');
is(join(q{ }, map { name_of($_) } files('commits')),
    'commits/' . sha256_hex(slurp_file(files('commits'))), 'and is named by its content');

query($node, "CALL write(6, 320); $archive");
cmp_ok(newest('stored_bytes'), '<', 0.03 * summary($node, 'live_bytes'),
    '1% more rows cost under 3% of the table');
is(newest("parents = ARRAY[${first_id}::bytea], label"), 't|public.events', 'it names its parent');
is(query($node, 'SELECT count(*), sum(segment_len + 64) FROM vault.objects WHERE live'),
    (() = files('objects')) . q{|} . sum0(map { -s } files('objects')),
    'the catalog has every object');

my $second = digest_of($node, 'events');
new_database($node, 'clone', $server);
is(restored('clone'),            $second, 'another database restores the newest commit');
is(restored('clone', $first_id), $first,  'or an older one');

my $indexes = indexes_of($node);
is(indexes_of($node, 'clone'), $indexes, 'and gets the same indexes');
for my $change ('SELECT', 'DROP SCHEMA vault CASCADE', 'DELETE FROM vault.commits') {
    query($node, "$change; CALL asof.reindex('vault')");
    is(indexes_of($node), $indexes, "reindex gives the same rows after $change");
}

note 'damage';
my @objects = sort { -s $b <=> -s $a } files('objects');
my ($seal) = reverse files('objects');
my $commit = "$vault/commits/" . newest(q{encode(id, 'hex')});
for my $file ($objects[0], $seal, $commit) {
    my $sound = slurp_file($file);
    my $flipped = $sound;
    vec($flipped, 8 * int(length($sound) / 2), 1) ^= 1;
    for ([ XX001 => $flipped ], [ XX001 => substr $sound, 0, -1 ], [ '58P01' => undef ]) {
        my ($state, $bytes) = @{$_};
        rewrite($file, $bytes);
        my $name = name_of($file);
        like(error_of($node, "CALL asof.restore('vault', 'half')", 'clone'),
            qr/ERROR:  $state: object "$name"/, "$state names the object");
    }
    rewrite($file, $sound);
}
is(query($node, "SELECT to_regnamespace('half')", 'clone'), q{}, 'nothing is half restored');

my %sound = map { $_ => slurp_file($_) } $objects[0], $objects[1], $commit;
rewrite($objects[0], undef);
rewrite($_, 'junk') for $objects[1], $commit;
append_to_file("$vault/objects/$_", 'junk') for 'README', '9' x 20;
my (undef, undef, $warnings) = $node->psql('postgres', "CALL asof.reindex('vault')");
is(join(q{ }, sort $warnings =~ /WARNING:  object "(.*?)"/g),
    join(q{ }, sort map { name_of($_) } keys %sound), 'reindex reports each damaged object');
like(error_of($node, "CALL asof.reclaim('vault', '0')"), qr/XX001/, 'reclaim stops at damage');
rewrite($_, $sound{$_}) for keys %sound;
unlink map { "$vault/objects/$_" } 'README', '9' x 20;

note 'a kill between the seal and the commit';
query($node, "CALL asof.reindex('vault'); CALL write(7, 500); BEGIN; $archive; ROLLBACK");
my ($unpublished) = grep { index($indexes, substr $_, -64) < 0 } files('commits');
unlink $unpublished;
is(restored('clone'), $second, 'leaves the last commit restorable');
query($node, $archive);
is(newest(q{encode(parents[1], 'hex')}), substr($unpublished, -64), 'and the next run finishes it');

note 'a kill before the seal';
query($node, <<"SQL");
BEGIN;
CALL write(8, 500);
$archive;
ROLLBACK;
SQL
$indexes = indexes_of($node);
unlink((reverse files('objects'))[0], grep { index($indexes, substr $_, -64) < 0 } files('commits'));
is(query($node, "$archive; SELECT bool_or(NOT live) FROM vault.objects"), 't',
    'leaves objects that are not live');

note 'a crash in the middle of a run';
query($node, <<'SQL');
CREATE FOREIGN TABLE wide (id integer OPTIONS (role 'key'), cp integer OPTIONS (role 'checkpoint'),
                           value bytea) SERVER asof;
INSERT INTO wide
SELECT id, 1, noise FROM generate_series(1, 500) id,
  (SELECT string_agg(sha512(int4send(i)), '') FROM generate_series(1, 1200) i) n (noise);
SQL
my $third   = digest_of($node, 'events');
my $count   = () = files('objects');
my $both    = "CALL asof.archive('vault', '{events, wide}')";
my $session = IPC::Run::start([ 'psql', '-Xq', '-d', $node->connstr('postgres'), '-c', $both ],
    '2>', \my $ignored, IPC::Run::timeout(60));
$session->pump_nb while (() = files('objects')) < $count + 2 && $session->pumpable;
$node->stop('immediate');
$session->finish;
$node->start;
is(restored('clone'), $third, 'leaves the last commit restorable');
query($node, $both);
is(restored('postgres'), $third, 'and the next run able to finish');
my $wide = 'SELECT count(*), sum(hashtext(md5(value))) FROM';
is(query($node, "$wide copy$copies.wide"), query($node, "$wide wide"), 'a segment spans objects');
$indexes = indexes_of($node);
query($node, "CALL asof.reindex('vault')");
is(indexes_of($node), $indexes, 'the indexes are as if rebuilt');

note "a restored index points at the restored pages, after the crash's recovery too";
is(digest_of($node, 'copy1.events', 'clone'), $second, 'the rows are sound');
like(query($node, <<'SQL', 'clone'), qr/^t$/m, 'a scan does not search for each block');
BEGIN;
SELECT count(payload) FROM copy1.events;
SELECT pg_stat_get_xact_numscans('asof_storage.copy1_events_blocks_pkey'::regclass) * 10
       < (SELECT sum(block_count) FROM asof.table_segments('copy1.events'));
COMMIT;
SQL

note 'writers and merges go on';
query($node, <<'SQL');
CREATE FOREIGN TABLE twin (id bigint OPTIONS (role 'key'), cp bigint OPTIONS (role 'checkpoint'),
                           payload text) SERVER asof;
SQL
my $writer = IPC::Run::start(
    [ 'psql', '-Xq', '-d', $node->connstr('postgres'), '-c', <<'SQL' ]);
DO $$ BEGIN FOR cp IN 100..250 LOOP
  INSERT INTO events (id, cp, payload) SELECT * FROM changes(cp, 300);
  INSERT INTO twin SELECT * FROM changes(cp, 300);
  COMMIT;
END LOOP; END $$
SQL
$node->poll_query_until('postgres', 'SELECT count(*) > 0 FROM twin');
query($node, "CALL asof.archive('vault', '{events, twin}');" x 8);
ok($writer->finish, 'while runs are made');
my @commits = split /\n/,
  query($node, 'SELECT quote_literal(id) FROM vault.commits ORDER BY checkpoint DESC LIMIT 8');
is(query($node, join(q{}, map { <<"SQL" } @commits), 'clone'), join("\n", ('t') x 8),
BEGIN;
CALL asof.restore('vault', 'pair', $_);
SELECT (SELECT (count(*), max(cp)) FROM pair.events WHERE cp >= 100)
     = (SELECT (count(*), max(cp)) FROM pair.twin);
ROLLBACK;
SQL
    'each commit is one snapshot of its tables');

note 'reclaiming';
wait_for_merging($node);
query($node, "$archive; CALL asof.reclaim('vault', '1 hour')");
is(restored('clone', $first_id), $first, 'keeps recent commits');
query($node, "CALL write(300, 500); $archive");
query($node, "CALL asof.reclaim('vault', '0')", 'clone');
is(bucket_bytes(), newest('raw_bytes'), 'leaves what the newest commit needs, and nothing else');
cmp_ok(bucket_bytes(), '<', 1.1 * summary($node, 'live_bytes'), 'which is the size of its table');
like(error_of($node, "CALL asof.restore('vault', 'old', $first_id)"), qr/58P01.*reclaimed/s,
    'a reclaimed commit is gone');
like(error_of($node, "CALL asof.archive('vault', '{copy1.events}')", 'clone'),
    qr/55000: another database/, 'a clone cannot write after commits that it has not seen');
query($node, "CALL write(301, 500); DROP SCHEMA vault CASCADE; $archive");
is(restored('clone'), digest_of($node, 'events'), 'the original goes on after the clone reclaimed');

note 'the clone takes over';
query($node, <<"SQL", 'clone');
BEGIN;
CALL asof.restore('vault', 'public');
INSERT INTO events (id, cp, payload) VALUES (1, 400, 'from the clone');
$archive;
COMMIT;
SQL
my $taken_over = digest_of($node, 'events', 'clone');
is(newest('stored_bytes * 10 < raw_bytes', 'clone'), 't', 'without uploading what it restored');
like(error_of($node, $archive), qr/55000: another database/, 'and the original is the loser');
is(restored('postgres'), $taken_over, 'which has damaged nothing');

note 'another url';
query($node, "ALTER SERVER vault OPTIONS (SET url 'file://$vault-2'); $archive");
$indexes = indexes_of($node);
query($node, "CALL asof.reindex('vault')");
is(indexes_of($node), $indexes, 'leaves nothing of the old bucket in the indexes');

done_testing();
