# Every kind of change at the source, with the source itself as the model.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query error_of);
use FollowerTest qw(start_source start_target follow await job state_sql agrees stops);
use Test::More;

# Settings that would garble values, were they not pinned.
my $source = start_source('source', "DateStyle = 'SQL, DMY'", 'extra_float_digits = -3',
    "IntervalStyle = 'sql_standard'", 'logical_decoding_work_mem = 1MB');
my $target = start_target('target', 'maintenance_work_mem = 1MB');

sub change ($sql) { return query($source, $sql); }

sub agree ($table, $columns, $name, $from = $table) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return agrees($source, $target, "shop.$table", $columns, $from, $name);
}

# Runs the statements before the follower sees any of them, so the catalog is ahead of the stream.
sub while_paused ($sql) {
    query($target, "CALL asof.pause('shop')");
    change($sql);
    return query($target, "CALL asof.resume('shop')");
}

sub checkpoint () { return job($target, 'shop', 'checkpoint'); }

query($_, "CREATE TYPE mood AS ENUM ('good', 'bad')") for $source, $target;
change(<<'SQL');
CREATE TABLE items (id int PRIMARY KEY, n int, body text);
ALTER TABLE items ALTER body SET STORAGE EXTERNAL;
INSERT INTO items SELECT i, i, repeat(md5(i::text), 100) FROM generate_series(1, 30) i;
CREATE TABLE kinds (
  region text, id numeric(8, 2), day date, span interval, ratio float8, bytes bytea, tags text[],
  doc jsonb, mood mood, "odd ""name""" varchar(5), twice float8 GENERATED ALWAYS AS (ratio * 2) STORED,
  item int REFERENCES items, PRIMARY KEY (id, region));
INSERT INTO kinds VALUES (E'a\tb\\N\n', 1, '2020-02-03', '-1 day -2 hours', 0.1::float8 + 0.2,
                          '\x00ff', '{NULL,"é"}', '{"a": 1}', 'good', '\N');
