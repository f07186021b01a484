# A statement that is cancelled, times out or fails halfway leaves its session as good as new, with
# no pin, lock, temporary file or memory kept.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query wait_for_merging);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Workload qw(create_workload);

# The allocator then gives freed memory back, so that the process's size shows what is kept.
local $ENV{GLIBC_TUNABLES} = 'glibc.malloc.mmap_threshold=32768:glibc.malloc.trim_threshold=32768';
my $node = start_node('main', 'maintenance_work_mem = 1MB', 'autovacuum = off', 'jit = off');
create_workload($node);
query($node, <<'SQL');
CREATE EXTENSION pg_buffercache;
CALL work(1, 6, 'load', 1);
CALL work(1, 2, 'update', 1);
CALL work(1, 30, 'record', 1);
CALL catch_up();

-- The cancel is noticed at the next check, wherever in the scan that is.
CREATE FUNCTION cancel_at(n bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN n % 50 <> 49 OR pg_cancel_backend(pg_backend_pid());
END $$;

CREATE FUNCTION interrupted(statement text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  RETURN false;
EXCEPTION WHEN query_canceled OR division_by_zero THEN
  RETURN true;
END $$;
SQL
wait_for_merging($node);

my $keys = 'ARRAY(SELECT i * 7919::bigint % 100003 FROM generate_series(1, 500) i)';
my @statements = (
    'SELECT count(valid) FROM events WHERE cancel_at(id)',
    'SELECT count(*) FROM (SELECT * FROM events WHERE asof.at(valid, 999) ORDER BY id DESC) e WHERE 1 / (id % 50) >= 0',
    "SELECT count(payload) FROM events WHERE id = ANY ($keys) AND asof.at(valid, 999) AND cancel_at(id)",
    "SELECT cancel_at(id) FROM asof.floor_many(NULL::events, $keys, 999)",
    "SELECT payload FROM unnest($keys) k JOIN events e ON e.id = k AND valid @> k WHERE cancel_at(e.cp + k)",
    "SELECT count(*) FROM events WHERE payload >= 'a0' AND payload < 'a4' AND cancel_at(id / 3)",
    'INSERT INTO events SELECT * FROM changes(1000, 200) WHERE cancel_at(id)',
    'UPDATE events SET payload = NULL WHERE cancel_at(id)',
    'SELECT count(*) FROM commits WHERE cancel_at(checkpoint)',
    'SELECT count(*) FROM objects WHERE cancel_at(object_seq::bigint)',
);
# Each goes on until its time is up, so that the timeouts fall all over it.
my @endless = map { "DO \$\$ BEGIN LOOP $_; END LOOP; END \$\$" }
  'PERFORM count(valid) FROM events',
  "PERFORM FROM asof.floor_many(NULL::events, $keys, 999)",
  "INSERT INTO events SELECT i, nextval('clock'), repeat('x', 200) FROM generate_series(1, 9000) i",
  'UPDATE events SET payload = md5(payload)',
  "PERFORM asof.compact('events'), asof.prune('events', nextval('clock'))",
  "PERFORM asof.verify('events')",
  "PERFORM take_step('index')",
  "PERFORM take_step('record')";

my $session = $node->background_psql('postgres', on_error_stop => 0);
my $pid     = $session->query_safe('SELECT pg_backend_pid()');

sub errors_of ($sql) {
    $session->query($sql);
    my $messages = $session->{stderr};
    $session->{stderr} = '';
    return $messages;
}

# Gives the count of statements that were interrupted, and any other message.
sub interrupt_all ($rounds) {
    my $messages = '';
    for my $timeout (5 .. 4 + $rounds) {
        $messages .= errors_of(join ";\n", @statements,
            map { "BEGIN; SET LOCAL statement_timeout = $timeout; $_; ROLLBACK" } @endless) . "\n";
    }
    my $count = $messages =~ s/^.*ERROR:  (?:canceling statement|division by zero).*//mg;
    return $count . join '', $messages =~ /^.*(?:ERROR|WARNING).*/mg;
}

sub kilobytes () { return slurp_file("/proc/$pid/status") =~ /^RssAnon:\s*(\d+)/m ? $1 : die 'no RssAnon'; }
my $in_contexts = 'SELECT sum(used_bytes) FROM pg_backend_memory_contexts';
my $pinned      = <<'SQL';
SELECT count(*) FROM pg_buffercache b JOIN pg_class c ON b.relfilenode = c.relfilenode
WHERE pinning_backends > 0 AND relnamespace = 'asof_storage'::regnamespace
SQL

$session->query_safe('SET client_min_messages = warning; \set SHOW_CONTEXT never');
is(interrupt_all(10), 10 * (@statements + @endless), 'statements are interrupted');
my ($resident, $used) = (kilobytes(), $session->query_safe($in_contexts));
is(interrupt_all(20), 20 * (@statements + @endless), 'again and again, with no warning of a leak');
cmp_ok($session->query_safe($in_contexts) - $used, '<', 100_000, 'memory contexts do not grow');
cmp_ok(kilobytes() - $resident, '<', 1000, 'nor does the process');
is(query($node, "SELECT count(*) FROM pg_locks WHERE pid = $pid UNION ALL SELECT count(*) FROM pg_ls_tmpdir()"),
    "0\n0", 'no lock or temporary file is kept');

$session->query_safe('BEGIN; DECLARE open CURSOR FOR SELECT id FROM events ORDER BY id, cp; MOVE 100 open');
is($session->query_safe('SELECT interrupted($q$' . $_ . '$q$)'), 't', "in a subtransaction: $_") for @statements;
ok($node->poll_query_until('postgres', $pinned, '0'), 'the open transaction and its cursor pin nothing');
is($session->query_safe('FETCH open'), query($node, 'SELECT id FROM model ORDER BY id, cp OFFSET 100 LIMIT 1'),
    'the cursor goes on');
$session->query_safe("COMMIT; INSERT INTO journal (statement) VALUES (take_step('load')), (take_step('record'))");
is($session->query_safe('CALL catch_up(); TABLE faults'), '',
    'and so does the session, with nothing of those statements left');
$session->quit;

done_testing();
