# Vacuum moves and removes the tuples whose places a session remembers.

use v5.20;
use warnings;

use AsofTest qw(start_node matches_model query);
use Test::More;
use Workload qw(create_workload);

my $node = start_node('main');
create_workload($node);

# Compacting leaves dead blocks in front of the live ones, so that VACUUM FULL has to move those.
query($node, "CALL stream(1, 10, 2000); SELECT asof.compact('events'); CALL stream(11, 13, 500)");
my $reader = $node->background_psql('postgres');
matches_model($reader, 'a session learns where the blocks are');

query($node, 'VACUUM FULL');
matches_model($reader, 'it finds them after VACUUM FULL');
matches_model($node,   'so does a new session');

$reader->query_safe('CALL stream(14, 16, 2000)');
query($node, "SELECT asof.compact('events'); VACUUM FREEZE; CALL stream(17, 19, 5000)");
matches_model($reader, 'it is not misled by new blocks in the old places');

query($node, 'VACUUM FULL; REINDEX DATABASE postgres');
$reader->query_safe("SELECT asof.compact('events')");
matches_model($reader, 'moved blocks can be merged');

my $faults = 'CALL catch_up(); SELECT * FROM faults LIMIT 10';
query($node, 'CALL work(1, 15)');
$reader->query_safe($faults);
query($node, "CALL work(2, 5, 'record', 1); VACUUM FULL; CALL work(3, 5, 'record', 1)");
is($reader->query_safe($faults), '', 'commit indexes, catalogs and jobs are found again too');
$reader->quit;

done_testing();
