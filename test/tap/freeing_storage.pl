# DROP and TRUNCATE give the storage back, unless they are rolled back.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node create_events matches_model query);
use Test::More;

my $node = start_node('main');

sub storage ($measure) {
    return query($node, <<"SQL");
SELECT coalesce($measure, 0) FROM pg_class
WHERE relkind = 'r' AND relnamespace = to_regnamespace('asof_storage')
SQL
}
sub bytes_stored ()  { return storage('sum(pg_total_relation_size(oid))') }
sub tables_stored () { return storage('count(*)') }

my $tables_at_first = tables_stored();
create_events($node);
my $empty = bytes_stored();
query($node, 'CALL write(1, 50000)');
my $loaded = bytes_stored() - $empty;
cmp_ok($loaded, '>', 500_000, 'the rows are stored in asof_storage');

query($node, 'BEGIN; TRUNCATE events; CALL write(1, 10); ROLLBACK');
matches_model($node, 'a rolled back TRUNCATE keeps them');
query($node, 'BEGIN; DROP FOREIGN TABLE events CASCADE; ROLLBACK');
matches_model($node, 'a rolled back DROP keeps them');

my $reader = $node->background_psql('postgres');
matches_model($reader, 'another session reads them');
query($node, 'TRUNCATE events, model');
cmp_ok(bytes_stored() - $empty, '<', $loaded / 10, 'TRUNCATE frees the space at once');
query($node, 'CALL write(2, 5000); CALL write(1, 100)');
matches_model($reader, 'that session then sees only the new rows');
$reader->quit;

query($node, 'DROP FOREIGN TABLE events CASCADE');
is(tables_stored(), $tables_at_first, 'DROP removes the storage');

my $create = <<'SQL';
CREATE SCHEMA doomed;
CREATE FOREIGN TABLE doomed.t (id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'))
  SERVER asof;
INSERT INTO doomed.t VALUES (1, 1);
SQL
query($node, "$create DROP SCHEMA doomed CASCADE");
is(tables_stored(), $tables_at_first, 'so does dropping the schema');
query($node, "BEGIN; $create ROLLBACK");
is(tables_stored(), $tables_at_first, 'so does rolling back the CREATE');
query($node, "$create SET session_replication_role = replica; DROP FOREIGN TABLE doomed.t");
is(tables_stored(), $tables_at_first, 'so does a DROP that fires no event trigger');

done_testing();
