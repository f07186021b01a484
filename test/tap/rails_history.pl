# The file history of rails/rails, loaded as an indexer would, gives the trees that git gives.

use v5.20;
use warnings;

use AsofTest qw(start_node query);
use PostgreSQL::Test::Utils;
use Test::More;

my $data = $ENV{ASOF_DATA} // '';
if (grep { !-f "$data/$_" } 'rails-files.tsv.xz', 'rails-trees.tsv') {
    plan skip_all => 'ASOF_DATA names no directory with the rails history';
}
my @trees = map { [ split /\t/ ] } split /\n/, slurp_file("$data/rails-trees.tsv");
is(scalar @trees, 40, 'there are 40 trees to compare');

my $node = start_node('main');
query($node, <<'SQL');
CREATE FOREIGN TABLE files (
  path  text      OPTIONS (role 'key'),
  cp    bigint    OPTIONS (role 'checkpoint'),
  blob  bytea     OPTIONS (role 'tombstone_if_null'),
  valid int8range OPTIONS (role 'valid')
) SERVER asof;

CREATE UNLOGGED TABLE changes (path text, cp bigint, blob bytea);
\copy changes FROM PROGRAM 'xz -dc "$ASOF_DATA/rails-files.tsv.xz"'
CREATE INDEX ON changes (cp);
ANALYZE changes;

DO $$
BEGIN
  FOR low IN 1..(SELECT max(cp) FROM changes) BY 5 LOOP
    INSERT INTO files (path, cp, blob) SELECT * FROM changes WHERE cp BETWEEN low AND low + 4;
    COMMIT;
  END LOOP;
END $$;
SQL

my $reader = $node->background_psql('postgres');
my @queries = map { <<"SQL" } @trees;
SELECT $_->[0], count(*),
       md5(string_agg(path || ' ' || encode(blob, 'hex'), E'\\n' ORDER BY path COLLATE "C"))
FROM files WHERE asof.at(valid, $_->[0])
SQL
my @expected = map { join '|', @{$_} } @trees;

is_deeply([ map { $reader->query_safe($_) } @queries ], \@expected, 'every tree is right');
$reader->query_safe("SELECT asof.compact('files')");
is_deeply([ map { $reader->query_safe($_) } @queries ], \@expected, 'and after asof.compact');
is($reader->query_safe('SELECT count(*) FROM files'),        170_753, 'every change is kept');
is($reader->query_safe("SELECT * FROM asof.verify('files')"), '',      'the stored data is sound');
$reader->quit;

done_testing();
