# Partitions are truncated, detached and attached while others write. Every transaction keeps a count of
# each partition's rows, which every checkpoint must match. ASOF_ROUNDS says for how many seconds.
use v5.20;
use warnings;

use AsofTest qw(query);
use FollowerTest qw(start_target follow agrees);
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

my $seconds = $ENV{ASOF_ROUNDS} // 2;
my $node = start_target('node');

# The backlog takes longer to apply than the source goes without a TRUNCATE of the table to be copied.
query($node, <<'SQL');
CREATE DOMAIN slow AS int CHECK (pg_sleep(0.25)::text = '');
CREATE TABLE backlog (id slow PRIMARY KEY);
CREATE TABLE q (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE q1 PARTITION OF q DEFAULT;
CREATE PUBLICATION early FOR TABLE backlog, q WITH (publish_via_partition_root);
SQL
follow($node, 'early', $node);
is(query($node, <<'SQL'), 't', 'a copy that DDL overtakes gets its turn');
CALL asof.pause('early');
TRUNCATE q1;
INSERT INTO backlog VALUES (1);
CALL asof.resume('early');
DO $$ BEGIN
  FOR n IN 1..200 LOOP
    TRUNCATE q1;
    COMMIT;
    PERFORM pg_sleep(0.1);
    EXIT WHEN (SELECT checkpoint > 0 FROM asof.jobs);
  END LOOP;
END $$;
SELECT checkpoint > 0 FROM asof.jobs;
SQL
query($node, "CALL asof.unfollow('early'); DROP TABLE backlog, q");

query($node, <<'SQL');
CREATE TABLE counts (part int PRIMARY KEY, n bigint);
INSERT INTO counts VALUES (0, 0), (1, 0);
CREATE TABLE p (part int, id bigserial, PRIMARY KEY (part, id)) PARTITION BY LIST (part);
CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE other (id bigserial PRIMARY KEY);
CREATE PUBLICATION job FOR ALL TABLES WITH (publish_via_partition_root);

CREATE PROCEDURE disturb() LANGUAGE plpgsql AS $$
BEGIN
  LOCK p;
  CASE floor(random() * 3)
    WHEN 0 THEN TRUNCATE p0;
    WHEN 1 THEN TRUNCATE p;
    ELSE
      ALTER TABLE p DETACH PARTITION p1;
      DROP TABLE p1;
      CREATE TABLE p1 (LIKE p INCLUDING DEFAULTS);
      INSERT INTO p1 VALUES (1), (1);
      ALTER TABLE p ATTACH PARTITION p1 FOR VALUES IN (1);
  END CASE;
  UPDATE counts SET n = (SELECT count(*) FROM p WHERE part = counts.part);
END $$;
SQL
follow($node, 'job', $node);

my %scripts = (
    'write@100' => "\\set part random(0, 1)\nBEGIN; INSERT INTO p VALUES (:part); UPDATE counts SET n = n + 1 WHERE part = :part; END;",
    'other@100' => 'INSERT INTO other DEFAULT VALUES;',
    'disturb@1' => 'CALL disturb();',
);
append_to_file($node->basedir . '/' . s/@.*//r, $scripts{$_}) for keys %scripts;
ok(IPC::Run::run(
        [ qw(pgbench -n -c 3 -R 300), '-T', $seconds, '--random-seed', $ENV{ASOF_SEED} // 1,
          (map { ('-f', $node->basedir . "/$_") } sort keys %scripts), $node->connstr('postgres') ],
        '>', '/dev/null'),
    'the load runs');
query($node, 'TRUNCATE p0; UPDATE counts SET n = 0 WHERE part = 0');
agrees($node, $node, "job.$_->[0]", $_->[1], $_->[0], "the last state of $_->[0] is the source's")
  for [ counts => 'part, n' ], [ p => 'part, id' ], [ other => 'id' ];

is(query($node, <<'SQL'), 0, 'every checkpoint has as many rows as it counts');
SELECT count(*) FROM job.commits, job.counts_at(checkpoint) c
WHERE n <> (SELECT count(*) FROM job.p WHERE part = c.part AND _valid @> checkpoint)
SQL
note query($node, q{SELECT count(xid) || ' transactions, ' || count(label) - 1 || ' gaps of ' || sum(substring(label, '\d+')::int) FROM job.commits});

done_testing();
