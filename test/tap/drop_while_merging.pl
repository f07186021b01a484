# The merger never stands in the way of a DROP, and survives it.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query error_of wait_for_merging);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');

# The size decides whether the DROP meets a merger that is starting, working or finishing.
for my $size (10, 2000, 10_000) {
    for my $drop ('DROP FOREIGN TABLE events CASCADE', 'TRUNCATE events', 'DROP DATABASE doomed') {
        query($node, 'DROP DATABASE IF EXISTS doomed; CREATE DATABASE doomed');
        query($node, 'CREATE EXTENSION asof_fdw', 'doomed');
        create_events($node, 'doomed');
        my $leave = $drop =~ /DATABASE/ ? '\connect postgres' : '';
        is(error_of($node, "CALL stream_until_merging($size);\n$leave\n$drop", 'doomed'),
            '', "$drop, with writes of $size rows");
        next if $drop !~ /TRUNCATE/;

        $node->poll_query_until('doomed', 'SELECT NOT merging FROM asof.tables')
          or die 'merging never ended';
        is(query($node, 'SELECT count(*) FROM events', 'doomed'), 0, 'no merge brings rows back');
    }
}

create_events($node);
query($node, 'CALL stream_until_merging(10)');
ok(wait_for_merging($node), 'other tables are still merged');
matches_model($node, 'and keep their rows');
unlike(slurp_file($node->logfile), qr/terminated by signal|deadlock detected/,
    'no process crashed or deadlocked');

done_testing();
