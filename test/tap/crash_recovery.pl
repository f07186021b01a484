# A crash keeps every committed write and nothing else.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query error_of wait_for_merging);
use Test::More;

my $node = start_node('main');
create_events($node);
query($node, 'CALL stream(1, 20, 500); CHECKPOINT; CALL stream(21, 40, 50)');

my $unfinished = $node->background_psql('postgres');
$unfinished->query_safe('BEGIN; CALL write(41, 20000); CALL write(42, 1)');
# This commit also flushes the WAL of the unfinished transaction.
query($node, 'CALL write(43, 50)');
$node->stop('immediate');
$unfinished->quit;
$node->start;

is(query($node, 'SELECT count(*) FROM events'), 11_050, 'only the committed rows are left');
matches_model($node, 'they are intact');
like(error_of($node, 'CALL write(43, 1)'), qr/23505/, 'a recovered row still refuses a duplicate');
is(error_of($node, 'CALL write(41, 100); CALL write(42, 1)'), '', 'lost rows can be written again');

for my $size (10, 3000) {
    query($node, "CALL stream_until_merging($size)");
    $node->stop('immediate');
    $node->start;
    matches_model($node, "a crash while merging writes of $size rows loses nothing");
}

query($node, 'CALL stream_until_merging(10)');
ok(wait_for_merging($node), 'merging resumes');

query($node, "SELECT asof.compact('events'); CALL write(0, 1)");
$node->stop('immediate');
$node->start;
matches_model($node, 'a compacted table is recovered');

query($node, 'CALL change(1); CALL prune(10)');
$unfinished = $node->background_psql('postgres');
$unfinished->query_safe('BEGIN; CALL change(2); CALL prune(30)');
query($node, 'CREATE TABLE flushes_wal ()');
$node->stop('immediate');
$unfinished->quit;
$node->start;
matches_model($node, 'only the committed changes and prune are left');
like(error_of($node, 'CALL write(9, 1)'), qr/below the horizon 10\b/, 'and their horizon');

done_testing();
