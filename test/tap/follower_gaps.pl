# Around DDL that the stream does not report, every checkpoint is a state that the source had, and no
# more transactions fall into a gap than must. ASOF_SEED and ASOF_ROUNDS pick the random rounds.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query);
use FollowerTest qw(start_target follow await job);
use IPC::Run;
use Test::More;

my $node = start_target('node', 'synchronous_commit = local', 'wal_writer_delay = 10ms');

# Each step is a transaction, which notes the published rows that it leaves.
query($node, <<'SQL');
CREATE UNLOGGED TABLE states (step serial, xid bigint, state text);
-- Whoever holds advisory lock 1 halts a copy at its first table.
CREATE DOMAIN gated AS int CHECK (pg_advisory_xact_lock_shared(1)::text = '');

CREATE FUNCTION rows_of(name name, source text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE format(
    $q$SELECT %L || jsonb_strip_nulls(to_jsonb(r) - '{_at,_checkpoint,_deleted,_valid}'::text[])::text FROM %s$q$,
    name, source);
END $$;

CREATE PROCEDURE play(steps text[], pause float8 DEFAULT 0) LANGUAGE plpgsql AS $$
DECLARE
  step text;
BEGIN
  SET search_path = s, public;
  FOREACH step IN ARRAY steps LOOP
    EXECUTE step;
    INSERT INTO states (xid, state)
    SELECT txid_current(), string_agg(line, ' ' ORDER BY line) FROM pg_publication_tables,
      rows_of(tablename, format('%I.%I r WHERE %s', schemaname, tablename, coalesce(rowfilter, 'true'))) line
    WHERE schemaname = 's';
    COMMIT;
    PERFORM pg_sleep(pause * random());
  END LOOP;
END $$;

-- For each checkpoint: the step that it is, "gap" or "copy" for the state after some step, or "WRONG".
CREATE FUNCTION story(OUT story text) LANGUAGE plpgsql AS $$
BEGIN
  SELECT string_agg(coalesce((
    SELECT CASE WHEN c.xid IS NOT NULL THEN (step - 1)::text WHEN label LIKE 'gap:%' THEN 'gap' ELSE 'copy' END
    FROM states WHERE state = recorded AND xid = coalesce(c.xid, xid) LIMIT 1), 'WRONG'), ' ' ORDER BY checkpoint)
  INTO story
  FROM job.commits c, LATERAL (
    SELECT string_agg(line, ' ' ORDER BY line)
    FROM pg_class, rows_of(relname, format('job.%I(%s) r', relname || '_at', checkpoint)) line
    WHERE relnamespace = 'job'::regnamespace AND relkind = 'f' AND relname <> 'commits') history (recorded)
  WHERE checkpoint > 0;
END $$;
SQL

sub play_sql ($steps, $pause = 0) {
    return 'CALL play(ARRAY[' . join(', ', map { "\$\$$_\$\$" } @$steps) . "], $pause)";
}

sub start ($publication) {
    query($node, "CALL asof.unfollow('job'); DROP SCHEMA job, s CASCADE; DROP PUBLICATION job") if job($node, 'job', 'true');
    query($node, <<"SQL" . play_sql(['SELECT']));
CREATE SCHEMA s;
SET search_path = s, public;
CREATE TABLE clock (id int PRIMARY KEY, n public.gated);
CREATE TABLE t (id int PRIMARY KEY, v int);
CREATE TABLE p (id int PRIMARY KEY, v int) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1, 2, 3);
INSERT INTO clock VALUES (1, 0), (2, 0);
INSERT INTO t VALUES (1, 1), (2, 2);
INSERT INTO p TABLE t;
CREATE PUBLICATION job FOR $publication WITH (publish_via_partition_root);
TRUNCATE states RESTART IDENTITY;
SQL
    return follow($node, 'job', $node);
}