CREATE TABLE parts (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM (0) TO (10);
CREATE TABLE parts_2 PARTITION OF parts FOR VALUES FROM (10) TO (20);
INSERT INTO parts SELECT i, 'first' FROM generate_series(0, 19) i;
CREATE TABLE people (id int PRIMARY KEY, name text, secret text);
INSERT INTO people SELECT i, 'name' || i, 'secret' || i FROM generate_series(1, 20) i;
CREATE PUBLICATION shop FOR TABLE items, kinds, parts, people (id, name) WHERE (id <= 10)
  WITH (publish_via_partition_root);
SQL
follow($target, 'shop', $source);
is(query($target, 'SELECT count(*) FROM shop.items_at(0)'), 30, 'follow returns with the copy visible');

change(<<'SQL');
INSERT INTO kinds (region, id, day, span, ratio, bytes, tags, doc, mood, "odd ""name""")
SELECT region, 2, day, span, ratio, bytes, tags, doc, mood, "odd ""name""" FROM kinds;
SQL
agree('kinds', 'region, id, day - date $$2000-01-01$$, extract(epoch FROM span), float8send(ratio), '
      . 'bytes, tags, doc, mood, "odd ""name"""', 'values come whole, by copy and by stream');
like(query($target, "SELECT obj_description('shop.kinds_at_row'::regclass)"),
    qr/^\@foreignKey \(_at,item\) references shop.items_at_row \(_at,id\)$/m, 'a foreign key is pinned');
like(error_of($target, 'INSERT INTO shop.items (id, _checkpoint) VALUES (1, 99)'),
    qr/42501.*Only job "shop"/s, 'only the job inserts');

# Each transaction's label is the state that it left.
my $state = state_sql('id, n, body', 'items');
change(<<"SQL");
ALTER TABLE kinds DROP CONSTRAINT kinds_item_fkey;
SELECT setseed(0.5);
DO \$\$
DECLARE
  key int;
BEGIN
  FOR round IN 1..150 LOOP
    FOR step IN 0..random() * 5 LOOP
      key := random() * 40;
      CASE (random() * 10)::int
        WHEN 0, 1, 2 THEN
          INSERT INTO items VALUES (key, round, repeat(md5(round::text), 100)) ON CONFLICT DO NOTHING;
        WHEN 3 THEN DELETE FROM items WHERE id = key;
        WHEN 4 THEN UPDATE items SET id = key WHERE id = 40 - key AND NOT EXISTS (SELECT FROM items WHERE id = key);
        WHEN 5 THEN UPDATE items SET body = repeat(md5(random()::text), 100) WHERE id = key;
        WHEN 6 THEN IF round % 20 = 0 THEN TRUNCATE items; END IF;
        ELSE UPDATE items SET n = n + 1 WHERE id % 4 = key % 4;
      END CASE;
    END LOOP;
    PERFORM pg_logical_emit_message(true, 'asof', json_build_object('actor', 'model', 'label', ($state))::text);
    COMMIT;
  END LOOP;
END \$\$;
SQL
await($target, "SELECT count(*) FROM shop.commits WHERE actor = 'model'", 150);
is(query($target, 'SELECT count(*) FROM shop.commits WHERE actor = $$model$$ AND label = ('
          . state_sql('id, n, body', 'shop.items_at(checkpoint)') . ')'),
    150, 'random inserts, deletes, key changes, TRUNCATEs and unchanged TOAST values: every checkpoint');
is(query($target, <<'SQL'), 't|t|t', 'the commits form one line');
SELECT bool_and(checkpoint = n), bool_and(parents = ARRAY[previous]) FILTER (WHERE n > 0),
       bool_and(lsn IS NOT NULL AND (xid IS NULL) = (n = 0))
FROM (SELECT *, row_number() OVER w - 1 AS n, lag(id) OVER w AS previous
      FROM shop.commits WINDOW w AS (ORDER BY committed_at, checkpoint)) c
SQL

change(<<'SQL');
BEGIN;
SELECT pg_logical_emit_message(true, 'asof', 'not JSON'), pg_logical_emit_message(true, 'asof', '\xff'::bytea),
       pg_logical_emit_message(true, 'asof', repeat('[', 100000)),
       pg_logical_emit_message(true, 'other', '{"label": "no"}'), pg_logical_emit_message(false, 'asof', '{"label": "no"}');
INSERT INTO items SELECT i, i, 'small' FROM generate_series(100, 40000) i;
UPDATE items SET n = -n WHERE id < 1000;
COMMIT;
SQL
agree('items', 'id, n, body', 'a transaction larger than memory');
is(query($target, 'SELECT label IS NULL FROM shop.commits ORDER BY checkpoint DESC LIMIT 1'),
    't', 'messages that are not ours are passed over');
change('DELETE FROM items WHERE id > 200');

# Awkward keys and types
query($_, 'CREATE DOMAIN temper AS mood; CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);'
      . 'CREATE TYPE pair AS (n int, mood mood)') for $source, $target;
change(<<'SQL');
CREATE TABLE awkward (temper temper, long text, pairs pair[], doc json, spot point, PRIMARY KEY (temper, long));
ALTER TABLE awkward ALTER long SET STORAGE EXTERNAL;
INSERT INTO awkward
  SELECT 'good', string_agg(md5(i || '/' || j), ''), ARRAY[(i, 'bad')::pair], '{ }', '(1,2)'
  FROM generate_series(1, 3) i, generate_series(1, 70) j GROUP BY i;
ALTER PUBLICATION shop ADD TABLE awkward;
SQL
agree('awkward', 'temper, long', 'a table joins the publication');
change(q{UPDATE awkward SET doc = '[]'; UPDATE awkward SET temper = 'bad' WHERE (pairs[1]).n = 1;}
      . 'DELETE FROM awkward WHERE (pairs[1]).n = 2');
agree('awkward', 'temper, long, pairs, doc, spot', 'a TOASTed key');
change('ALTER TABLE awkward ADD n positive DEFAULT 4');
agree('awkward', 'long, n', 'a new column whose domain refuses NULL');

# Columns
my $before = checkpoint();
change(q{ALTER TABLE items ADD size int NOT NULL DEFAULT 7, ADD list int[] DEFAULT '{1,2}', ADD note varchar(3)});
agree('items', 'id, size, list, note', 'an added default shows without a row being sent');
is(query($target, "SELECT count(size) FROM shop.items_at($before)"), 0, 'but not before it was added');

while_paused(<<'SQL');
UPDATE items SET note = 'one' WHERE id = 100;
ALTER TABLE items RENAME note TO remark;
ALTER TABLE items ADD note text DEFAULT 'new';
UPDATE items SET remark = 'two' WHERE id = 101;
ALTER TABLE items DROP list;
ALTER TABLE items ALTER remark TYPE varchar(10);
UPDATE items SET remark = 'three long' WHERE id = 102;
SQL
agree('items', 'id, n, body, size, remark, note', 'renamed, added and dropped while behind');
is(query($target, "SELECT remark, note, list FROM shop.items WHERE id IN (100, 102) AND _checkpoint > $before"
          . ' AND remark IS NOT NULL ORDER BY _checkpoint, id'),
    "one||{1,2}\none|new|{1,2}\nthree long|new|", 'each at its place in the stream');

while_paused(<<'SQL');
UPDATE items SET size = 8 WHERE id = 100;
ALTER TABLE items DROP note;
ALTER TABLE items ADD note text;
UPDATE items SET note = 'again' WHERE id = 101;
SQL
agree('items', 'id, size, note', 'a column replaced by another of its name');

change('ALTER TABLE items ADD lot float8 DEFAULT random()');
agree('items', 'id, float8send(lot)', 'a volatile default is copied');

query($target, "SELECT asof.prune('shop.items', 0)");
query($target, 'CREATE VIEW first_items AS SELECT id FROM shop.items_at(0)');
change('VACUUM FULL items; ALTER TABLE items ALTER id TYPE bigint; INSERT INTO items (id) VALUES (1e10)');
stops($target, 'shop', 'error', 'first_items.*Drop your own.*asof.resume', 'a view that pins the old type');
query($target, "DROP VIEW first_items; CALL asof.resume('shop')");
agree('items', 'id, n, body', 'rewrites that change no value, and a wider key');
is(query($target, 'SELECT count(*), pg_typeof(min(id)) FROM shop.items_at(0)'), '30|bigint',
    'the old history is widened too');
is(query($target, "SELECT horizon FROM asof.tables WHERE relation = 'shop.items'::regclass"), 0, 'and keeps its horizon');

# Rewrites
$before = checkpoint();
change('ALTER TABLE items ALTER n TYPE int USING n * 2; UPDATE people SET name = name || 1');
stops($target, 'shop', 'error', 'public.items.*rewritten.*asof.resync', 'a rewrite that changed values');
is(checkpoint(), $before, 'nothing after it was recorded');
query($target, "CALL asof.resync('shop')");
agree('items', 'id, n', 'resync records them');
is(query($target, 'SELECT count(*) FROM shop.awkward WHERE _checkpoint = ' . checkpoint()), 0, 'and no row that is the same');

while_paused('ALTER TABLE items ADD luck float8 DEFAULT random(); UPDATE items SET n = 0 WHERE id = 100');
agree('items', 'id, n, float8send(luck)', 'a volatile default that a checkpoint would lack');
is(query($target, 'SELECT count(*) FROM shop.items WHERE id = 100 AND n = 0 AND luck IS NULL'), 0, 'none does');

change('UPDATE items SET size = 99 WHERE id = 100');
agree('items', 'id, size', 'a change before a change of type');
while_paused(q{ALTER TABLE items ALTER size TYPE text USING 'size ' || size});
stops($target, 'shop', 'error', '"size".*integer to text.*asof.resync', 'a change of type');
query($target, "CALL asof.resync('shop')");
agree('items', 'id, size', 'resync starts a new column');
is(query($target, 'SELECT max(size_until_' . checkpoint() . ') FROM shop.items'), 99, 'and keeps the old');

# Partitions
change(<<'SQL');
DELETE FROM parts WHERE id = 15;
UPDATE parts SET id = 15 WHERE id = 5;
CREATE TABLE parts_3 (v text, id int PRIMARY KEY);
INSERT INTO parts_3 VALUES ('attached', 25), ('attached', 26);
ALTER TABLE parts ATTACH PARTITION parts_3 FOR VALUES FROM (20) TO (30);
UPDATE parts SET v = 'changed' WHERE id = 25;
SQL
agree('parts', 'id, v', 'a row that moves, and a partition that comes with rows');
change('ALTER TABLE parts DETACH PARTITION parts_1; TRUNCATE parts_2');
agree('parts', 'id, v', 'partitions detached and truncated');

# The publication
change('DELETE FROM people WHERE id IN (1, 12);'
      . 'UPDATE people SET id = 1 WHERE id = 11; UPDATE people SET id = 12 WHERE id = 2');
agree('people', 'id, name', 'a row filter', 'people WHERE id <= 10');
like(error_of($target, 'SELECT secret FROM shop.people'), qr/42703/, 'a column list');
while_paused(<<'SQL');
CREATE SCHEMA other;
CREATE TABLE other.items (code text NOT NULL UNIQUE, v int);
ALTER TABLE other.items REPLICA IDENTITY FULL;
INSERT INTO other.items VALUES ('a', 1), ('b', 2);
ALTER PUBLICATION shop SET TABLE items, kinds, other.items, people WHERE (id > 5);
UPDATE other.items SET v = 3 WHERE code = 'a';
SQL
agree('people', 'id, name, secret', 'a new filter and list', 'people WHERE id > 5');
change("UPDATE other.items SET code = 'c' WHERE code = 'b'");
agree('other_items', 'code, v', 'a table joins, under a name that is free', 'other.items');
agree('parts', 'id', 'a table that leaves has no live rows', 'parts WHERE false');

change(<<'SQL');
BEGIN;
ALTER TABLE people RENAME TO persons;
DROP TABLE other.items;
CREATE TABLE other.items (v int, code text PRIMARY KEY);
INSERT INTO other.items VALUES (3, 'a'), (4, 'd');
ALTER PUBLICATION shop ADD TABLE other.items;
COMMIT;
SQL
agree('persons', 'id, name', 'a renamed table', 'persons WHERE id > 5');
agree('other_items', 'code, v', 'a table made again keeps its history', 'other.items');

# What stops the job until it is put right
change("ALTER TYPE mood ADD VALUE 'odd'; UPDATE kinds SET mood = 'odd'");
stops($target, 'shop', 'error', '"odd".*column "mood" of table "public.kinds".*asof.resume', 'a missing label');
query($target, "ALTER TYPE mood ADD VALUE 'odd'; CALL asof.resume('shop')");
change("CREATE TYPE shade AS ENUM ('dark'); ALTER TABLE kinds ADD shade shade; UPDATE kinds SET shade = 'dark'");
stops($target, 'shop', 'error', 'public.shade.*Create the type.*asof.resume', 'a missing type');
query($target, "CREATE TYPE shade AS ENUM ('dark'); CALL asof.resume('shop')");
agree('kinds', 'id, mood, shade', 'resume goes on once they exist');

change('CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1); ALTER PUBLICATION shop ADD TABLE keyless');
stops($target, 'shop', 'error', 'public.keyless.*no usable key.*primary key', 'a table without a key');
change('ALTER TABLE keyless ADD PRIMARY KEY (n)');
query($target, "CALL asof.resume('shop')");
agree('keyless', 'n', 'which is followed once it has one');

change('ALTER TABLE keyless DROP CONSTRAINT keyless_pkey, ADD m int DEFAULT 1, ADD PRIMARY KEY (n, m);'
      . 'INSERT INTO keyless VALUES (1, 2)');
stops($target, 'shop', 'error', 'key of table "public.keyless".*asof.resync', 'another key');
query($target, "CALL asof.resync('shop')");
agree('keyless', 'n, m', 'resync starts a new table');
is(query($target, 'SELECT count(*) FROM shop.keyless_until_' . checkpoint()), 2, 'and keeps the old');

is(query($target, 'SELECT count(*) FROM asof.tables, asof.verify(relation)'), 0, 'the tables are sound');
is(change('SELECT count(*) FROM pg_replication_slots WHERE NOT temporary'), 1, 'one slot is left');

done_testing();
