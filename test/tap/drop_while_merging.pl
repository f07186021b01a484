# The merger never stands in the way of a DROP or a shutdown, and survives them.

use v5.20;
use warnings;
use experimental 'signatures';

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

# At this pace the merger's vacuum would take minutes.
sub start_slow_vacuum () {
    query($node, <<'SQL');
DROP DATABASE IF EXISTS doomed;
CREATE DATABASE doomed;
ALTER DATABASE doomed SET vacuum_cost_delay = 100;
ALTER DATABASE doomed SET vacuum_cost_limit = 1;
\connect doomed
CREATE EXTENSION asof_fdw;
CREATE FOREIGN TABLE events (
  id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'), payload bytea) SERVER asof;
INSERT INTO events SELECT i, 1, sha512(int4send(i)) FROM generate_series(1, 80000) i;
DELETE FROM events WHERE id % 2 = 0;
SQL
    return $node->poll_query_until('doomed', <<'SQL') || die 'no vacuum began';
SELECT count(*) = 1 FROM pg_stat_progress_vacuum JOIN pg_stat_activity USING (pid)
WHERE backend_type = 'asof_fdw merger' AND relid = 'asof_storage.public_events_blocks'::regclass
SQL
}
for my $statement ('TRUNCATE events', 'DROP DATABASE doomed') {
    start_slow_vacuum();
    is(error_of($node, "SET lock_timeout = '20s'; $statement", $statement =~ /DATABASE/ ? 'postgres' : 'doomed'),
        '', "$statement, during its vacuum");
}
start_slow_vacuum();
ok($node->stop('smart'), 'nor does it hold up a shutdown');
$node->start;

create_events($node);
query($node, 'CALL stream_until_merging(10)');
ok(wait_for_merging($node), 'other tables are still merged');
matches_model($node, 'and keep their rows');
unlike(slurp_file($node->logfile), qr/terminated by signal|deadlock detected/,
    'no process crashed or deadlocked');

done_testing();