sub story () {
    my $end = query($node, 'SELECT pg_current_wal_insert_lsn()');
    await($node, "SELECT acked_lsn >= '$end' AND state = 'streaming' OR state = 'error' FROM asof.jobs", 'true');
    return query($node, "SELECT concat(story(), ' ' || last_error) FROM asof.jobs");
}

# The job is paused meanwhile, so it has only the stream and the last catalog to go by.
sub tells ($name, $wanted, @steps) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $before = job($node, 'job', 'checkpoint');
    my $first = query($node, "CALL asof.pause('job'); SELECT max(step) - 1 FROM states");
    query($node, play_sql(\@steps) . "; CALL asof.resume('job'); SELECT pg_logical_emit_message(true, 'wake', '')");
    my @told = split / /, story();
    return is(join(' ', map { /^\d+$/ ? $_ - $first : $_ } @told[ $before .. $#told ]), $wanted, $name);
}

my $tick = 'UPDATE clock SET n = n + 1 WHERE id = 1';
my $attach = 'ALTER TABLE p ATTACH PARTITION';

start('TABLE clock, t, p');
tells('one partition truncated', 'gap', 'TRUNCATE p1; INSERT INTO p VALUES (3)', $tick);
tells('and filled as it was', 'gap', 'TRUNCATE p1', $tick, 'INSERT INTO p VALUES (3)');
tells('which a TRUNCATE of them all hides', 'gap', 'TRUNCATE p1', $tick, 'TRUNCATE p');
tells('a TRUNCATE of them all is reported', '1 2 3', 'TRUNCATE p', $tick, 'INSERT INTO p VALUES (1)');
tells('so is all of a new partition', '1 3 4',
    $tick, 'CREATE TABLE p2 PARTITION OF p FOR VALUES IN (4)', 'INSERT INTO p VALUES (4)', $tick);
tells('an empty table attached', '1 3', $tick, "CREATE TABLE p3 (LIKE p); $attach p3 FOR VALUES IN (5)", $tick);
tells('one attached with a row', 'gap',
    "CREATE TABLE p4 (LIKE p); INSERT INTO p4 VALUES (6); $attach p4 FOR VALUES IN (6)", $tick);
tells('which is deleted again', 'gap',
    "CREATE TABLE p5 (LIKE p); INSERT INTO p5 VALUES (7); $attach p5 FOR VALUES IN (7)", $tick, 'DELETE FROM p5');
tells('detached and attached again', 'gap', 'ALTER TABLE p DETACH PARTITION p1', $tick, "$attach p1 FOR VALUES IN (1)");
tells('a partition that came and went', '1 gap', $tick,
    'CREATE TABLE p6 PARTITION OF p FOR VALUES IN (8); INSERT INTO p VALUES (8)', 'DROP TABLE p6', $tick);
tells('a row filter that came and went', 'gap', 'ALTER PUBLICATION job SET TABLE clock, p, t WHERE (id > 1)',
    "UPDATE t SET v = 7; $tick", 'ALTER PUBLICATION job SET TABLE clock, p, t; ALTER TABLE t ADD y int');
tells('a rewrite of a column that is then dropped', 'gap', 'ALTER TABLE t ALTER y TYPE int USING 9', $tick, 'ALTER TABLE t DROP y');
tells('a rewrite whose values are overwritten', 'gap', 'ALTER TABLE t ALTER v TYPE int USING -v', $tick, 'UPDATE t SET v = 0');
tells('or hidden by a wider type', 'gap',
    'ALTER TABLE t ALTER v TYPE int USING 9', $tick, 'UPDATE t SET v = 1', 'ALTER TABLE t ALTER v TYPE bigint', $tick);
tells('a default that came and went', '1 gap',
    $tick, 'ALTER TABLE t ADD z int DEFAULT 1', 'UPDATE t SET v = 2 WHERE id = 1', 'ALTER TABLE t DROP z');
tells('a default, without a change to its table', '1 3 4 5',
    $tick, 'ALTER TABLE t ADD a int DEFAULT 1', $tick, "ALTER TABLE t ADD b int DEFAULT 2; $tick", 'UPDATE t SET v = 2');
tells('a rewrite of a table that is then dropped', 'gap',
    'ALTER TABLE t ALTER v TYPE bigint USING 9', $tick, 'UPDATE t SET v = 4', 'DROP TABLE t', $tick);
tells('whose name is then used for a while', '1 gap', $tick,
    "CREATE TABLE t (id int PRIMARY KEY); ALTER PUBLICATION job ADD TABLE t; INSERT INTO t VALUES (1); $tick", 'DROP TABLE t');
tells('a table that joins with rows', '1 gap', $tick,
    'CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1); ALTER PUBLICATION job ADD TABLE u;'
      . "INSERT INTO u VALUES (2); $tick");

for my $publication ('ALL TABLES', 'TABLES IN SCHEMA s') {
    start($publication);
    tells("$publication: a new table, and a TRUNCATE", '2 3 4', 'CREATE TABLE u (id int PRIMARY KEY, v text)',
        "INSERT INTO u VALUES (1); ALTER TABLE clock ADD a int DEFAULT 1; $tick", 'TRUNCATE t', 'INSERT INTO u VALUES (2)');
}
tells('ordinary migrations', '1 9 10', $tick, 'CREATE INDEX ON clock (n); CREATE INDEX ON p (v)',
    'CLUSTER clock USING clock_pkey; CLUSTER p1 USING p1_pkey; CLUSTER u USING u_pkey',
    'ANALYZE t, p', 'GRANT SELECT ON t TO PUBLIC; GRANT SELECT (n) ON clock TO PUBLIC', 'ALTER TABLE t ADD w text',
    'ALTER TABLE t ADD CHECK (v < 99), ADD UNIQUE (v); ALTER TABLE clock ALTER n SET NOT NULL',
    'CREATE TABLE p2 PARTITION OF p FOR VALUES IN (4)', 'INSERT INTO p VALUES (4)', $tick);
tells('changed while unlogged, and then truncated', 'gap',
    q{ALTER TABLE u SET UNLOGGED; UPDATE u SET v = 'b'; ALTER TABLE u SET LOGGED}, $tick, 'TRUNCATE u');
tells('a table that leaves', 'gap', 'ALTER TABLE clock SET SCHEMA public', 'INSERT INTO t VALUES (1)');
tells('and returns with rows', 'gap', 'ALTER TABLE clock SET SCHEMA s', 'INSERT INTO t VALUES (2)');
tells('a table that comes from another schema', 'gap',
    'CREATE TABLE public.w (id int PRIMARY KEY); INSERT INTO w VALUES (1); ALTER TABLE w SET SCHEMA s;'
      . "INSERT INTO w VALUES (2); $tick");

sub in_background ($sql) {
    return IPC::Run::start([ qw(psql -Xq -d), $node->connstr('postgres'), map { ('-c', $_) } @$sql ], '>', '/dev/null', '2>&1');
}

# A partition is attached after a copy's point, but before its table is read.
start('TABLES IN SCHEMA s');
query($node, 'CREATE TABLE late (LIKE s.p); INSERT INTO late VALUES (9)');
my $gate = in_background([ 'SELECT pg_advisory_lock(1)',
    q{CALL await($$SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted$$, '1')},
    play_sql(["$tick; ALTER TABLE late SET SCHEMA s; $attach late FOR VALUES IN (9)"]) ]);
await($node, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1", 1);
query($node, "CALL asof.resync('job')");
$gate->finish;
is(story(), 'copy gap', 'a copy leaves out a partition that came later');

# Some DDL commits during every wait for the running transactions.
my $busy = in_background([ <<'SQL' ]);
DO $$ BEGIN
  FOR n IN 1..300 LOOP
    EXECUTE format('CREATE TABLE s.busy%s (id int PRIMARY KEY)', n);
    PERFORM pg_sleep(0.1);
    COMMIT;
    EXIT WHEN (SELECT count(*) FROM job.commits WHERE label LIKE 'resync%') = 2;
  END LOOP;
END $$
SQL
await($node, "SELECT to_regclass('s.busy1') IS NOT NULL", 'true');
query($node, "CALL asof.resync('job')");
$busy->finish;
is(query($node, "SELECT to_regclass('s.busy300')"), '', 'a copy gets its turn while DDL goes on');

# The ALTER TABLE has the lowest id, but waits for a transaction that lacks its column.
start('TABLE clock, t, p');
query($node, "CALL asof.pause('job')");
my $slow = in_background([ play_sql([ 'SELECT txid_current(); DO $d$ BEGIN WHILE (SELECT count(*) FROM states) < 3 LOOP '
    . 'PERFORM pg_sleep(0.01); END LOOP; END $d$; ALTER TABLE t ADD a int DEFAULT 1' ]) ]);
await($node, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND backend_xid IS NOT NULL", 1);
query($node, play_sql([ $tick, 'UPDATE t SET v = 5' ]));
$slow->finish;
query($node, play_sql([$tick]) . "; CALL asof.resume('job')");
is(story(), '1 2 4', 'a default that is later than its id says');

# The stream brings a transaction that waits for a standby, and whose DDL nobody can see yet.
query($node, "ALTER SYSTEM SET synchronous_standby_names = 'nobody'");
$node->restart;
my $waiting = in_background([ 'SET synchronous_commit = on', play_sql(["$tick; TRUNCATE p1"]) ]);
is(await($node, "SELECT last_error LIKE '%synchronous standbys%' FROM asof.jobs", 'true'), 'true', 'the job waits for it');
query($node, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
$waiting->finish;
is(story(), '1 2 4 gap', 'and then finds the DDL');

my $first = $ENV{ASOF_SEED} // 1;
for my $seed ($first .. $first + ($ENV{ASOF_ROUNDS} // 1) - 1) {
    srand $seed;
    start('TABLES IN SCHEMA s');
    my @steps = map {
        my $id = 10 + $_;
        my @kinds = (
            ([ $tick, 'UPDATE t SET v = v + 1', 'UPDATE p SET v = coalesce(v, 0) + 1' ]) x 3,
            [ 'TRUNCATE p1', $tick, 'INSERT INTO p VALUES (1, 0)' ],
            [ 'TRUNCATE t; INSERT INTO t VALUES (1, 0)' ],
            [ "CREATE TABLE q$id PARTITION OF p FOR VALUES IN ($id)", "INSERT INTO p VALUES ($id, 0)" ],
            [ "CREATE TABLE public.q$id (LIKE p); INSERT INTO q$id VALUES ($id, 0); $attach q$id FOR VALUES IN ($id)" ],
            [ 'ALTER TABLE p DETACH PARTITION p1; ALTER TABLE p1 SET SCHEMA public', $tick, 'UPDATE p1 SET v = -1',
              "ALTER TABLE p1 SET SCHEMA s; $attach p1 FOR VALUES IN (1, 2, 3)" ],
            [ "CREATE TABLE u$id (id int PRIMARY KEY)", "INSERT INTO u$id VALUES (1); $tick" ],
            [ "ALTER TABLE clock ADD c$id int DEFAULT $id" ],
            [ 'ALTER TABLE t SET SCHEMA public', 'UPDATE t SET v = -1', $tick, 'ALTER TABLE t SET SCHEMA s' ],
        );
        (@{ $kinds[ rand @kinds ] }, $tick);
    } 1 .. 12;
    query($node, play_sql(\@steps, $seed % 2 ? 0.04 : 0.004));
    my $story = story();
    note $story;
    like($story, qr/^(?:(?:\d+|gap|copy) ?)+$/, "seed $seed: every checkpoint is right while the job runs");
}

done_testing();
