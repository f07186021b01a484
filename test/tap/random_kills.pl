# kill -9 at random moments of each kind of work. ASOF_KILLS says how often, and ASOF_SEED picks the
# work and the moments.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Time::HiRes qw(sleep);
use Workload qw(create_workload start_work is_whole leaks_nothing @STEPS);

my @aims  = ('merge', @STEPS);
my $kills = $ENV{ASOF_KILLS} // @aims;
srand($ENV{ASOF_SEED} // 1);

# Loads spill to temporary files, and pages that are not committed reach the disk.
my $node = start_node('main', 'restart_after_crash = on', 'maintenance_work_mem = 1MB',
    'shared_buffers = 2MB', 'log_min_messages = error');
create_workload($node);
query($node, <<'SQL');
-- A merger at work if one is wanted and comes soon, and otherwise the main session.
CREATE FUNCTION victim(merger boolean) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
  found_pid integer;
BEGIN
  FOR i IN 1..CASE WHEN merger THEN 500 ELSE 0 END LOOP
    SELECT pid INTO found_pid FROM pg_stat_activity WHERE query LIKE 'merging %' AND state = 'active';
    EXIT WHEN FOUND;
    PERFORM pg_stat_clear_snapshot(), pg_sleep(0.001);
  END LOOP;
  RETURN coalesce(found_pid, (SELECT pid FROM pg_stat_activity WHERE query LIKE 'CALL work(%0.7)'));
END $$;
SQL

my %struck;
for my $kill (1 .. $kills) {
    my $aim    = $aims[ $kill % @aims ];
    my $seed   = int rand 1e9;
    my $offset = -s $node->logfile;
    my $step   = $aim eq 'merge' ? 'load' : $aim;
    my @sessions = (
        start_work($node, "$seed, 1000000, 'aside', 1", \my $aside),
        start_work($node, "$seed, 1000000, '$step', 0.7", \my $main));
    sleep rand 0.1;
    kill 'KILL', query($node, "SELECT victim('$aim' = 'merge')") or die "no victim:\n$main";
    $_->finish for @sessions;
    $node->wait_for_log('ready to accept connections', $offset);

    my $was_merging = slurp_file($node->logfile, $offset) =~ /was running: merging/;
    my $during = $was_merging ? 'merge' : ($main =~ /began (\w+)/g)[-1];
    $struck{$during}++;
    my $acknowledged = join ',', "$main$aside" =~ /committed (\d+)/g;
    is(query($node, "SELECT unnest('{$acknowledged}'::bigint[]) EXCEPT SELECT n FROM journal")
          . join('', "$main$aside" =~ /ERROR.*/g),
        '', "kill $kill: no statement failed before it, and no commit is lost");
    is_whole($node, "kill $kill, during $during: the tables are as their models") or last;
    # This keeps the next comparison small.
    query($node, "DELETE FROM journal; INSERT INTO journal (statement) VALUES (take_step('prune'))");
}
note 'struck: ', join ', ', map { "$_ $struck{$_}" } sort keys %struck;
ok($struck{merge} && $struck{index}, 'kills struck a merge and an index build') if $kills >= 40;

leaks_nothing($node, 'no storage has leaked');
unlike(slurp_file($node->logfile), qr/terminated by signal (?!9:)|PANIC|ERROR/, 'nothing else failed');

done_testing();
