# Kills the worker, the target and the source while pgbench runs. ASOF_KILLS says how often, and
# ASOF_SEED picks the moments.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query);
use FollowerTest qw(start_source start_target follow await job agrees);
use IPC::Run;
use Test::More;
use Time::HiRes qw(sleep);

my $kills = $ENV{ASOF_KILLS} // 4;
srand($ENV{ASOF_SEED} // 1);

my $source = start_source('source');
# Commits that are not flushed are then lost by a kill, unless the follower flushes its own.
my $target = start_target('target', 'restart_after_crash = on', 'synchronous_commit = off',
    'wal_writer_delay = 10s');

# pgbench's own tables, small, and with a key for the history.
query($source, <<'SQL');
CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int DEFAULT 0);
CREATE TABLE pgbench_tellers (tid int PRIMARY KEY, tbalance int DEFAULT 0);
CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int DEFAULT 0);
CREATE TABLE pgbench_history (id bigserial PRIMARY KEY, tid int, bid int, aid int, delta int, mtime timestamp);
INSERT INTO pgbench_branches VALUES (1);
INSERT INTO pgbench_tellers SELECT generate_series(1, 10);
INSERT INTO pgbench_accounts SELECT generate_series(1, 100000);
CREATE PUBLICATION bank FOR ALL TABLES;
SQL

my $load;
sub start_load () {
    $load = IPC::Run::start([ qw(pgbench -n -c 2 -R 500 -T 600), $source->connstr('postgres') ],
        '>', '/dev/null', '2>&1');
    return;
}

# The slot is read first, and acked_lsn never falls.
sub slot_is_behind ($name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $slot = query($source, 'SELECT confirmed_flush_lsn FROM pg_replication_slots');
    return is(job($target, 'bank', "acked_lsn >= '$slot' AND state IN ('catching_up', 'streaming')"),
        't', "$name: the slot has not passed acked_lsn");
}

sub worker () {
    await($target, 'SELECT pid IS NOT NULL FROM asof.jobs', 'true');
    return job($target, 'bank', 'pid');
}

# An event trigger ends the worker once, between the first table of its copy and the second.
query($target, <<'SQL');
CREATE SEQUENCE made;
CREATE FUNCTION hold() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
  IF nextval('public.made') = 3 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(10); END IF;
END $$;
CREATE EVENT TRIGGER hold ON ddl_command_end WHEN TAG IN ('CREATE FOREIGN TABLE') EXECUTE FUNCTION hold();
SQL
start_load();
follow($target, 'bank', $source);
is(query($target, 'SELECT last_value FROM made'), 7, 'an interrupted first copy starts again');

my @ways = (
    [ 'the worker ended' => sub { kill 'TERM', worker() } ],
    [ 'the worker killed' => sub {
        my $offset = -s $target->logfile;
        kill 'KILL', worker();
        $target->wait_for_log('ready to accept connections', $offset);
    } ],
    [ 'the target killed' => sub { $target->stop('immediate'); $target->start } ],
    [ 'the source killed' => sub {
        $source->stop('immediate');
        $load->kill_kill;
        $source->start;
        start_load();
    } ],
);
for my $kill (1 .. $kills) {
    my ($name, $strike) = @{ $ways[ $kill <= @ways ? $kill - 1 : rand @ways ] };
    # Mostly while it applies changes, and sometimes before it has recovered from the last.
    await($target, 'SELECT checkpoint > ' . job($target, 'bank', 'checkpoint') . ' FROM asof.jobs', 'true')
      if $kill <= @ways || rand() < 0.8;
    sleep rand 0.1;
    $strike->();
    slot_is_behind("kill $kill, $name");
}
$load->kill_kill;
$source->poll_query_until('postgres', "SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'");

agrees($source, $target, "bank.pgbench_$_->[0]", $_->[1], "pgbench_$_->[0]", "the last state of $_->[0] is the source's")
  for [ history => 'id, tid, aid, delta, mtime' ], [ accounts => 'aid, abalance' ], [ tellers => 'tid, tbalance' ];

# Each checkpoint moves all four totals by the same amount, if it holds one whole transaction.
is(query($target, <<'SQL'), 't|0|t', 'the bank balances at every checkpoint');
WITH moves AS (
  SELECT _checkpoint, 'a' AS book, abalance - lag(abalance, 1, 0) OVER (PARTITION BY aid ORDER BY _checkpoint) AS move
    FROM bank.pgbench_accounts
  UNION ALL SELECT _checkpoint, 't', tbalance - lag(tbalance, 1, 0) OVER (PARTITION BY tid ORDER BY _checkpoint)
    FROM bank.pgbench_tellers
  UNION ALL SELECT _checkpoint, 'b', bbalance - lag(bbalance, 1, 0) OVER (ORDER BY _checkpoint)
    FROM bank.pgbench_branches
  UNION ALL SELECT _checkpoint, 'h', delta FROM bank.pgbench_history
), books AS (SELECT _checkpoint AS checkpoint, book, sum(move) AS move FROM moves GROUP BY 1, 2)
SELECT count(*) > 100,
       count(*) FILTER (WHERE amounts <> 1 OR id IS NULL OR books IS NULL
                        OR checkpoint > 0 AND (books <> 4 OR operations <> 4)),
       count(*) = (SELECT txns_applied + 1 FROM asof.jobs)
FROM (SELECT checkpoint, count(*) AS books, count(DISTINCT move) AS amounts FROM books GROUP BY 1) moved
FULL JOIN bank.commits USING (checkpoint)
SQL
note query($target, "SELECT txns_applied || ' transactions' FROM asof.jobs");

done_testing();
