# Segments are merged although nobody asks for it.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query summary wait_for_merging);
use Test::More;

my $writes = 2000;
my $few    = $writes / 10;

my $node = start_node('main');
create_events($node);

query($node, "CALL stream(1, $writes, 10)");
ok(wait_for_merging($node), 'merging comes to an end');
cmp_ok(summary($node, 'segment_count'), '<', $few, 'few segments are left');
matches_model($node, 'merging changed no row');

$node->restart;
query($node, "CALL stream($writes + 1, 2 * $writes, 1)");
ok(wait_for_merging($node), 'merging comes to an end after a restart');
cmp_ok(summary($node, 'segment_count'), '<', $few, 'few segments are left after a restart');
matches_model($node, 'merging old and new segments changed no row');

done_testing();
