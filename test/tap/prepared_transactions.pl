# A prepared write stays in flight across merges and restarts.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query error_of);
use Test::More;
use Workload qw(create_workload is_whole @STEPS);

my $node = start_node('main', 'max_prepared_transactions = 2');
create_events($node);
query($node, <<'SQL');
CALL stream(1, 10, 100);
BEGIN; CALL write(11, 3000); PREPARE TRANSACTION 'kept';
BEGIN; CALL write(12, 30); PREPARE TRANSACTION 'dropped';
CALL stream(13, 100, 20);
SELECT asof.compact('events');
SQL
my $prepared_rows = 'SELECT count(*) FROM events WHERE cp IN (11, 12)';
is(query($node, $prepared_rows), 0, 'prepared rows are hidden');

$node->restart;
query($node, "CALL stream(101, 150, 20); SELECT asof.compact('events')");
$node->stop('immediate');
$node->start;
query($node, "CALL stream(151, 200, 20); SELECT asof.compact('events')");

my $reader = $node->background_psql('postgres');
matches_model($reader, 'they are still hidden after a restart and a crash');
like(error_of($node, "SET lock_timeout = '100ms'; CALL write(11, 1)"),
    qr/55P03/, 'a duplicate waits for the prepared transaction');

query($node, "COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'dropped'");
is(query($node, $prepared_rows), 3000, 'the committed rows appear');
matches_model($reader, 'a session that read before sees them');
$reader->quit;
like(error_of($node, 'CALL write(11, 1)'), qr/23505/, 'they refuse a duplicate');
is(error_of($node, 'CALL write(12, 30)'), '', 'the rolled back rows can be written again');

query($node, "SELECT asof.compact('events')");
matches_model($node, 'merging takes in the late commit');

query($node, "BEGIN; CALL change(1); PREPARE TRANSACTION 'changed'");
$node->stop('immediate');
$node->start;
query($node, 'CALL stream(201, 230, 20)');
matches_model($node, 'prepared changes are hidden');
like(error_of($node, "SET lock_timeout = '100ms'; DELETE FROM events WHERE id = 0"),
    qr/55P03/, 'another change waits for them');
query($node, "COMMIT PREPARED 'changed'");
matches_model($node, 'they outlast a crash and merging');

query($node, "BEGIN; CALL prune(100); PREPARE TRANSACTION 'pruned'; ROLLBACK PREPARED 'pruned'");
is(error_of($node, 'CALL write(0, 1)'), '', 'a prune that is rolled back leaves no horizon');
query($node, "BEGIN; CALL prune(100); PREPARE TRANSACTION 'pruned'; COMMIT PREPARED 'pruned'");
like(error_of($node, 'CALL write(-1, 1)'), qr/below the horizon 100/, 'one that commits does');
matches_model($node, 'and removes its rows');

query($node, "CREATE DATABASE every;\n\\connect every\nCREATE EXTENSION asof_fdw");
create_workload($node, 'every');
for my $outcome (qw(ROLLBACK COMMIT)) {
    query($node, join(';', 'BEGIN', (map { "INSERT INTO journal (statement) VALUES (take_step('$_'))" } @STEPS),
        "PREPARE TRANSACTION 'every'"), 'every');
    $node->stop('immediate');
    $node->start;
    is_whole($node, 'prepared work of every kind, on every kind of table, is hidden', 'every');
    query($node, "$outcome PREPARED 'every'", 'every');
    is_whole($node, "and follows $outcome PREPARED", 'every');
}

done_testing();
