# Each stored row of a table is damaged in turn. Every statement must then either give the sound
# table's answer, or fail and name the table and the place.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query);
use Test::More;

# No worker may merge the table's records away.
my $node = start_node('main', 'max_worker_processes = 0', 'jit = off');
query($node, <<'SQL');
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text,
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h SELECT i % 400, i / 400, md5(i::text) FROM generate_series(0, 1199) i;
INSERT INTO h SELECT 7, 9, string_agg(md5(i::text), '') FROM generate_series(1, 300) i;
SELECT asof.compact('h');
INSERT INTO h SELECT i, 5, md5((-i)::text) FROM generate_series(1, 150) i;
UPDATE h SET v = md5(v) WHERE k % 12 = 0 AND c < 5;
DELETE FROM h WHERE k = 8;

CREATE TABLE log AS TABLE asof_storage.public_h_log;
CREATE TABLE blocks AS TABLE asof_storage.public_h_blocks;

CREATE TABLE statements (sql text, sound text);
INSERT INTO statements VALUES
  ('TABLE h'),
  ('SELECT * FROM h WHERE valid @> 5'),
  ('SELECT * FROM h WHERE k = ANY (''{7, 8, 12, 399}'') ORDER BY k, c DESC'),
  ('SELECT * FROM asof.floor_many(NULL::h, ARRAY(SELECT generate_series(0, 420, 7)), 9)'),
  ('SELECT v FROM generate_series(1, 400) i JOIN h ON k = i AND valid @> i % 7'),
  ('INSERT INTO h SELECT i, 1, ''new'' FROM generate_series(390, 410) i ON CONFLICT DO NOTHING RETURNING k'),
  ('UPDATE h SET v = left(v, 5) WHERE k < 200 RETURNING *'),
  ('SELECT asof.prune(''h'', 6)'),
  ('SELECT asof.compact(''h'')');

-- A hash of the statement's rows, or its error. Whatever it changes is rolled back.
CREATE FUNCTION outcome(sql text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  answer text;
  detail text;
  context text;
BEGIN
  EXECUTE format('WITH s AS (%s) SELECT md5(string_agg(s::text, '''' ORDER BY s::text)) FROM s', sql)
  INTO answer;
  RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
  RETURN answer;
WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, context = PG_EXCEPTION_CONTEXT;
  RETURN concat_ws(' ', SQLSTATE, detail, split_part(context, E'\n', 1));
END $$;
UPDATE statements SET sound = outcome(sql);

CREATE PROCEDURE damage(heap text, id bigint, page int, how text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('TRUNCATE asof_storage.public_h_%s', heap);
  EXECUTE format('INSERT INTO asof_storage.public_h_%1$s SELECT id, page,
                    CASE WHEN (id, page) = ($1, $2) THEN %2$s ELSE data END FROM %1$s', heap, how)
  USING id, page;
END $$;
SQL

is(query($node, q{SELECT count(*) FROM statements WHERE sound ~ '^[0-9a-f]{32}$'}),
    9, 'the sound table answers every statement');
is( query($node, <<'SQL'), '2|t|t', 'it has two segments, overlays with pages, and a manifest');
SELECT (SELECT count(*) FROM asof.segments), (SELECT count(DISTINCT id) > 2 FROM blocks),
       (SELECT min(id) < 0 FROM log)
SQL

sub flip ($at) { return "set_byte(data, $at, get_byte(data, $at) # 4)" }

my @ways = (flip(20), flip('length(data) / 2'), 'substr(data, 1, length(data) - 9)');
my $round = 0;
for my $row (split /\n/, query($node, q{SELECT 'log', id, page FROM log UNION ALL SELECT 'blocks', id, page FROM blocks})) {
    my ($heap, $id, $page) = split /[|]/, $row;
    my $place = $heap eq 'blocks' ? "page $page of segment $id" : $id < 0 ? 'manifest ' . -$id : "log record $id";
    for my $how ($heap eq 'log' ? @ways : $ways[ $round++ % @ways ]) {
        my $found = query($node, <<"SQL");
BEGIN;
CALL damage('$heap', $id, $page, '$how');
SELECT DISTINCT answer FROM statements, outcome(sql) answer WHERE answer IS DISTINCT FROM sound;
SELECT 'verify: ' || (count(*) > 0) FROM asof.verify('h');
ROLLBACK;
SQL
        like($found, qr/\A(XX001 [^\n]*\b$place\b[^\n]* history table "h"\n)+verify: true\z/,
            "$place, as $how");
    }
}

is(query($node, 'SELECT count(*) FROM statements WHERE outcome(sql) = sound'), 9,
    'the table is sound again');

done_testing();
