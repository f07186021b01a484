# Writers merge what no background worker can.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query summary);
use Test::More;

my $writes = 2000;
my $few    = $writes / 10;

my $node = start_node('main', 'max_worker_processes = 0');
create_events($node);

query($node, "CALL stream(1, $writes, 10)");
cmp_ok(summary($node, 'segment_count'), '<', $few, 'segments stay few without a worker slot');
matches_model($node, 'merging changed no row');

my $writer = $node->background_psql('postgres');
$writer->query_safe(<<"SQL");
BEGIN;
DO \$\$ BEGIN FOR cp IN $writes + 1..2 * $writes LOOP CALL write(cp, 2); END LOOP; END \$\$
SQL
cmp_ok(
    $writer->query_safe("SELECT segment_count FROM asof.tables WHERE relation = 'events'::regclass"),
    '<', 2 * $few, 'a transaction merges its own segments');
matches_model($writer, 'the transaction sees all its rows');
matches_model($node,   'nobody else sees them');

$writer->query_safe('ROLLBACK');
matches_model($writer, 'a rollback undoes the merges with the writes');
$writer->quit;

done_testing();
