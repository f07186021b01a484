# Ten connections write and read at once, while merges run.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query summary wait_for_merging);
use Test::More;

my $node = start_node('main');
create_events($node);
query($node, <<'SQL');
CREATE SEQUENCE tickets;

-- A checkpoint that nobody else gets, out of order, and above those that writers compete for.
CREATE FUNCTION own_checkpoint() RETURNS bigint RETURN 1000 + (nextval('tickets') # 63);

CREATE PROCEDURE race(id bigint, cp bigint, payload text) LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO events (id, cp, payload) VALUES (id, cp, payload);
  INSERT INTO model VALUES (id, cp, payload);
EXCEPTION WHEN unique_violation THEN
  NULL;
END $$;

-- Being STABLE, this reads both tables under one snapshot.
CREATE FUNCTION check_key(wanted bigint) RETURNS void STABLE LANGUAGE plpgsql AS $$
BEGIN
  IF ARRAY(SELECT e::text FROM events e WHERE id = wanted ORDER BY cp) <>
     ARRAY(SELECT e::text FROM expected e WHERE id = wanted ORDER BY cp) THEN
    RAISE 'key % differs from the model', wanted;
  END IF;
END $$;
SQL

my %scripts = (
    insert => <<'SQL',
\set size random(1, 60)
CALL write(own_checkpoint(), :size);
SQL
    replay => <<'SQL',
\set cp random(100, 300)
\set size random(1, 60)
BEGIN;
INSERT INTO events (id, cp, payload) SELECT * FROM changes(:cp, :size) ON CONFLICT DO NOTHING;
INSERT INTO model SELECT * FROM changes(:cp, :size);
COMMIT;
SQL
    # If two writers both won, the model would hold both payloads.
    race => <<'SQL',
BEGIN;
SELECT last_value / 20 % 100 AS cp FROM tickets \gset
CALL race(-1, :cp, random()::text);
SELECT check_key(-1);
COMMIT;
SQL
    roll_back => <<'SQL',
\set keep random(0, 1)
BEGIN;
CALL write(own_checkpoint(), 20);
SAVEPOINT doomed;
CALL write(own_checkpoint(), 20);
ROLLBACK TO doomed;
CALL write(own_checkpoint(), 5);
\if :keep
COMMIT;
\else
ROLLBACK;
\endif
SQL
    read => <<'SQL',
\set id random(1, 100) * 7919 % 100003
SELECT check_key(:id);
SQL
);

$node->pgbench(
    '--no-vacuum --client=10 --jobs=2 --transactions=300',
    0, [qr{processed: 3000/3000}], [qr{^$}], 'ten clients', \%scripts);
matches_model($node, 'every committed row is there, once');

ok(wait_for_merging($node), 'merging comes to an end');
matches_model($node, 'merging changed no row');
is(summary($node, 'row_count'), query($node, 'SELECT count(*) FROM expected'),
    'replayed rows count once');

done_testing();
