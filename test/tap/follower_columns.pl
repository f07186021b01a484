# Random changes to columns among changes to rows. Some may fall into a gap, but every other checkpoint
# must be right, and so must the last. ASOF_SEED and ASOF_ROUNDS pick the seeds.
use v5.20;
use warnings;

use AsofTest qw(query);
use FollowerTest qw(start_target follow await);
use Test::More;

my $node = start_target('node');

# Most transactions have a label, which gives each column's values under its number.
query($node, <<'SQL');
CREATE VIEW columns AS
  SELECT attnum, attname FROM pg_attribute WHERE attrelid = to_regclass('t') AND attnum > 0 AND NOT attisdropped;
CREATE FUNCTION values_of(name name, source text, OUT list text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format($q$SELECT string_agg(concat(id, ':', %I), ',' ORDER BY id) FROM %s$q$, name, source) INTO list;
END $$;

CREATE PROCEDURE play(pause float8, emptying text) LANGUAGE plpgsql AS $$
DECLARE
  old name;
  new name;
BEGIN
  FOR round IN 1..20 LOOP
    FOR step IN 0..random() LOOP
      old := (SELECT attname FROM columns WHERE attnum > 1 ORDER BY random() LIMIT 1);
      new := (SELECT chr(n) FROM generate_series(97, 122) n WHERE chr(n) NOT IN (SELECT attname FROM columns) LIMIT 1);
      EXECUTE format((ARRAY[
        'ALTER TABLE t ADD %2$I int', 'ALTER TABLE t ADD %2$I int DEFAULT %3$s', 'ALTER TABLE t DROP %I',
        'ALTER TABLE t RENAME %I TO %I', emptying || ' t; INSERT INTO t SELECT generate_series(0, 5)',
        'INSERT INTO t VALUES (%3$s) ON CONFLICT DO NOTHING', 'DELETE FROM t WHERE id = %3$s',
        'UPDATE t SET %I = %3$s WHERE id %% 3 = 0', 'UPDATE t SET %I = %3$s WHERE id %% 3 = 1'
      ])[1 + floor(random() * CASE WHEN old IS NULL THEN 2 ELSE 9 END)], old, new, round);
    END LOOP;
    IF random() < 0.7 THEN
      UPDATE t SET id = id WHERE id = 0;
      PERFORM pg_logical_emit_message(true, 'asof', json_build_object(
        'actor', 'model', 'label', (SELECT json_object_agg(attnum, values_of(attname, 't')) FROM columns))::text);
    END IF;
    COMMIT;
    PERFORM pg_sleep(pause * random());
  END LOOP;
END $$;
SQL

my $first = $ENV{ASOF_SEED} // 1;
my $compared = 0;
for my $seed ($first .. $first + ($ENV{ASOF_ROUNDS} // 3) - 1) {
    query($node, 'CREATE TABLE t (id int PRIMARY KEY, a int, b int); CREATE PUBLICATION job FOR TABLE t;'
          . 'INSERT INTO t SELECT i, i, -i FROM generate_series(0, 9) i');
    follow($node, 'job', $node);
    # In turn the job is paused, falls behind, and keeps up.
    query($node, "CALL asof.pause('job')") if $seed % 3 == 0;
    # With a changed column, a TRUNCATE looks like a rewrite, and so makes a gap.
    my ($pause, $emptying) = ($seed % 3 == 2 ? 0.03 : 0, $seed % 4 == 0 ? 'TRUNCATE' : 'DELETE FROM');
    query($node, "SELECT setseed(1.0 / $seed); CALL play($pause, '$emptying')");
    query($node, "CALL asof.resume('job')") if $seed % 3 == 0;
    my $end = query($node, 'SELECT pg_logical_emit_message(true, $$asof$$, $${"actor": "end"}$$)');
    is(await($node, "SELECT acked_lsn >= '$end' AND state = 'streaming' FROM asof.jobs", 'true'),
        'true', "seed $seed: the job catches up");

    my ($wrong, $count) = split /[|]/, query($node, <<'SQL');
SELECT count(*) FILTER (WHERE wanted IS DISTINCT FROM values_of(attname, format('job.t_at(%s)', checkpoint))), count(*)
FROM job.commits, json_each_text(CASE WHEN actor = 'model' THEN label::json END) AS state (number, wanted)
JOIN columns ON attnum::text = number
SQL
    is($wrong, 0, "seed $seed: every column is right at every checkpoint");
    is(query($node, "SELECT bool_and(values_of(attname, 't') IS NOT DISTINCT FROM"
              . " values_of(attname, format('job.t_at(%s)', checkpoint))) FROM columns, asof.jobs"),
        't', "seed $seed: and at the last");
    note "seed $seed: $count compared";
    $compared += $count;
    query($node, "CALL asof.unfollow('job'); DROP SCHEMA job CASCADE; DROP PUBLICATION job; DROP TABLE t");
}
cmp_ok($compared, '>', 0, 'not everything fell into gaps');

done_testing();
