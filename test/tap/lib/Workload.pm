# Random work on a history table, a commit index, an object catalog and a job.
#
# Each transaction only writes in a journal what it would do to the plain tables. So nearly all the
# time, and with it any fault that strikes at random, falls in asof_fdw's own code.
package Workload;

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(create_events query);
use Exporter 'import';
use IPC::Run;
use Test::More;

our @EXPORT_OK = qw(create_workload start_work is_whole leaks_nothing @STEPS);

our @STEPS = qw(load stream update delete prune rewind compact index record);

sub create_workload ($node, $database = 'postgres') {
    create_events($node, $database);
    return query($node, <<'SQL' =~ s/:steps/'{@{[ join ',', @STEPS ]}}'/r, $database);
SELECT asof.create_commit_index('commits'), asof.create_object_catalog('objects');
SELECT asof.new_job('own', '1', 'db', 'slot', 'publication');
CREATE TABLE recorded (n integer PRIMARY KEY);
CREATE TABLE journal (n bigserial PRIMARY KEY, statement text, done boolean DEFAULT false);
CREATE SEQUENCE clock START 100;

-- Does one step, and returns the statement that does the same to the plain tables.
CREATE FUNCTION take_step(step text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  now bigint := nextval('clock');
  size integer := CASE step WHEN 'load' THEN 2000 + random() * 10000 ELSE 1 + random() * 200 END;
  remainder integer := 1 + random() * 5;
  last integer;
  statement text;
BEGIN
  CASE step
  WHEN 'load', 'stream' THEN
    statement := format('INSERT INTO %%s SELECT * FROM changes(%s, %s)', now, size);
  WHEN 'aside' THEN  -- on keys that no update or deletion meets, so it may overlap them
    statement := format('INSERT INTO %%s SELECT -id, cp, payload FROM changes(%s, 5)', now);
  WHEN 'update' THEN
    statement := format('UPDATE %%s SET payload = md5(payload) WHERE mod(id, 7) = %s', remainder);
  WHEN 'delete' THEN
    statement := format('DELETE FROM %%s WHERE mod(id, 23) = %s', remainder);
  WHEN 'prune' THEN
    SELECT greatest(horizon::bigint, now - 10) INTO now FROM asof.tables WHERE relation = 'events'::regclass;
    PERFORM asof.prune('events', now);
    RETURN format('CALL prune_model(%s)', now);
  WHEN 'rewind' THEN
    SELECT greatest(horizon::bigint, now - 4) INTO now FROM asof.tables WHERE relation = 'events'::regclass;
    PERFORM asof.rewind('events', now);
    RETURN format('DELETE FROM model WHERE cp > %s', now);
  WHEN 'compact' THEN
    PERFORM asof.compact('events');
    RETURN 'SELECT';
  WHEN 'index' THEN
    PERFORM asof.drop_index(relation, columns) FROM asof.indexes WHERE relation = 'events'::regclass;
    PERFORM asof.create_index('events', '{payload}');
    RETURN 'SELECT';
  WHEN 'record' THEN
    SELECT txns_applied INTO last FROM asof.jobs WHERE job_id = 'own';
    FOR n IN last + 1..last + 10 LOOP
      INSERT INTO commits VALUES (int4send(n), ARRAY[int4send(n - 1)], to_timestamp(n), n);
      PERFORM asof.insert_object('objects', n, ARRAY[(1, n, n, 1, 0, 0, 0)::asof.footer_entry]),
              asof.obsolete('objects', 1, n / 2),
              asof.record_commit('own', '0/0'::pg_lsn + n, '0/0'::pg_lsn + n, n, now());
    END LOOP;
    RETURN format('INSERT INTO recorded SELECT generate_series(%s, %s)', last + 1, last + 10);
  END CASE;
  EXECUTE format(statement, 'events');
  RETURN format(statement, 'model');
END $$;

-- Takes that many steps, of which an eighth are rolled back. `favour` is the share of the favourite.
CREATE PROCEDURE work(seed integer, steps integer, favourite text = 'stream', favour float = 0.3)
LANGUAGE plpgsql AS $$
DECLARE
  kinds text[] := :steps;
  step text;
  entry bigint;
BEGIN
  PERFORM setseed(hashint4(seed) / 2.0 ^ 31);
  FOR i IN 1..steps LOOP
    step := CASE WHEN random() < favour THEN favourite
                 ELSE kinds[1 + floor(random() * cardinality(kinds))] END;
    -- The journal is then in an order that gives the same result.
    IF step IN ('prune', 'rewind') THEN LOCK journal IN EXCLUSIVE MODE;
    ELSE LOCK journal IN ROW EXCLUSIVE MODE; END IF;
    RAISE INFO 'began %', step;
    INSERT INTO journal (statement) VALUES (take_step(step)) RETURNING n INTO entry;
    IF random() < 0.125 THEN
      ROLLBACK;
    ELSE
      COMMIT;
      RAISE INFO 'committed %', entry;
    END IF;
  END LOOP;
END $$;

-- Brings the plain tables up to date.
CREATE PROCEDURE catch_up() LANGUAGE plpgsql AS $$
DECLARE
  entry journal;
BEGIN
  FOR entry IN SELECT * FROM journal WHERE NOT done ORDER BY n LOOP
    EXECUTE entry.statement;
    UPDATE journal SET done = true WHERE n = entry.n;
  END LOOP;
END $$;

CREATE VIEW searched AS SELECT id, cp, payload FROM events WHERE payload >= 'a0' AND payload < 'a1';

CREATE VIEW faults AS
  TABLE differences
  UNION ALL SELECT format('%s: %s instead of %s', what, got, wanted)
  FROM (SELECT count(*)::integer AS n, string_agg(n::text, ' ' ORDER BY n) AS all_n FROM recorded) r,
    LATERAL (VALUES
      ('the index', (SELECT string_agg(columns::text, ' ') FROM asof.indexes
                     WHERE relation = 'events'::regclass), '{payload}'),
      ('a search', (SELECT string_agg(s::text, ' ' ORDER BY s) FROM searched s),
                   (SELECT string_agg(m::text, ' ' ORDER BY m) FROM model m WHERE payload LIKE 'a0%')),
      ('commits', (SELECT string_agg(checkpoint::text, ' ' ORDER BY id) FROM commits), all_n),
      ('ancestry', asof.is_ancestor('commits', int4send(1), int4send(n))::text, 'true'),
      ('the clock', asof.checkpoint_at('commits', now())::text, n::text),
      ('objects', (SELECT string_agg(object_seq::text, ' ' ORDER BY object_seq) FROM objects), all_n),
      ('the boundary', asof.reclaim_boundary('objects', 0)::text, (n / 2 + 1)::text),
      ('the next object', asof.next_object_seq('objects')::text, (n + 1)::text),
      ('the job', (SELECT txns_applied || ' ' || (committed_lsn - '0/0') FROM asof.jobs
                   WHERE job_id = 'own'), n || ' ' || n)) checks (what, got, wanted)
  WHERE got IS DISTINCT FROM wanted;

INSERT INTO journal (statement) VALUES (take_step('load')), (take_step('index')), (take_step('record'));
CALL catch_up();
SQL
}

# Starts CALL work($arguments). Its messages collect in $$log as the harness is pumped.
sub start_work ($node, $arguments, $log, $database = 'postgres') {
    ${$log} = '';
    my $harness = IPC::Run::start(
        [ 'psql', '-Xq', $node->connstr($database), '--command', "CALL work($arguments)" ],
        '>', $log, '2>&1', IPC::Run::timeout(60));
    $harness->pump until ${$log} ne '';
    return $harness;
}

# A standby has to get the plain tables' part from its primary.
sub is_whole ($node, $name, $database = 'postgres') {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(query($node, 'CALL catch_up(); SELECT * FROM faults LIMIT 10', $database), '', $name);
}

# It empties the history table. Any page that had been lost track of would stay.
sub leaks_nothing ($node, $name, $database = 'postgres') {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    query($node, "DELETE FROM events; SELECT asof.compact('events')", $database);
    return ok($node->poll_query_until($database, <<'SQL', "VACUUM\n0|0|0"), $name);
VACUUM asof_storage.public_events_blocks;
SELECT pg_relation_size('asof_storage.public_events_blocks'),
       (SELECT count(*) - 1 FROM asof_storage.public_events_log), (SELECT count(*) FROM pg_ls_tmpdir());
SQL
}

1;
